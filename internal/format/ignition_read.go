package format

import (
	"bytes"
	"compress/gzip"
	"path"
	"slices"
	"strings"

	"github.com/coreos/ignition/v2/config/v3_6/types"
	"github.com/vincent-petithory/dataurl"

	"github.com/kindling-tls/kindling/internal/machine"
	"github.com/kindling-tls/kindling/internal/source"
)

// fromIgnition reads a valid config. origin finds where it names a path or a unit.
func fromIgnition(c types.Config, origin func(names ...string) machine.Origin) machine.Machine {
	m := machine.Machine{Open: len(c.Ignition.Config.Merge) > 0}
	entry := func(kind machine.Kind, n types.Node, mode int) machine.Entry {
		return machine.Entry{
			Kind: kind, Path: path.Clean(n.Path), Mode: mode, Origin: origin(n.Path),
			Owner: machine.Owner{UID: id(n.User.ID, value(n.User.Name, "")), GID: id(n.Group.ID, value(n.Group.Name, ""))},
		}
	}
	for _, d := range c.Storage.Directories {
		m.Add(entry(machine.Dir, d.Node, value(d.Mode, 0o755)))
	}
	for _, f := range c.Storage.Files {
		e := entry(machine.File, f.Node, value(f.Mode, 0o644))
		e.Opaque = f.Contents.Source == nil && len(f.Append) > 0
		for _, r := range append([]types.Resource{f.Contents}, f.Append...) {
			data, known := contents(r)
			e.Contents, e.Opaque = e.Contents+string(data), e.Opaque || !known
		}
		m.Add(e)
	}
	for _, l := range c.Storage.Links {
		e := entry(machine.Link, l.Node, 0o777)
		e.Contents = value(l.Target, "")
		m.Add(e)
	}
	for _, u := range c.Systemd.Units {
		if u.Contents != nil {
			m.Add(machine.Entry{Path: machine.UnitPath(u.Name, ""), Mode: 0o644, Contents: *u.Contents, Origin: origin(u.Name)})
		}
		for _, d := range u.Dropins {
			m.Add(machine.Entry{Path: machine.UnitPath(u.Name, d.Name), Mode: 0o644, Contents: value(d.Contents, ""), Origin: origin(u.Name, d.Name)})
		}
		if masked := value(u.Mask, false); masked || u.Enabled != nil {
			m.Services = append(m.Services, machine.Service{Name: u.Name, Enabled: !masked && *u.Enabled, Origin: origin(u.Name)})
		}
	}
	return m
}

func value[T any](p *T, fallback T) T {
	if p == nil {
		return fallback
	}
	return *p
}

func id(number *int, name string) int {
	if name != "" && name != "root" {
		return machine.Unknown
	}
	return value(number, 0)
}

// contents returns a resource's data, if the config itself holds it.
func contents(r types.Resource) (data []byte, known bool) {
	if r.Source == nil {
		return nil, true
	}
	url, err := dataurl.DecodeString(*r.Source)
	if err != nil {
		return nil, false
	}
	if value(r.Compression, "") == "gzip" {
		data, err = Gunzip(url.Data)
		return data, err == nil
	}
	return url.Data, true
}

// Gunzip decompresses at most [source.MaxSize] bytes.
func Gunzip(data []byte) ([]byte, error) {
	r, err := gzip.NewReader(bytes.NewReader(data))
	if err != nil {
		return nil, err
	}
	return source.Read(r)
}

// fetches reports whether Ignition needs the network to apply the config.
func fetches(c types.Config) bool {
	resources := append([]types.Resource{c.Ignition.Config.Replace}, c.Ignition.Config.Merge...)
	for _, f := range c.Storage.Files {
		resources = append(append(resources, f.Contents), f.Append...)
	}
	return slices.ContainsFunc(resources, func(r types.Resource) bool { return !strings.HasPrefix(value(r.Source, "data:"), "data:") })
}
