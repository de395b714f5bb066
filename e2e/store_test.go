package e2e

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/kindling-tls/kindling/e2e/kit"
)

func TestAHundredKilledRuns(t *testing.T) {
	t.Parallel()
	program, random := kit.Program(t), rand.New(rand.NewPCG(1, 2))
	spec := "version: 1\nos: flatcar\netcd: {version: 3.6.17}\nkubernetes: {}\nnodes:\n  - {name: cp, address: 10.0.0.11, roles: [etcd, control-plane]}\n"
	cutShort := 0
	for i := range 100 {
		path := kit.Spec(t, spec)
		dir := filepath.Dir(path)
		// A first run, a run that adds a node, and one that replaces every key.
		args, watched := []string{"render", path, "--out", dir + "/out"}, dir+"/pki/.gitignore"
		if i%3 > 0 {
			kit.Kindling(t, args...)
			kit.Write(t, path, spec+"  - {name: worker, roles: [worker, etcd-client]}\n")
			watched = dir + "/pki/.journal"
		}
		if i%3 == 2 {
			args = []string{"pki", "renew", path, "--all", "--new-key"}
		}
		run, ended := exec.Command(program, args...), make(chan struct{})
		kit.Must(t, run.Start())
		go func() { _ = run.Wait(); close(ended) }()
		// Most of a run changes nothing, so the random wait starts when it first writes.
		for waiting := i%10 > 0; waiting; {
			select {
			case <-ended:
				waiting = false
			case <-time.After(100 * time.Microsecond):
				_, err := os.Stat(watched)
				waiting = err != nil
			}
		}
		time.Sleep(time.Duration(random.ExpFloat64() * float64(3*time.Millisecond)))
		_ = run.Process.Kill() // it may have finished
		<-ended

		if _, err := os.Stat(dir + "/pki/.journal"); err == nil {
			cutShort++
		}
		used, _ := os.ReadFile(dir + "/out/cp.ign")
		seen, _ := os.ReadFile(dir + "/pki/etcd/ca.crt")
		next := kit.Decode(t, kit.Kindling(t, "render", path, "--node", "cp")).Files(t)
		if seen != nil && next["/etc/ssl/etcd/ca.crt"] != string(seen) {
			t.Fatalf("run %d: the store's CA changed", i)
		}
		for _, ca := range []string{"/etc/ssl/etcd/ca.crt", "/etc/kubernetes/pki/ca.crt", "/etc/kubernetes/pki/sa.pub"} {
			if used != nil && kit.Decode(t, used).Files(t)[ca] != next[ca] {
				t.Fatalf("run %d: %s changed after a config had it", i, ca)
			}
		}
	}
	if t.Logf("%d runs were killed in the middle of a commit", cutShort); cutShort == 0 {
		t.Error("so this has shown nothing")
	}
}

func TestPlainAgeAndTarOpenABackup(t *testing.T) {
	identity := kit.Path("testdata/certs/age-identity.txt")
	t.Setenv("KINDLING_IDENTITY", identity)
	_, recipient, _ := strings.Cut(string(kit.Read(t, identity)), "public key: ")
	const spec = "{version: 1, os: flatcar, etcd: {version: 3.6.17}, nodes: [{name: a, address: 10.0.0.11}], pki: {recipients: [%s]}}"
	sealed, plain := kit.Spec(t, fmt.Sprintf(spec, strings.Fields(recipient)[0])), kit.Spec(t, fmt.Sprintf(spec, ""))
	config := kit.Kindling(t, "render", sealed, "--node", "a")

	kit.Command(t, kit.Kindling(t, "pki", "backup", sealed, "-o", "-"), "sh", "-ec", `"$1" -d -i "$2" | tar -x -C "$3"`, "sh", kit.Age.Path(t), identity, filepath.Dir(plain))
	if !bytes.Equal(config, kit.Kindling(t, "render", plain, "--node", "a", "--frozen")) {
		t.Error("what tar unpacks is not the store")
	}
	if key := kit.Command(t, nil, kit.Age.Path(t), "-d", "-i", identity, filepath.Dir(sealed)+"/pki/etcd/ca.key.age"); key != string(kit.Read(t, filepath.Dir(plain), "pki/etcd/ca.key")) {
		t.Error("age does not open the store's keys")
	}
}
