//go:build boot

package boot

import (
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/kindling-tls/kindling/e2e/kit"
)

// newFleet boots three Flatcar members that run the real sshd, and lets the user
// core in, with sudo.
func newFleet(t *testing.T, etcd string) *cluster {
	t.Helper()
	c := newCluster(t, "192.0.2.1%d", "initial_members: [node-1, node-2, node-3], "+etcd, "os: flatcar")
	for _, key := range []string{"client", "host"} {
		kit.Command(t, nil, "ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", c.beside(key))
	}
	kit.Write(t, c.beside("known_hosts"), "* "+string(kit.Read(t, c.beside("host.pub"))))
	kit.Write(t, c.beside("ssh"), fmt.Sprintf("User core\nIdentityFile %s\nIdentityAgent none\nUserKnownHostsFile %s\nStrictHostKeyChecking yes\nKexAlgorithms curve25519-sha256\n",
		c.beside("client"), c.beside("known_hosts")))
	for i := range 3 {
		c.nodes = append(c.nodes, c.provision(i+1))
	}
	c.takesWrites()
	return c
}

func (c *cluster) provision(number int) *node {
	m := c.node(number, flatcar)
	m.write("/etc/ssh/core", kit.Read(c.t, c.beside("client.pub")))
	kit.Command(c.t, nil, "install", "-m", "0600", c.beside("host"), m.path("/etc/ssh/host"))
	m.write("/etc/ssh/sshd_config.d/test.conf", []byte("HostKey /etc/ssh/host\nAuthorizedKeysFile /etc/ssh/%u\nUsePAM no\nPerSourcePenalties no\n"))
	m.write("/etc/sudoers.d/core", []byte("core ALL=NOPASSWD: ALL\n"))
	m.write("/usr/lib/systemd/system-preset/10-ssh.preset", []byte("enable ssh.service\n"))
	kit.Command(c.t, nil, "useradd", "--prefix", m.path("/"), "--uid", "500", "--password", "*", "--create-home", "core")
	m.ignite(c.render(m, "ignition"))
	m.boot()
	m.await("systemctl is-active ssh")
	return m
}

// command is kindling on the bridge, with the spec and the SSH config added.
func (c *cluster) command(args ...string) *exec.Cmd {
	command := exec.Command("nsenter", append(append([]string{"--net=/run/netns/" + c.name, kit.Program(c.t)}, args...), c.spec, "--ssh-config", c.beside("ssh"))...)
	command.Env = append(os.Environ(), "KINDLING_PASSPHRASE=correct horse")
	return command
}

// notes are about the test's addresses, which look public.
var notes = regexp.MustCompile(`.*: note: .* is a public address.*\n(  .*\n)*`)

// says runs it, and checks its exit code and that its output matches each pattern.
func (c *cluster) says(exit int, line string, patterns ...string) string {
	c.t.Helper()
	command := c.command(strings.Fields(line)...)
	out, _ := command.CombinedOutput()
	out = notes.ReplaceAll(out, nil)
	ok := command.ProcessState.ExitCode() == exit
	for _, pattern := range patterns {
		ok = ok && regexp.MustCompile(pattern).Match(out)
	}
	if !ok {
		c.t.Fatalf("kindling %s: exit %d; want %d and %q\n%s", line, command.ProcessState.ExitCode(), exit, patterns, out)
	}
	return string(out)
}

// killOn ends a run, and the ssh processes that it started, once it has said something.
func (c *cluster) killOn(line, text string, then func()) {
	c.t.Helper()
	log, err := os.Create(c.beside("killed.log"))
	kit.Must(c.t, err)
	defer log.Close()
	command := c.command(strings.Fields(line)...)
	command.Stderr, command.SysProcAttr = log, &syscall.SysProcAttr{Setpgid: true}
	kit.Must(c.t, command.Start())
	kit.Eventually(c.t, "the run says "+text, func() error {
		if said := string(kit.Read(c.t, log.Name())); !strings.Contains(said, text) {
			return errors.New(said)
		}
		return nil
	})
	then()
	kit.Must(c.t, syscall.Kill(-command.Process.Pid, syscall.SIGKILL))
	_ = command.Wait() // it was killed
}

