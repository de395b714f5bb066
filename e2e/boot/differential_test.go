//go:build boot

package boot

import (
	"bytes"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/kindling-tls/kindling/e2e/changes"
	"github.com/kindling-tls/kindling/e2e/kit"
)

// etcd runs as uid 232 here, which is why this needs root.
func TestCheckAgreesWithEtcd(t *testing.T) {
	t.Parallel()
	var ran, broken, byButane, byIgnition atomic.Int32
	t.Cleanup(func() {
		row := fmt.Sprintf("| %d | %d | %[2]d | %d | %d |", ran.Load(), broken.Load(), byButane.Load(), byIgnition.Load())
		if int(ran.Load()) == len(changes.All) && !bytes.Contains(kit.Read(t, kit.Path("docs/checks.md")), []byte(row)) {
			t.Errorf("docs/checks.md lacks the row %s", row)
		}
	})
	for _, change := range changes.All {
		t.Run(change.Name, func(t *testing.T) {
			t.Parallel()
			c := changes.Cluster{Subnet: "127.0.0.1"}
			c.ClientPort, c.PeerPort = kit.Ports()
			var configs []string
			var members []*kit.Member
			butaneFinds, ignitionFinds := false, false
			for _, name := range c.Build(t, change) {
				source, config := filepath.Join(c.Dir, name), filepath.Join(c.Dir, name+".ign")
				kit.Command(t, nil, kit.Butane.Path(t), "--files-dir", c.Dir, "--output", config, source)
				butaneFinds = exec.Command(kit.Butane.Path(t), "--files-dir", c.Dir, "--strict", "--check", source).Run() != nil
				ignitionFinds = kit.Command(t, nil, kit.IgnitionValidate.Path(t), config) != ""
				configs, members = append(configs, config), append(members, kit.Start(t, kit.Etcd[etcdVersion].Path(t), kit.Read(t, config)))
			}

			works := outcome(t, &c, members, change.Log)
			if _, said, exit := kit.Try(append([]string{"check"}, configs...)...); works != (exit == 0) || works != (change.Code == "") {
				t.Fatalf("etcd works: %v; check says:\n%s", works, said)
			}
			for counter, counts := range map[*atomic.Int32]bool{&ran: true, &broken: !works, &byButane: !works && butaneFinds, &byIgnition: !works && ignitionFinds} {
				if counts {
					counter.Add(1)
				}
			}
		})
	}
}

// outcome waits until each member has taken a write, or until the message has
// been seen and a member has ended or keeps failing.
func outcome(t *testing.T, c *changes.Cluster, members []*kit.Member, message string) (works bool) {
	t.Helper()
	identity := c.CA.Issue(t, "client")
	client, failures := kit.Client(t, c.CA.PEM(), identity.PEM(), identity.KeyPEM()), 0
	client.Timeout = 500 * time.Millisecond
	kit.Eventually(t, "neither a write, nor the message", func() error {
		var err error
		var logs string
		for i, m := range members {
			if logs += m.Log(); err == nil {
				err = kit.Put(client, c.URL(i+1))
			}
		}
		if works = err == nil; works {
			return nil
		}
		if message != "" && strings.Contains(logs+err.Error(), message) {
			if failures++; failures > 3 || slices.ContainsFunc(members, (*kit.Member).Exited) {
				return nil
			}
		}
		return errors.Join(err, fmt.Errorf("and no %q", message))
	})
	return works
}
