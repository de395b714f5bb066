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
	case o.Barrier != nil:
		c.once(problem.Unreadable.At(o.Barrier.Origin.Pos, "etcd runs as uid %d on %s, and may not read %s", p.User.UID, h.Name, o.Barrier.Path).
			Detail(`it has mode %04o and belongs to %d:%d; etcd would log "open %s: permission denied"`, o.Barrier.Mode, o.Barrier.Owner.UID, o.Barrier.Owner.GID, f.Text).
			Fix("%s", permissionFix(p, o.Barrier)), h.Name, o.Barrier.Path)
	case o.File != nil && o.File.Kind == machine.Dir:
		c.diags.Add(problem.PathMissing.At(f.Origin.Pos, "%s names %s, which is a directory", f.Spelling(), o.Host).Fix("name a file in it"))
	case o.File != nil && o.File.Opaque:
		unknowable("their contents arrive at boot")
	case o.File != nil:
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
	mentions := func(text string) bool {
		return strings.Contains(text, path.Dir(file)) || strings.Contains(text, path.Base(file))
	}
	for _, e := range h.Machine.Entries {
		unit, _ := machine.UnitOf(e.Path)
		if runs := unit != "" && unit != p.Unit || e.Kind == machine.File && e.Mode&0o100 != 0; runs && (e.Opaque || mentions(e.Contents)) {
			return true
		}
	}
	return slices.ContainsFunc(h.Machine.Commands, mentions) ||
		slices.ContainsFunc(h.Machine.Unit(p.Unit).List("ExecStartPre"), func(s machine.Setting) bool { return mentions(s.Value) })
}

func permissionFix(p *launch.Process, e *machine.Entry) string {
	// 400 in decimal is 0620, which nobody means.
	if written := fmt.Sprint(e.Mode); slices.Contains([]string{"400", "440", "444", "600", "640", "644", "700", "750", "755"}, written) {
		return fmt.Sprintf("a mode of %s is read as decimal; write 0%[1]s, and make uid %d the owner", written, p.User.UID)
	}
	return fmt.Sprintf("make uid %d its owner, with mode %s", p.User.UID, cmp.Or(map[machine.Kind]string{machine.Dir: "0700"}[e.Kind], "0600"))
}