func (c *cluster) edit(old, with string) {
	c.t.Helper()
	text := string(kit.Read(c.t, c.spec))
	if !strings.Contains(text, old) {
		c.t.Fatalf("the spec lacks %q", old)
	}
	kit.Write(c.t, c.spec, strings.Replace(text, old, with, 1))
}

func (c *cluster) pids() (pids string) {
	for _, m := range c.nodes {
		pids += m.sh("pgrep -x etcd") + " "
	}
	return pids
}

// A writer is an application that writes all the time, to whichever member answers.
// It uses a member's own client files, and so takes up what push puts there.
type writer struct {
	stop    chan struct{}
	stopped sync.WaitGroup
	acked   []string
	longest time.Duration
}

func (c *cluster) write() *writer {
	w := &writer{stop: make(chan struct{})}
	w.stopped.Go(func() {
		last := time.Now()
		for i, member := 0, 0; ; i++ {
			select {
			case <-w.stop:
				return
			case <-time.After(20 * time.Millisecond):
			}
			key := kit.Base64(fmt.Sprintf("w/%d-%d", last.UnixNano(), i))
			if client := c.application(c.nodes[member]); client == nil {
				continue
			} else if _, err := kit.Post(client, c.url(member+1)+"/v3/kv/put", fmt.Sprintf(`{"key": %q}`, key)); err != nil {
				member = (member + 1) % 3
				continue
			}
			w.acked, w.longest, last = append(w.acked, key), max(w.longest, time.Since(last)), time.Now()
		}
	})
	return w
}

// application returns nil in the moment when the node's pair is being replaced.
func (c *cluster) application(m *node) *http.Client {
	var files [3]string
	for i, name := range []string{"ca.crt", "client.crt", "client.key"} {
		data, _ := os.ReadFile(m.path("/etc/kindling/etcd/" + name))
		files[i] = string(data)
	}
	if _, err := tls.X509KeyPair([]byte(files[1]), []byte(files[2])); err != nil {
		return nil
	}
	client := c.inside(kit.Client(c.t, files[0], files[1], files[2]))
	client.Timeout = 500 * time.Millisecond
	return client
}

// finish checks that no acknowledged write was lost.
func (c *cluster) finish(w *writer, what string) {
	c.t.Helper()
	close(w.stop)
	w.stopped.Wait()
	var all string
	kit.Eventually(c.t, "reading the writes back", func() (err error) {
		all, err = kit.Post(c.operator(), c.url(1)+"/v3/kv/range", fmt.Sprintf(`{"key": %q, "range_end": %q, "keys_only": true}`, kit.Base64("w/"), kit.Base64("w0")))
		return err
	})
	for _, key := range w.acked {
		if !strings.Contains(all, `"`+key+`"`) {
			c.t.Fatalf("%s lost the write %s", what, key)
		}
	}
	if c.t.Logf("%s: %d writes; the longest gap was %v", what, len(w.acked), w.longest.Round(10*time.Millisecond)); len(w.acked) == 0 {
		c.t.Fatal("nothing was written")
	}
}

// watchQuorum samples which members run, and returns how many did at the least.
func (c *cluster) watchQuorum() (fewest func() int) {
	stop, least := make(chan struct{}), make(chan int)
	go func() {
		for lowest := 3; ; {
			up := 0
			for i := range 3 {
				if conn, err := c.dial(c.t.Context(), "tcp", fmt.Sprintf(c.address, i+1)+":2379"); err == nil && conn.Close() == nil {
					up++
				}
			}
			lowest = min(lowest, up)
			select {
			case <-stop:
				least <- lowest
				return
			case <-time.After(50 * time.Millisecond):
			}
		}
	}()
	return func() int { close(stop); return <-least }
}
