package kit

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/coreos/go-systemd/v22/unit"
	"mvdan.cc/sh/v3/shell"
)

const etcdID = 232

var pathInYAML = regexp.MustCompile(`: /[\w./-]+`)

// A Member is a real etcd, started as Flatcar's unit and wrapper would start it.
// There is no container: each path is translated to what the mounts would show.
type Member struct {
	// Root holds the host's files.
	Root string
	done chan struct{}
}

// Start runs etcd with the arguments, environment and files of an Ignition config.
func Start(t testing.TB, etcd string, config []byte) *Member {
	t.Helper()
	root, err := os.MkdirTemp("", "kindling-member-") // one that etcd's uid can enter
	Must(t, err)
	Must(t, os.Chmod(root, 0o755))
	t.Cleanup(func() { Must(t, os.RemoveAll(root)) })
	m, c := &Member{Root: root, done: make(chan struct{})}, Decode(t, config)

	args, env := wrapperCall(t, c.Files(t))
	mounts := map[string]string{"/etc/ssl/certs": env["ETCD_SSL_DIR"], "/var/lib/etcd": env["ETCD_DATA_DIR"], "/run": "/run"}
	view := func(path string) string {
		for inside, host := range mounts {
			if rest, ok := strings.CutPrefix(path, inside); ok && (rest == "" || rest[0] == '/') {
				return filepath.Join(root, host, rest)
			}
		}
		if filepath.IsAbs(path) {
			return filepath.Join(root, "image", path)
		}
		return path
	}
	c.lay(t, root, view)
	if etcdYAML := view("/etc/ssl/certs/etcd.yaml"); c.Files(t)[env["ETCD_SSL_DIR"]+"/etcd.yaml"] != "" {
		Write(t, etcdYAML, pathInYAML.ReplaceAllStringFunc(string(Read(t, etcdYAML)), func(s string) string { return ": " + view(s[2:]) }))
	}
	Must(t, os.MkdirAll(view("/"), 0o755))
	data := view("/var/lib/etcd")
	Must(t, os.MkdirAll(data, 0o755))

	command := exec.Command(etcd)
	for _, arg := range args {
		if flag, value, joined := strings.Cut(arg, "="); joined {
			arg = flag + "=" + view(value)
		}
		command.Args = append(command.Args, view(arg))
		if strings.HasPrefix(arg, "--name") {
			delete(env, "ETCD_NAME")
		}
	}
	env["ETCD_DATA_DIR"], env["SSL_CERT_DIR"], env["SSL_CERT_FILE"] = "/var/lib/etcd", "/etc/ssl/certs", "/etc/ssl/certs/ca-certificates.crt"
	for name, value := range env {
		command.Env = append(command.Env, name+"="+view(value))
	}
	if os.Geteuid() == 0 && env["ETCD_USER"] != "root" {
		Must(t, os.Chown(data, etcdID, etcdID))
		binary, err := os.Open(etcd) // root's build cache is closed to that uid
		Must(t, err)
		defer binary.Close()
		command.Path, command.ExtraFiles = "/proc/self/fd/3", []*os.File{binary}
		command.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: etcdID, Gid: etcdID}}
	}
	m.run(t, command)
	return m
}

// wrapperCall applies the drop-ins to what Flatcar's unit sets.
func wrapperCall(t testing.TB, files map[string]string) (args []string, env map[string]string) {
	t.Helper()
	env = map[string]string{"ETCD_NAME": "5f0c6b1e", "ETCD_USER": "etcd", "ETCD_DATA_DIR": "/var/lib/etcd", "ETCD_SSL_DIR": "/etc/ssl/certs"}
	start, fromFiles := "wrapper $ETCD_OPTS", map[string]string{}
	fields := func(text string) []string {
		words, err := shell.Fields(text, func(name string) string { return env[name] })
		Must(t, err)
		return words
	}
	assign := func(into map[string]string, text string) {
		for _, word := range fields(text) {
			name, value, _ := strings.Cut(word, "=")
			into[name] = value
		}
	}
	for _, path := range slices.Sorted(maps.Keys(files)) {
		if !strings.HasPrefix(path, "/etc/systemd/system/etcd-member.service.d/") || !strings.HasSuffix(path, ".conf") {
			continue
		}
		options, err := unit.DeserializeOptions(strings.NewReader(files[path]))
		Must(t, err)
		for _, o := range options {
			switch o.Name {
			case "Environment":
				assign(env, o.Value)
			case "EnvironmentFile":
				assign(fromFiles, strings.ReplaceAll(files[strings.TrimPrefix(o.Value, "-")], "\n", " "))
			case "ExecStart":
				start = o.Value
			}
		}
	}
	maps.Copy(env, fromFiles)
	return fields(start)[1:], env
}

