package kindling_test

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/kindling-tls/kindling/e2e/kit"
)

// A changed byte replaces a cloud instance. These files change only to correct a
// wrong result, and store-1 is never made again: it is the store's format 1.
func TestGolden(t *testing.T) {
	t.Parallel()
	for _, golden := range []string{
		"flatcar/etcd-1.ignition", "flatcar/etcd-3.butane", "flatcar/app.butane", "fcos/etcd-1.butane",
		"linux/etcd-1.cloud-config", "linux/etcd-1.shell", "linux/etcd-1.mime",
		"aws/etcd-1.ignition", "aws/etcd-2.cloud-config", "aws/etcd-2.shell", "aws/etcd-2.mime",
	} {
		t.Run(golden, func(t *testing.T) {
			t.Parallel()
			path := filepath.Join("testdata", "golden", golden)
			node, format, _ := strings.Cut(filepath.Base(path), ".")
			same(t, path, kit.Kindling(t, "render", filepath.Dir(path)+".yaml", "--frozen", "--node", node, "--format", format))
		})
	}
}

// same compares a committed file with what it should hold.
func same(t *testing.T, path string, got []byte) {
	t.Helper()
	if *update {
		kit.Write(t, path, got)
	}
	want, err := os.ReadFile(path)
	kit.Must(t, err)
	if !bytes.Equal(got, want) {
		t.Errorf("%s is not what the code gives; if that is meant, run make generate, and read the diff", path)
	}
}
