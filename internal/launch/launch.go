// Package launch works out what a machine will really run: the etcd process that
// comes of a vendor's unit, the drop-ins, the variables and a container's mounts.
package launch

import (
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/kindling-tls/kindling/internal/machine"
	"github.com/kindling-tls/kindling/internal/target"
)

// A Value is text, and the place in the input that it came from.
type Value struct {
	Text   string
	Origin machine.Origin
}

// Unknown reports whether a part of the text is only known at boot.
func (v Value) Unknown() bool { return strings.Contains(v.Text, unknownOpen) }

// What is only known at boot stands between these.
const unknownOpen, unknownClose = "‹", "›"

// Unknown returns what stands for a variable whose value is only known at boot.
func Unknown(name string) string { return unknownOpen + name + unknownClose }

// A Process is a program as the kernel will start it.
type Process struct {
	Unit    string
	Runtime target.Runtime
	// Image is "" for a process on the host.
	Image string
	Args  []Value
	Env   map[string]Value
	// EnvOpen means that variables also come from a file that is not in the config.
	EnvOpen bool
	User    machine.Owner
	Mounts  []Mount
	// OwnNetwork means that a container is not on the host's network.
	OwnNetwork bool
	Origin     machine.Origin

	machine *machine.Machine
	os      *target.OS
}

// A Mount shows a host's path at another inside a container.
type Mount struct {
	Host, Inside string
	Origin       machine.Origin
}

// Etcds returns the etcd processes that the machine's units start.
func Etcds(m *machine.Machine, os *target.OS) []*Etcd {
	var found []*Etcd
	for _, name := range units(m) {
		if p := start(m, os, name); p != nil {
			found = append(found, newEtcd(p))
		}
	}
	for i, e := range m.Entries {
		if path.Dir(e.Path) == quadletDir && path.Ext(e.Path) == ".container" {
			if p := quadlet(m, os, &m.Entries[i]); p != nil {
				found = append(found, newEtcd(p))
			}
		}
	}
	return found
}

// units lists the services that the machine has a file for, or enables, and does not turn off.
func units(m *machine.Machine) []string {
	wanted := map[string]bool{}
	for _, e := range m.Entries {
		if unit, _ := machine.UnitOf(e.Path); path.Ext(unit) == ".service" {
			wanted[unit] = true
		}
	}
	for _, s := range m.Services {
		wanted[s.Name] = s.Enabled
	}
	maps.DeleteFunc(wanted, func(unit string, on bool) bool {
		_, masked := m.Masks(unit)
		return !on || masked
	})
	return slices.Sorted(maps.Keys(wanted))
}

// start follows a unit's command down to etcd; nil if it leads elsewhere.
func start(m *machine.Machine, os *target.OS, name string) *Process {
	s := readService(m, os, name)
	p := &Process{Unit: name, Runtime: target.Host, Env: s.env, EnvOpen: s.envOpen, User: s.user, Origin: s.origin, machine: m, os: os}
	argv := s.command()
	if len(argv) == 3 && strings.HasSuffix(argv[0].Text, "sh") && argv[1].Text == "-c" {
		argv = s.inShell(argv[2])
	}
	if len(argv) > 1 && slices.Contains([]string{"env", "exec"}, path.Base(argv[0].Text)) {
		argv = argv[1:]
	}
	if len(argv) == 0 {
		return nil
	}
	switch program := path.Base(argv[0].Text); program {
	case "etcd":
		p.Args = argv[1:]
	case "etcd-wrapper":
		p.wrap(argv[1:])
	case "docker", "podman":
		p.Runtime = target.Runtime(program)
		if !p.contain(argv[1:]) {
			return nil
		}
	default:
		return nil
	}
	return p
}
