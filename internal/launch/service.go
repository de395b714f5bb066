package launch

import (
	"regexp"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/shell"

	"github.com/kindling-tls/kindling/internal/machine"
	"github.com/kindling-tls/kindling/internal/target"
)

// A service is what systemd makes of a unit's files.
type service struct {
	start   machine.Setting
	env     map[string]Value
	envOpen bool
	user    machine.Owner
	origin  machine.Origin
}

func readService(m *machine.Machine, os *target.OS, name string) service {
	u := m.Unit(name)
	s := service{env: map[string]Value{}}
	for _, enabled := range m.Services {
		if enabled.Name == name {
			s.origin = enabled.Origin
		}
	}
	if len(u.Settings) > 0 {
		s.origin = u.Settings[0].File.Origin
	}
	if os == target.Flatcar && name == target.EtcdUnit {
		s.vendorUnit(u)
	}
	if starts := u.List("ExecStart"); len(starts) > 0 {
		s.start = starts[len(starts)-1]
		s.origin = s.start.File.Origin
	}

	for _, setting := range u.List("Environment") {
		for _, word := range machine.Words(specifiers(setting.Value)) {
			if name, text, ok := strings.Cut(word, "="); ok {
				s.env[name] = Value{text, setting.Origin(name)}
			}
		}
	}
	for _, setting := range u.List("EnvironmentFile") {
		s.envOpen = !readEnvFile(m, strings.TrimPrefix(setting.Value, "-"), s.env) || s.envOpen
	}
	for _, setting := range u.List("UnsetEnvironment") {
		for _, name := range machine.Words(setting.Value) {
			delete(s.env, name)
		}
	}
	s.user = account(m, os, last(u.List("User")), last(u.List("Group")))
	return s
}

// vendorUnit applies what Flatcar's own etcd-member.service sets, as far as the
// machine's files leave it standing.
func (s *service) vendorUnit(u machine.Unit) {
	if !u.Resets("Environment") {
		for name, text := range target.WrapperDefaults {
			s.env[name] = Value{specifiers(text), machine.Origin{Pos: s.origin.Pos, Name: Vendor}}
		}
	}
	if !u.Resets("ExecStart") {
		s.start = machine.Setting{Value: target.WrapperPath + " $ETCD_OPTS", File: &machine.Entry{Origin: s.origin}}
	}
}

// Vendor is the name of the origin of what Flatcar's own unit sets.
const Vendor = "Flatcar's own unit"

func last(settings []machine.Setting) string {
	if len(settings) == 0 {
		return ""
	}
	return settings[len(settings)-1].Value
}

var specifier = regexp.MustCompile(`%.`)

// specifiers marks systemd's %H and its kin as unknown, and leaves %% to [machine.Words].
func specifiers(text string) string {
	return specifier.ReplaceAllStringFunc(text, func(s string) string {
		if s == "%%" {
			return s
		}
		return Unknown(s)
	})
}

// command returns the arguments of ExecStart, with variables expanded.
func (s service) command() (argv []Value) {
	for _, word := range machine.Words(specifiers(strings.TrimLeft(s.start.Value, "-+!:"))) {
		flag, _, _ := strings.Cut(strings.TrimLeft(word, "-"), "=")
		origin := s.start.Origin(flag)
		for _, text := range machine.Expand(word, func(name string) string {
			v, set := s.env[name]
			switch {
			case set && word == "$"+name:
				origin = v.Origin
			case !set && s.envOpen && (word != "$"+name || name != "ETCD_OPTS"):
				return Unknown(name)
			}
			return v.Text
		}) {
			argv = append(argv, Value{text, origin})
		}
	}
	return argv
}

// inShell reads a script that is one plain command; nothing for any other.
func (s service) inShell(script Value) (argv []Value) {
	words, err := shell.Fields(script.Text, func(name string) string {
		if v, set := s.env[name]; set || name == "IFS" {
			return v.Text
		}
		return Unknown(name)
	})
	for _, word := range words {
		if mark, _, _ := strings.Cut(strings.TrimLeft(word, "-"), "="); err == nil {
			argv = append(argv, Value{word, s.start.Origin(mark)})
		}
	}
	return argv
}

// readEnvFile adds a file's variables, and reports whether the config holds the file.
func readEnvFile(m *machine.Machine, path string, env map[string]Value) bool {
	file, _ := m.Resolve(path)
	if file == nil || file.Opaque {
		return false
	}
	for line := range strings.Lines(strings.ReplaceAll(file.Contents, "\\\n", "")) {
		name, text, ok := strings.Cut(strings.TrimPrefix(strings.TrimSpace(line), "export "), "=")
		if name, text = strings.TrimSpace(name), strings.TrimSpace(text); !ok || strings.ContainsAny(name, "#; ") {
			continue
		}
		if len(text) > 1 && (text[0] == '"' || text[0] == '\'') && text[0] == text[len(text)-1] {
			text = text[1 : len(text)-1]
		}
		env[name] = Value{text, machine.Setting{File: file}.Origin(name)}
	}
	return true
}

// account resolves a user and group, which may be names, numbers or empty.
func account(m *machine.Machine, os *target.OS, user, group string) machine.Owner {
	owner := os.Account(user)
	for _, a := range m.Accounts {
		if a.Name == user {
			owner = [2]int{a.ID, a.ID}
		}
	}
	if uid, err := strconv.Atoi(user); err == nil {
		owner[0] = uid
	}
	if gid, err := strconv.Atoi(group); err == nil {
		owner[1] = gid
	} else if group != "" && group != user {
		owner[1] = account(m, os, group, "").GID
	}
	return machine.Owner{UID: owner[0], GID: owner[1]}
}
