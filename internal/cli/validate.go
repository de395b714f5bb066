package cli

import (
	"github.com/spf13/cobra"

	"github.com/kindling-tls/kindling/internal/pipeline"
	"github.com/kindling-tls/kindling/internal/problem"
)

func (a *app) validateCommand() *cobra.Command {
	var job pipeline.Job
	command := &cobra.Command{
		Use:     "validate SPEC",
		Short:   "Report everything that render would, and write nothing",
		Example: "  kindling validate cluster.yaml --strict\n  kindling validate cluster.yaml --report sarif > kindling.sarif",
		Args:    takes("SPEC"),
		RunE: func(_ *cobra.Command, args []string) (err error) {
			a.reportIsData = true
			if job.Spec, err = a.load(args[0]); err != nil {
				return err
			}
			r, err := a.run(job)
			if err == nil && len(a.diags) == 0 {
				a.progress("%s: no problems in %s", args[0], problem.Count(len(r.Configs), "config"))
			}
			return err
		},
	}
	renderFlags(command, &job)
	return command
}
