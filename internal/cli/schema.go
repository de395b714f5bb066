package cli

import (
	"github.com/spf13/cobra"

	"github.com/kindling-tls/kindling/schema"
)

func (a *app) schemaCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "schema",
		Short:   "Print the JSON Schema of specs, for editors",
		Example: "  kindling schema > kindling.schema.json",
		Args:    takes(),
		RunE:    func(*cobra.Command, []string) error { return a.print(schema.JSON()) },
	}
}
