package cli

import (
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/kindling-tls/kindling/internal/backup"
	"github.com/kindling-tls/kindling/internal/identity"
	"github.com/kindling-tls/kindling/internal/pipeline"
	"github.com/kindling-tls/kindling/internal/problem"
	"github.com/kindling-tls/kindling/internal/spec"
)

func (a *app) adoptCommand() *cobra.Command {
	from := &identity.Restoration{Adopted: true}
	command := &cobra.Command{
		Use:   "adopt SPEC SOURCE",
		Short: "Take over the CAs of a running cluster",
		Long: `Take the CAs and the service-account key from kubeadm's pki folder; from RKE's folder,
bundle, state file or Secrets; or from a folder with ca.pem and ca-key.pem. The leaves
are issued anew. The source is only read.`,
		Example: "  kindling pki adopt cluster.yaml /etc/kubernetes/pki",
		Args:    takes("SPEC", "SOURCE"),
		RunE: func(_ *cobra.Command, args []string) error {
			s, err := a.loadStored(args[0])
			if err != nil {
				return err
			}
			c, dir := a.fileCandidate(args[1]), args[1]
			var data []byte
			if info, statErr := os.Stat(dir); statErr != nil || !info.IsDir() {
				if data, err = c.read(); err != nil {
					return a.refuse(problem.FileUnreadable, c.name, &problem.Fault{Cause: "cannot read it: " + problem.Reason(err), Fix: "check the path"})
				}
				dir = ""
			}
			var tool string
			if from.Snapshot, tool, err = backup.Adopt(spec.Of(s), dir, data); err != nil {
				return a.refuse(problem.NoSource, c.name, err)
			}
			from.From = c.name
			r, err := pipeline.Job{Spec: s, Store: &identity.Options{Restore: from}, Accept: a.saves}.Run()
			taken := slices.DeleteFunc(identity.Authorities(spec.Of(s)), func(name string) bool { return from.Files[name+".key"] == nil })
			return a.restored(s, from, r, err, "adopted "+problem.And(taken)+" from "+tool+"'s files")
		},
	}
	command.Flags().BoolVar(&from.Force, "force", false, "replace a store that has another CA")
	return command
}
