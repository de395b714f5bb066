package translate

import (
	"slices"

	"github.com/kindling-tls/kindling/internal/machine"
	"github.com/kindling-tls/kindling/internal/problem"
	"github.com/kindling-tls/kindling/internal/target"
)

// snippets takes in the user's own configs. Ignition and cloud-init both let the
// later of two writers win without a word, so any overlap is refused here.
func (b *builder) snippets() {
	generated := b.Machine
	for _, s := range b.node.Snippets {
		earlier := b.Merged()
		for _, e := range s.Entries {
			i := slices.IndexFunc(earlier.Entries, func(other machine.Entry) bool { return collide(e, other) })
			switch {
			case i < 0:
			case i < len(generated.Entries) && earlier.Entries[i].Path == e.Path:
				b.diags.Add(problem.Collision.At(e.Origin.Pos, "kindling already writes %s", e.Path).
					Fix("choose another path; to change a unit, add a drop-in of another name"))
			case i < len(generated.Entries):
				b.diags.Add(problem.Collision.At(e.Origin.Pos, "%s collides with %s, which kindling writes", e.Path, earlier.Entries[i].Path).
					Fix("choose another path"))
			default:
				b.diags.Add(problem.Collision.At(e.Origin.Pos, "%s collides with what %s writes", e.Path, earlier.Entries[i].Origin.Pos).
					Fix("keep one of the two"))
			}
		}
		for _, service := range s.Services {
			if !service.Enabled && slices.ContainsFunc(generated.Services, func(own machine.Service) bool { return own.Name == service.Name }) {
				b.diags.Add(problem.Collision.At(service.Origin.Pos, "this turns off %s, which kindling enables", service.Name).
					Fix("remove enabled: false or mask: true"))
			}
		}
		b.guardUnit(s)
		b.Snippets = append(b.Snippets, s)
	}
}

// guardUnit refuses a snippet that would take away what etcd's unit stands on.
func (b *builder) guardUnit(s *machine.Snippet) {
	if !b.node.Member {
		return
	}
	if e := s.Find(machine.UnitPath(target.EtcdUnit, "")); e != nil && b.node.Runtime == target.Wrapper {
		b.diags.Add(problem.Collision.At(e.Origin.Pos, "this replaces Flatcar's %s, which kindling's drop-in builds on", target.EtcdUnit).
			Fix("add a drop-in instead, or set etcd.runtime to docker"))
	}
	for _, setting := range s.Unit(target.EtcdUnit).Settings {
		if setting.Key == "ExecStartPre" && setting.Value == "" {
			b.diags.Add(problem.Collision.At(setting.File.Origin.Pos, "an empty ExecStartPre= would drop the update of the trust store").Fix("remove that line"))
		}
	}
}

// collide reports whether two entries claim one path, or one needs a directory
// where the other puts something else. Directories may be named twice.
func collide(a, b machine.Entry) bool {
	return a.Kind != machine.Dir && machine.Within(b.Path, a.Path) || b.Kind != machine.Dir && machine.Within(a.Path, b.Path)
}
