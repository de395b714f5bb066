package cli

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/kindling-tls/kindling/internal/problem"
)

func (a *app) explainCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "explain CODE | MESSAGE",
		Short:   "Explain a diagnostic's code, or list the likely causes of a log message",
		Example: "  kindling explain san-missing\n  kindling explain \"tls: bad certificate\"\n  journalctl -u etcd-member | kindling explain -",
		Args:    cobra.MinimumNArgs(1),
		RunE: func(_ *cobra.Command, args []string) error {
			text := strings.Join(args, " ")
			if text == "-" {
				_, data, err := a.read(text)
				if err != nil {
					return err
				}
				text = string(data)
			}
			kinds := problem.Explain(text)
			if near := problem.Nearest(text[:min(len(text), 100)], problem.Codes()); len(kinds) == 0 && near != "" {
				a.say("kindling: there is no such code; did you mean %s?", near)
				return errInput
			} else if len(kinds) == 0 {
				a.say("kindling: that is no code, and no message that kindling knows; kindling check may find the cause in the config")
				return errInput
			}
			var out []string
			for _, kind := range kinds {
				out = append(out, kind.String())
			}
			if len(kinds) > 1 {
				out = append(out, fmt.Sprintf("kindling check on the config tells which of these %d it is\n", len(kinds)))
			}
			return a.print([]byte(strings.Join(out, "\n")))
		},
	}
}
