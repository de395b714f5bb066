package cli

import (
	"cmp"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/kindling-tls/kindling/internal/backup"
	"github.com/kindling-tls/kindling/internal/fleet"
	"github.com/kindling-tls/kindling/internal/outdir"
	"github.com/kindling-tls/kindling/internal/problem"
	"github.com/kindling-tls/kindling/internal/safefile"
	"github.com/kindling-tls/kindling/internal/spec"
)

func (a *app) backupCommand() *cobra.Command {
	var output string
	var toNodes bool
	var ssh fleet.SSH
	command := &cobra.Command{
		Use:   "backup SPEC",
		Short: "Write the store as one encrypted archive",
		Long: `Write a tar of the store, encrypted with age: to pki.recipients, or else with the
passphrase in KINDLING_PASSPHRASE. Plain age and tar open it.`,
		Example: "  kindling pki backup cluster.yaml -o pki.tar.age\n  kindling pki backup cluster.yaml --to-nodes",
		Args:    takes("SPEC"),
		RunE: func(command *cobra.Command, args []string) error {
			s, err := a.loadStored(args[0])
			if err != nil {
				return err
			}
			ids, err := a.surveyed(s)
			if err != nil {
				return err
			}
			snapshot, err := ids.Snapshot()
			var archive []byte
			if err == nil {
				archive, err = backup.Archive(spec.Of(s), snapshot)
			}
			if err == nil && output != "" {
				err = a.save(output, archive, spec.Of(s))
			}
			if err == nil && toNodes {
				err = a.remote(ssh.Spread(command.Context(), spec.Of(s), archive, a.progress))
			}
			return a.refuse(problem.StoreSealed, args[0], err)
		},
	}
	command.Flags().StringVarP(&output, "output", "o", "", "the `file` to write, or - for stdout")
	command.Flags().BoolVar(&toNodes, "to-nodes", false, "put it on the etcd and control-plane nodes")
	command.MarkFlagsOneRequired("output", "to-nodes")
	a.sshFlags(command, &ssh)
	return command
}

// save writes a secret to a file that is none of the spec's, or prints it for "-".
func (a *app) save(path string, data []byte, c *spec.Cluster) error {
	if path == "-" {
		return a.print(data)
	}
	if err := a.judge(outdir.Guard(c, path)); err != nil {
		return err
	}
	if err := cmp.Or(os.MkdirAll(filepath.Dir(path), 0o700), safefile.Replace(safefile.File{Path: path, Data: data, Mode: 0o600})); err != nil {
		return err
	}
	a.progress("wrote %s", path)
	return nil
}
