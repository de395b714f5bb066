package cli

import (
	"cmp"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"github.com/kindling-tls/kindling/diag"
	"github.com/kindling-tls/kindling/internal/backup"
	"github.com/kindling-tls/kindling/internal/fleet"
	"github.com/kindling-tls/kindling/internal/identity"
	"github.com/kindling-tls/kindling/internal/outdir"
	"github.com/kindling-tls/kindling/internal/pipeline"
	"github.com/kindling-tls/kindling/internal/problem"
	"github.com/kindling-tls/kindling/internal/safefile"
	"github.com/kindling-tls/kindling/internal/source"
	"github.com/kindling-tls/kindling/internal/spec"
	"github.com/kindling-tls/kindling/schema"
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

// A candidate is a place that may hold a backup.
type candidate struct {
	name string
	read func() ([]byte, error)
}

func (a *app) fileCandidate(path string) candidate {
	if path == "-" {
		return candidate{stdinName, func() ([]byte, error) { return source.ReadUpTo(a.stdin, backup.MaxSize) }}
	}
	return candidate{path, func() ([]byte, error) { return source.ReadFileUpTo(path, backup.MaxSize) }}
}

func (a *app) restoreCommand() *cobra.Command {
	var force, fromNodes bool
	var ssh fleet.SSH
	command := &cobra.Command{
		Use:   "restore SPEC [SOURCE...]",
		Short: "Bring the store back from the first good backup",
		Long: `Take the first source that is whole and consistent: an archive from pki backup, or
the output of kubectl get secrets -o json. Missing leaves are issued. The store as it
was is kept in a folder within it.`,
		Example: "  kindling pki restore cluster.yaml today.tar.age yesterday.tar.age\n  kubectl -n kube-system get secrets -o json | kindling pki restore cluster.yaml -",
		Args:    cobra.MinimumNArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			if len(args) == 1 && !fromNodes {
				return usageError("restore needs a SOURCE, or --from-nodes")
			}
			s, err := a.loadStored(args[0])
			if err != nil {
				return err
			}
			var candidates []candidate
			for _, path := range args[1:] {
				candidates = append(candidates, a.fileCandidate(path))
			}
			for _, n := range fleet.Keepers(spec.Of(s)) {
				if fromNodes {
					candidates = append(candidates, candidate{n.Name, func() ([]byte, error) { return ssh.Fetch(command.Context(), n) }})
				}
			}
			return a.restore(s, candidates, force)
		},
	}
	command.Flags().BoolVar(&force, "force", false, "replace a store that has another CA")
	command.Flags().BoolVar(&fromNodes, "from-nodes", false, "also try the copies on the nodes")
	a.sshFlags(command, &ssh)
	return command
}

// restore stops at a source that is good and may not be used, rather than quietly take an older one.
func (a *app) restore(s *schema.Spec, candidates []candidate, force bool) error {
	var passedOver diag.List
	defer func() { a.diags.Add(passedOver...) }()
	for _, c := range candidates {
		from := &identity.Restoration{From: c.name, Force: force}
		data, err := c.read()
		if err == nil {
			from.Snapshot, err = backup.Open(spec.Of(s), data)
		}
		if err == nil {
			r, saveErr := pipeline.Job{Spec: s, Store: &identity.Options{Restore: from}, Accept: a.saves}.Run()
			i := slices.IndexFunc(r.Diags, func(d diag.Diagnostic) bool {
				return d.Code == problem.StoreDamaged.Code || d.Code == problem.CAChanged.Code && d.Pos == spec.Of(s).PKI.CAFingerprint.Origin.Pos
			})
			if i < 0 {
				return a.restored(s, from, r, saveErr, "restored "+spec.Of(s).PKI.Dir.Value+" from "+c.name)
			}
			err = errors.New(r.Diags[i].Message)
		}
		fault, _ := errors.AsType[*problem.Fault](err)
		fault = cmp.Or(fault, &problem.Fault{Cause: problem.Reason(err), Fix: "see to it before you need it again"})
		passedOver.Add(problem.SourceUnusable.At(diag.Pos{File: c.name}, "it was passed over: %s", fault.Cause).Fix("%s", fault.Fix))
	}
	return a.judge(diag.List{problem.NoSource.At(diag.Pos{}, "no source could be used, and the store is as it was").Fix("try another backup")})
}

func (a *app) restored(s *schema.Spec, from *identity.Restoration, r pipeline.Result, err error, done string) error {
	if r.Saved {
		a.progress("%s", done)
		a.announce(s, r.Identities)
		defer a.diags.Add(r.Identities.MadeAnew(from.From)...) // too late to fail the run
	}
	return cmp.Or(err, a.judge(r.Diags))
}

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