// Background runs a server until the test ends.
func Background(t testing.TB, command *exec.Cmd) {
	t.Helper()
	(&Member{Root: t.TempDir(), done: make(chan struct{})}).run(t, command)
}

func (m *Member) run(t testing.TB, command *exec.Cmd) {
	t.Helper()
	log, err := os.Create(filepath.Join(m.Root, "log"))
	Must(t, err)
	defer log.Close()
	command.Stdout, command.Stderr = log, log
	Must(t, command.Start())
	go func() {
		_ = command.Wait() // its log tells how it ended
		close(m.done)
	}()
	t.Cleanup(func() {
		_ = command.Process.Kill() // it may have ended by itself
		<-m.done
		if text := chatter.ReplaceAllString(m.Log(), ""); t.Failed() {
			t.Logf("%s's log starts:\n%.1500s", filepath.Base(command.Args[0]), text)
		}
	})
}

var chatter = regexp.MustCompile(`(?m)^\{"level":"info".*\n`)

// Log returns what etcd has written so far.
func (m *Member) Log() string {
	data, _ := os.ReadFile(filepath.Join(m.Root, "log"))
	return string(data)
}

// Exited reports whether etcd has ended.
func (m *Member) Exited() bool {
	select {
	case <-m.done:
		return true
	default:
		return false
	}
}

var lastPort atomic.Int32

// Ports returns a client and a peer port that are free on every address. They lie
// below the range from which the kernel gives ports to outgoing connections.
func Ports() (client, peer int) {
	free := func() int {
		for {
			port := 10000 + (os.Getpid()%40)*500 + int(lastPort.Add(1))%500
			if l, err := net.Listen("tcp", fmt.Sprintf("127.0.0.11:%d", port)); err == nil && l.Close() == nil {
				return port
			}
		}
	}
	return free(), free()
}

// Client returns an HTTPS client that trusts a CA and, if given one, shows a certificate.
func Client(t testing.TB, ca, cert, key string) *http.Client {
	t.Helper()
	config := &tls.Config{RootCAs: x509.NewCertPool()}
	config.RootCAs.AppendCertsFromPEM([]byte(ca))
	if cert != "" {
		pair, err := tls.X509KeyPair([]byte(cert), []byte(key))
		Must(t, err)
		// Shown whether or not the server names its CA.
		config.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return &pair, nil }
	}
	return &http.Client{Timeout: 5 * time.Second, Transport: &http.Transport{TLSClientConfig: config, DisableKeepAlives: true}}
}

// Post calls etcd's JSON gateway, and returns the body of a successful answer.
func Post(client *http.Client, url, body string) (string, error) {
	response, err := client.Post(url, "application/json", strings.NewReader(body))
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode != http.StatusOK {
		err = fmt.Errorf("%s: %s", response.Status, answer)
	}
	return string(answer), err
}

// Put writes a key through a member's JSON gateway. Unlike /health, that fails if
// etcd cannot dial itself.
func Put(client *http.Client, endpoint string) error {
	_, err := Post(client, endpoint+"/v3/kv/put", `{"key": "a2V5", "value": "dmFsdWU="}`)
	return err
}

// Base64 encodes a key or value for the gateway.
func Base64(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }
