//go:build boot

package boot

import (
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/kindling-tls/kindling/e2e/kit"
)

func TestDebianPackage(t *testing.T) {
	t.Parallel()
	dist := func() string {
		dir := t.TempDir()
		kit.Command(t, nil, "env", "VERSION=1.2.3", "TARGETS=linux/"+runtime.GOARCH, kit.Path("tools/dist/dist.sh"), dir)
		kit.Command(t, nil, "sh", "-ec", `cd "$1"; sha256sum --check SHA256SUMS; ls *.rpm`, "sh", dir)
		return dir
	}
	first, second := dist(), dist()
	if sums := string(kit.Read(t, first, "SHA256SUMS")); sums != string(kit.Read(t, second, "SHA256SUMS")) {
		t.Errorf("two builds differ:\n%s%s", sums, kit.Read(t, second, "SHA256SUMS"))
	}

	m := newNetwork(t).node(1, bookworm)
	kit.Must(t, os.Remove(m.path("/etc/dpkg/dpkg.cfg.d/99mmdebstrap"))) // it leaves man pages out
	m.write("/root/kindling.deb", kit.Read(t, filepath.Join(first, "kindling_1.2.3_"+runtime.GOARCH+".deb")))
	for _, name := range []string{"cluster.yaml", "corp-root.pem"} {
		m.write("/root/"+name, kit.Read(t, kit.Path("examples", name)))
	}
	m.offline("sh", "-exc", `cd /root; dpkg -i kindling.deb
		test "$(kindling --version)" = "kindling 1.2.3"
		kindling render cluster.yaml; test -s out/etcd-3.ign
		zcat /usr/share/man/man1/kindling.1.gz | grep '^.SS "kindling pki rotate-ca"'
		bash -ec '. /usr/share/bash-completion/completions/kindling; complete -p kindling'`)
}
