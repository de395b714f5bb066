// Package kit is what the tests share: the real programs that they run, the
// command line, and certificates made to order.
package kit

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/kindling-tls/kindling/internal/cli"
)

// Path returns the path of a file in the repository.
func Path(parts ...string) string {
	return filepath.Join(append([]string{root}, parts...)...)
}

// root is found before any test can change the working directory.
var root = func() string {
	dir, _ := os.Getwd()
	for _, err := os.Stat(filepath.Join(dir, "go.mod")); err != nil && dir != filepath.Dir(dir); _, err = os.Stat(filepath.Join(dir, "go.mod")) {
		dir = filepath.Dir(dir)
	}
	return dir
}()

// A Tool is a program that is built from a module in tools/.
type Tool struct {
	module, pkg string
	cgo         bool

	once sync.Once
	path string
	err  error
}

// The tools.
var (
	Etcd = map[string]*Tool{
		"3.5.36": {module: "etcd-3.5", pkg: "go.etcd.io/etcd/server/v3"},
		"3.6.17": {module: "etcd-3.6", pkg: "go.etcd.io/etcd/server/v3"},
		"3.7.4":  {module: "etcd-3.7", pkg: "go.etcd.io/etcd/server/v3"},
	}
	Etcdctl          = &Tool{module: "etcd-3.6", pkg: "go.etcd.io/etcd/etcdctl/v3"}
	IgnitionValidate = &Tool{module: "ignition", pkg: "github.com/coreos/ignition/v2/validate"}
	Ignition         = &Tool{module: "ignition", pkg: "github.com/coreos/ignition/v2/internal", cgo: true}
	Age              = &Tool{module: "age", pkg: "filippo.io/age/cmd/age"}
	CFSSL            = &Tool{module: "cfssl", pkg: "github.com/cloudflare/cfssl/cmd/cfssl"}
	CFSSLJSON        = &Tool{module: "cfssl", pkg: "github.com/cloudflare/cfssl/cmd/cfssljson"}
	Butane           = &Tool{module: "butane", pkg: "github.com/coreos/butane/internal"}
)

// Path builds the tool, or finds it in Go's build cache.
func (tool *Tool) Path(t testing.TB) string {
	t.Helper()
	tool.once.Do(func() {
		var stderr bytes.Buffer
		build := exec.Command("go", "-C", Path("tools", tool.module), "tool", "-n", tool.pkg)
		build.Env, build.Stderr = append(os.Environ(), "CGO_ENABLED="+map[bool]string{true: "1", false: "0"}[tool.cgo]), &stderr
		out, err := build.Output()
		if tool.path, tool.err = strings.TrimSpace(string(out)), err; err != nil {
			tool.path = stderr.String()
		}
	})
	if tool.err != nil {
		t.Fatalf("cannot build %s: %v\n%s", tool.pkg, tool.err, tool.path)
	}
	return tool.path
}

// Installed returns the path of a program that make tools has installed.
func Installed(set, program string) string {
	return filepath.Join(os.Getenv("KINDLING_TOOLS"), set, "bin", program)
}

var program struct {
	sync.Once
	dir string
}

// Program builds kindling, for tests in which something else starts it, and returns its path.
func Program(t testing.TB) string {
	t.Helper()
	program.Do(func() {
		program.dir = Path("bin")
		Command(t, nil, "go", "-C", Path(), "build", "-o", program.dir+"/", "./cmd/kindling")
	})
	return filepath.Join(program.dir, "kindling")
}

// Command runs a program that must succeed, and returns all that it wrote.
func Command(t testing.TB, stdin []byte, name string, args ...string) string {
	t.Helper()
	command := exec.Command(name, args...)
	command.Stdin = bytes.NewReader(stdin)
	out, err := command.CombinedOutput()
	if err != nil {
		t.Fatalf("%s %s: %v\n%s", name, strings.Join(args, " "), err, out)
	}
	return string(out)
}

// Try runs kindling.
func Try(args ...string) (stdout, stderr string, exit int) {
	var out, errs bytes.Buffer
	exit = cli.Main(args, strings.NewReader(""), &out, &errs)
	return out.String(), errs.String(), exit
}

// Kindling runs kindling, which must succeed, and returns its standard output.
func Kindling(t testing.TB, args ...string) []byte {
	t.Helper()
	stdout, stderr, exit := Try(args...)
	if exit != 0 {
		t.Fatalf("kindling %s: exit %d\n%s", strings.Join(args, " "), exit, stderr)
	}
	return []byte(stdout)
}

// Write writes a file and the directories above it, and returns its path.
func Write[Data string | []byte](t testing.TB, path string, data Data) string {
	t.Helper()
	Must(t, os.MkdirAll(filepath.Dir(path), 0o755))
	Must(t, os.WriteFile(path, []byte(data), 0o644))
	return path
}

// Read returns a file's contents.
func Read(t testing.TB, parts ...string) []byte {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(parts...))
	Must(t, err)
	return data
}

// Spec writes a spec into a new folder that has the fixed certificates in certs/.
func Spec(t testing.TB, text string) string {
	t.Helper()
	dir := t.TempDir()
	Must(t, os.Symlink(Path("testdata", "certs"), filepath.Join(dir, "certs")))
	return Write(t, filepath.Join(dir, "cluster.yaml"), text)
}

// Must ends the test on an error.
func Must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Eventually retries until there is no error. The deadline only ends a test that
// has failed, and is far beyond what a loaded machine needs.
func Eventually(t testing.TB, what string, try func() error) {
	t.Helper()
	for deadline := time.Now().Add(3 * time.Minute); ; time.Sleep(100 * time.Millisecond) {
		err := try()
		if err == nil {
			return
		}
		if time.Now().After(deadline) {
			t.Fatalf("%s: %v", what, err)
		}
	}
}
