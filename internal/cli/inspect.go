package cli

import (
	"slices"

	"github.com/aymanbagabas/go-udiff"
	"github.com/spf13/cobra"

	"github.com/kindling-tls/kindling/diag"
	"github.com/kindling-tls/kindling/internal/input"
	"github.com/kindling-tls/kindling/internal/inspect"
	"github.com/kindling-tls/kindling/internal/problem"
)

func (a *app) inspectCommand() *cobra.Command {
	var o input.Options
	command := &cobra.Command{
		Use:     "inspect FILE [OTHER]",
		Short:   "Show a config decoded, or how two differ; keys stay hidden",
		Example: "  kindling inspect out/etcd-1.ign\n  kindling inspect old.ign new.ign",
		Args:    cobra.RangeArgs(1, 2),
		RunE: func(_ *cobra.Command, args []string) error {
			configs, err := a.configs(args, o)
			a.diags = slices.DeleteFunc(a.diags, func(d diag.Diagnostic) bool { return d.Code == problem.OverLimit.Code })
			if err != nil {
				return err
			}
			first, last := configs[0], configs[len(configs)-1]
			if len(configs) == 1 {
				return a.print([]byte("format " + first.Format + "\n" + inspect.Describe(first)))
			}
			return a.print([]byte(udiff.Unified(first.Name, last.Name, inspect.Describe(first), inspect.Describe(last))))
		},
	}
	configFlags(command, &o, true)
	return command
}
