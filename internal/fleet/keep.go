package fleet

import (
	"context"
	"errors"
	"path"
	"slices"

	"github.com/kindling-tls/kindling/diag"
	"github.com/kindling-tls/kindling/internal/format"
	"github.com/kindling-tls/kindling/internal/problem"
	"github.com/kindling-tls/kindling/internal/spec"
)

const (
	stateDir   = "/var/lib/kindling"
	backupFile = stateDir + "/pki.tar.age"
)

// Keepers are the nodes that hold a copy of the backup.
func Keepers(c *spec.Cluster) []*spec.Node {
	return slices.DeleteFunc(slices.Clone(c.Nodes), func(n *spec.Node) bool { return !n.Member && !n.ControlPlane || !Reachable(n) })
}

// Spread puts an archive, which is text, on every keeper that can be reached.
func (s SSH) Spread(ctx context.Context, c *spec.Cluster, archive []byte, say Say) (diags diag.List) {
	if len(Keepers(c)) == 0 {
		return diag.List{problem.Conflict.At(c.Origin.Pos, "no etcd or control-plane node has a known address").Fix("write the backup to a file, with -o")}
	}
	script := "mkdir -p " + path.Dir(backupFile) + "\n" + format.Heredoc("cat >"+backupFile+".new", "EOF", string(archive)) + "sync\nmv " + backupFile + ".new " + backupFile
	for _, n := range Keepers(c) {
		if _, err := s.run(ctx, n, script); err != nil {
			diags.Add(failed(problem.SSHFailed, n, err))
		} else {
			say("%s has the backup in %s", n.Name, backupFile)
		}
	}
	return diags
}

// Fetch returns a keeper's copy.
func (s SSH) Fetch(ctx context.Context, n *spec.Node) ([]byte, error) {
	out, err := s.run(ctx, n, "cat "+backupFile)
	return []byte(out), err
}

// Say reports progress.
type Say func(format string, args ...any)

func failed(kind problem.Kind, n *spec.Node, err error) diag.Diagnostic {
	fix := "run kindling doctor"
	if fault, explained := errors.AsType[*problem.Fault](err); explained {
		fix = fault.Fix
	}
	return kind.At(n.Origin.Pos, "%v", err).Fix("%s", fix)
}
