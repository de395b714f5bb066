package cli

import (
	"maps"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"github.com/kindling-tls/kindling/internal/backup"
	"github.com/kindling-tls/kindling/internal/outdir"
	"github.com/kindling-tls/kindling/internal/problem"
	"github.com/kindling-tls/kindling/internal/spec"
)

func (a *app) exportCommand() *cobra.Command {
	var output string
	kinds := slices.Sorted(maps.Keys(backup.Exports))
	command := &cobra.Command{
		Use:   "export SPEC KIND",
		Short: "Write the operator's credentials, Salt's accepted keys, or Secrets",
		Long: `KIND is one of:
  etcd        a folder with the operator's client files and etcdctl.env
  kubeconfig  the operator's kubeconfig
  salt        a folder to copy into the master's pki/master/minions
  secrets     the whole store, the CAs' keys too, for kubectl apply`,
		Example:   "  kindling pki export cluster.yaml etcd -o admin\n  kindling pki export cluster.yaml secrets | kubectl apply -f -",
		Args:      takes("SPEC", "KIND"),
		ValidArgs: kinds,
		RunE: func(_ *cobra.Command, args []string) error {
			export := backup.Exports[args[1]]
			if err := oneOf("KIND", args[1], kinds); err != nil {
				return err
			} else if export.Folder && output == "-" {
				return usageError(args[1] + " is several files; name a folder with -o")
			}
			s, err := a.loadStored(args[0])
			if err != nil {
				return err
			}
			ids, err := a.stored(s)
			if err != nil {
				return err
			}
			dir, _ := filepath.Abs(output)
			files, err := export.Files(spec.Of(s), ids, dir)
			switch {
			case err != nil:
				return a.refuse(problem.IdentityUnknown, args[0], err)
			case !export.Folder:
				return a.save(output, files[""], spec.Of(s))
			}
			if err := a.judge(outdir.Guard(spec.Of(s), output, slices.Collect(maps.Keys(files))...)); err != nil {
				return err
			}
			if err = outdir.WriteFiles(output, files, args[1] == "etcd"); err == nil {
				a.progress("wrote %s to %s", problem.Count(len(files), "file"), output)
			}
			return err
		},
	}
	command.Flags().StringVarP(&output, "output", "o", "-", "the `path` to write")
	return command
}
