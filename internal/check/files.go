package check

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/kindling-tls/kindling/internal/launch"
	"github.com/kindling-tls/kindling/internal/machine"
	"github.com/kindling-tls/kindling/internal/problem"
	"github.com/kindling-tls/kindling/internal/target"
)

const noSuchFile = `it would log "open %s: no such file or directory"`

// open returns the file that a setting names, if the process can read it and the
// config holds it. Otherwise it says why not.
func (c *checker) open(h *Host, p *launch.Process, f launch.Flag) *machine.Entry {
	if f.Text == "" {
		return nil
	}
	o := p.Open(f.Text)
	unknowable := func(why string) {
		c.once(problem.Unknowable.At(f.Origin.Pos, "%s's files in %s were not checked, because %s", h.Name, path.Dir(f.Text), why).
			Fix("make sure that they are in place, and readable, before %s starts", p.Unit), h.Name, path.Dir(f.Text))
	}
	switch {
	case f.Unknown() || launch.Value{Text: o.Host}.Unknown():
		unknowable("the path is only known at boot")
	case !o.Mounted:
		c.once(unmounted(h, f, o).Fix("%s", mountFix(h, p, path.Dir(o.Inside))), f.Origin.File, path.Dir(o.Inside))
	case o.Barrier != nil && (h.Machine.ModesUnsure || h.runs("", "chown ", "chmod ", "setfacl ") && h.runs("", " "+path.Dir(o.Host))):
		unknowable("a command may change who can read them")
	case o.Barrier != nil:
		c.once(problem.Unreadable.At(o.Barrier.Origin.Pos, "%s runs as %s on %s, and may not read %s", p.Unit, user(p), h.Name, o.Barrier.Path).
			Detail(`it has mode %04o and belongs to %d:%d; it would log "open %s: permission denied"`, o.Barrier.Mode, p.OwnerOf(o.Barrier).UID, p.OwnerOf(o.Barrier).GID, f.Text).
			Fix("%s", permissionFix(p, o.Barrier)), h.Name, path.Dir(o.Host))
	case o.File != nil && o.File.Kind == machine.Dir:
		c.diags.Add(problem.PathMissing.At(f.Origin.Pos, "%s names %s, which is a directory", f.Spelling(), o.Host).Fix("name a file in it"))
	case o.File != nil && o.File.Opaque:
		unknowable("their contents arrive at boot")
	case o.File != nil:
		c.opened[o.File] = true
		return o.File
	case mayProvide(h, p, o.Host):
		unknowable("the config does not hold them")
	default:
		c.missing(h, p, f, o)
	}
	return nil
}

func unmounted(h *Host, f launch.Flag, o launch.Opening) problem.Draft {
	draft := problem.PathMissing.At(f.Origin.Pos, "%s is not mounted into etcd's container on %s", path.Dir(o.Inside), h.Name)
	if o.Inside != path.Clean(f.Text) {
		draft = draft.Detail("%s is a link to %s", f.Text, o.Inside)
	}
	if file, _ := h.Machine.Resolve(o.Inside); file != nil {
		return draft.Detail("%s exists on the host, and yet "+noSuchFile, o.Inside, f.Text)
	}
	return draft.Detail(noSuchFile, f.Text)
}

func mountFix(h *Host, p *launch.Process, dir string) string {
	sslDir, _ := p.HostPath(target.ContainerSSLDir)
	switch inside, mounted := p.InsidePath(dir); {
	case mounted:
		return fmt.Sprintf("the container sees %s as %s; point the flags there", dir, inside)
	case slices.ContainsFunc(h.Machine.Entries, func(e machine.Entry) bool {
		return path.Dir(e.Path) == sslDir && strings.Contains(e.Contents, "PRIVATE KEY")
	}):
		return fmt.Sprintf("put the file beside etcd's keys in %s, which the container sees as %s", sslDir, target.ContainerSSLDir)
	case p.Runtime == target.Wrapper:
		return fmt.Sprintf("add Environment=ETCD_SSL_DIR=%s, and point the flags at %s, where the wrapper mounts it", dir, target.ContainerSSLDir)
	}
	return fmt.Sprintf("add --volume=%s:%[1]s:ro before the image's name", dir)
}

