package cli

import (
	"slices"

	"github.com/spf13/cobra"

	"github.com/kindling-tls/kindling/internal/pipeline"
)

func (a *app) pkiCommand() *cobra.Command {
	command := &cobra.Command{Use: "pki", Short: "Work on the store of certificates and keys"}
	command.AddCommand(a.issueCommand())
	return group(command)
}

func (a *app) issueCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "issue SPEC",
		Short: "Issue the certificates that the store lacks, and write no config",
		Args:  takes("SPEC"),
		RunE: func(_ *cobra.Command, args []string) (err error) {
			// It renders too, so that nothing is saved for a spec that could not boot.
			job := pipeline.Job{Accept: func(r pipeline.Result) bool { return !a.fails(slices.Concat(a.diags, r.Diags)) }}
			if job.Spec, err = a.load(args[0]); err != nil {
				return err
			}
			r, err := a.run(job)
			if err == nil && len(r.Identities.Changes())+r.Identities.Resealed() == 0 {
				a.progress("nothing to issue")
			}
			return err
		},
	}
}
