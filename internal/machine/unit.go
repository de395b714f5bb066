package machine

import (
	"maps"
	"path"
	"slices"
	"strings"
)

// UnitDir holds the units and drop-ins that a boot config adds.
const UnitDir = "/etc/systemd/system"

// UnitPath returns where a unit's file goes, or one of its drop-ins if named.
func UnitPath(unit, dropin string) string {
	if dropin == "" {
		return UnitDir + "/" + unit
	}
	return UnitDir + "/" + unit + ".d/" + dropin
}

// UnitOf is the reverse of [UnitPath]. The unit is "" for any other path.
func UnitOf(file string) (unit, dropin string) {
	if !strings.HasPrefix(file, UnitDir) {
		return "", ""
	}
	dir, name := path.Split(file)
	if dir == UnitDir+"/" {
		return name, ""
	}
	if unit, ok := strings.CutSuffix(path.Base(dir), ".d"); ok && file == UnitPath(unit, name) && path.Ext(name) == ".conf" {
		return unit, name
	}
	return "", ""
}

// unitDirs are where systemd looks. Of two files with one name, the first counts.
var unitDirs = []string{UnitDir, "/run/systemd/system", "/usr/local/lib/systemd/system", "/usr/lib/systemd/system", "/lib/systemd/system"}

// UnitAt is [UnitOf] for any directory that systemd reads. The lower rank wins.
func UnitAt(file string) (unit, dropin string, rank int) {
	for rank, dir := range unitDirs {
		if rest, found := strings.CutPrefix(file, dir); found {
			if rank > 0 {
				file = UnitDir + rest
			}
			unit, dropin = UnitOf(file)
			return unit, dropin, rank
		}
	}
	return "", "", 0
}

// A Setting is one assignment in a unit.
type Setting struct {
	Section, Key, Value string
	File                *Entry
}

// Origin returns where a flag or variable in the setting came from.
func (s Setting) Origin(mark string) Origin {
	if origin, ok := s.File.Marks[mark]; ok {
		return origin
	}
	return s.File.Origin
}

// A Unit is the settings of a unit's file and drop-ins, in the order in which
// systemd applies them.
type Unit struct {
	Settings []Setting
	// Own means that the machine has the unit's main file, so that no vendor's applies.
	Own   bool
	Files []*Entry
}

// Unit reads a unit as far as the machine has its files.
func (m *Machine) Unit(name string) Unit {
	files, ranks := map[string]*Entry{}, map[string]int{}
	for i, e := range m.Entries {
		if unit, dropin, rank := UnitAt(e.Path); unit == name && e.Kind == File && m.Find(e.Path) == &m.Entries[i] && (files[dropin] == nil || rank < ranks[dropin]) {
			files[dropin], ranks[dropin] = &m.Entries[i], rank
		}
	}
	u := Unit{Own: files[""] != nil}
	for _, dropin := range slices.Sorted(maps.Keys(files)) { // the main file's "" sorts first
		u.Files, u.Settings = append(u.Files, files[dropin]), append(u.Settings, ParseUnit(files[dropin])...)
	}
	return u
}

// List returns the assignments of a [Service] key that are in force: an empty
// one drops all before it.
func (u Unit) List(key string) []Setting {
	var list []Setting
	for _, s := range u.Settings {
		switch {
		case s.Section != "Service" || s.Key != key:
		case s.Value == "":
			list = nil
		default:
			list = append(list, s)
		}
	}
	return list
}

// Masks reports whether the machine keeps a unit from ever starting.
func (m *Machine) Masks(unit string) (Origin, bool) {
	if link := m.Find(UnitPath(unit, "")); link != nil && link.Kind == Link && link.Contents == "/dev/null" {
		return link.Origin, true
	}
	for _, s := range m.Services {
		if s.Name == unit && s.Masked {
			return s.Origin, true
		}
	}
	return Origin{}, false
}

// Resets reports whether the unit drops what a vendor's file gave a [Service] key.
func (u Unit) Resets(key string) bool {
	return u.Own || slices.ContainsFunc(u.Settings, func(s Setting) bool {
		return s.Section == "Service" && s.Key == key && s.Value == ""
	})
}

// ParseUnit reads a file in the syntax of units.
func ParseUnit(file *Entry) []Setting {
	var settings []Setting
	var section, pending string
	for line := range strings.SplitSeq(file.Contents+"\n", "\n") {
		line = strings.TrimRight(line, "\r")
		if trimmed := strings.TrimSpace(line); trimmed != "" && (trimmed[0] == '#' || trimmed[0] == ';') {
			continue
		}
		if backslashes := len(line) - len(strings.TrimRight(line, `\`)); backslashes%2 == 1 {
			pending += line[:len(line)-1] + " "
			continue
		}
		line, pending = strings.TrimSpace(pending+line), ""
		if strings.HasPrefix(line, "[") {
			section = strings.Trim(line, "[]")
		} else if key, value, ok := strings.Cut(line, "="); ok {
			settings = append(settings, Setting{section, strings.TrimSpace(key), strings.TrimSpace(value), file})
		}
	}
	return settings
}