func (c *checker) missing(h *Host, p *launch.Process, f launch.Flag, o launch.Opening) {
	var siblings []string
	for _, e := range h.Machine.Entries {
		switch dir := path.Dir(e.Path); {
		case e.Kind == machine.Dir:
		case dir == path.Dir(o.Host):
			siblings = append(siblings, path.Base(e.Path))
		case path.Base(e.Path) == path.Base(o.Host) && p.Runtime != target.Host:
			c.once(problem.PathMissing.At(o.Mount.Origin.Pos, "etcd's container on %s looks in the host's %s, and the files are in %s", h.Name, path.Dir(o.Host), dir).
				Detail(noSuchFile, f.Text).Fix("%s", mountFix(h, p, dir)), h.Name, dir)
			return
		}
	}
	fix := "add the file to the config, or correct " + settingOf(f)
	if near := problem.Nearest(path.Base(o.Host), siblings); near != "" {
		fix += "; did you mean " + near + "?"
	}
	c.once(problem.PathMissing.At(f.Origin.Pos, "nothing puts %s on %s", o.Host, h.Name).Detail(noSuchFile, f.Text).Fix("%s", fix), h.Name, o.Host)
}

// mayProvide reports whether the system has the file, or something that runs at
// boot may make it.
func mayProvide(h *Host, p *launch.Process, file string) bool {
	if h.Machine.Open || machine.Within(file, "/usr") || slices.ContainsFunc(h.OS.Stores(), func(s *target.TrustStore) bool { return s.Bundle == file }) {
		return true
	}
	// The directory's name counts only where it says something.
	dir, name := path.Dir(file), path.Base(file)
	if slices.Contains(target.StockDirs, dir) {
		dir = name
	}
	return h.runs(p.Unit, dir, name) || slices.ContainsFunc(h.Machine.Unit(p.Unit).List("ExecStartPre"), func(s machine.Setting) bool {
		return strings.Contains(s.Value, file) || strings.Contains(s.Value, dir) && !strings.Contains(s.Value, "ca-certificates.crt")
	})
}

// otherPaths checks the files beyond those of TLS.
func (c *checker) otherPaths(m *member) {
	for _, name := range []string{"config-file", "discovery-cacert", "discovery-cert", "discovery-key"} {
		c.open(m.host, m.Process, m.Get(name))
	}
	token := m.Get("auth-token")
	for _, option := range token.List() {
		if name, file, _ := strings.Cut(option, "="); name == "pub-key" || name == "priv-key" {
			token.Text = file
			c.open(m.host, m.Process, token)
		}
	}
	c.writable(m, m.Get("wal-dir"), m.Get("wal-dir").Text)
	for _, output := range m.Get("log-outputs").List() {
		c.writable(m, m.Get("log-outputs"), output)
	}
	if m.Runtime != target.Host {
		c.writable(m, m.Get("data-dir"), m.Get("data-dir").Text+"/member")
	}
}

// writable checks a path that etcd makes, which takes the directory above it.
func (c *checker) writable(m *member, f launch.Flag, made string) {
	dataDir := m.Get("data-dir")
	if f.Text == "" || !path.IsAbs(made) || f.Unknown() || machine.Within(made, "/dev") || f.Name != dataDir.Name && dataDir.Text != "" && machine.Within(path.Dir(made), dataDir.Text) {
		return
	}
	const log = `etcd would exit with "permission denied"`
	o := m.Open(path.Dir(made))
	switch {
	case !o.Mounted:
		c.diags.Add(warningIf(m.User.UID == 0, problem.PathMissing.At(f.Origin.Pos, "%s is not in a directory that is mounted into etcd's container", f.Text).
			Detail("%s; as root, it would lose what it wrote with the container", log).Fix("use a path below %s, where the data directory is mounted", target.ContainerDataDir)))
	case m.User.UID == 0 || f.Name == dataDir.Name || m.host.runs("", o.Host):
	case o.File == nil && m.Runtime == target.Host && slices.Contains(target.StockDirs, o.Host) && f.Name == "wal-dir", o.File != nil && !m.MayCreate(o.File):
		c.diags.Add(problem.Unreadable.At(f.Origin.Pos, "etcd runs as uid %d, and may not write in %s", m.User.UID, o.Host).Detail(log).
			Fix("make a directory that belongs to that uid, and use a path below it"))
	case o.File == nil && m.Runtime == target.Host:
		c.diags.Add(problem.Unknowable.At(f.Origin.Pos, "the config does not say whether uid %d may write in %s", m.User.UID, o.Host).Fix("make sure that it may"))
	}
}

func permissionFix(p *launch.Process, e *machine.Entry) string {
	// 400 in decimal is 0620, which nobody means.
	if written := fmt.Sprint(e.Mode); slices.Contains([]string{"400", "440", "444", "600", "640", "644", "700", "750", "755"}, written) {
		return fmt.Sprintf("a mode of %s is read as decimal; write 0%[1]s, and make %[2]s the owner", written, user(p))
	}
	return fmt.Sprintf("make %s its owner, with mode %s", user(p), cmp.Or(map[machine.Kind]string{machine.Dir: "0700"}[e.Kind], "0600"))
}

func user(p *launch.Process) string {
	if p.User.UID == machine.Unknown {
		return "a user of its own"
	}
	return fmt.Sprint("uid ", p.User.UID)
}
