package format

import (
	"encoding/base64"
	"path"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/kindling-tls/kindling/diag"
	"github.com/kindling-tls/kindling/internal/machine"
	"github.com/kindling-tls/kindling/internal/problem"
	"github.com/kindling-tls/kindling/internal/source"
)

// ReadCloudConfig reads a parsed cloud-config.
func ReadCloudConfig(file *source.File, tree *yaml.Node) (*machine.Snippet, diag.List) {
	var diags diag.List
	switch {
	case strings.HasPrefix(file.Text, "## template:"):
		return nil, diag.List{problem.CannotCarry.At(file.At(1, 1), "a Jinja template cannot be merged, because it is only YAML once it has been rendered").
			Fix("remove this line, and use {node}, {address} and {cluster}")}
	case tree.Kind != yaml.MappingNode:
		return nil, diag.List{problem.Rejected.At(file.Pos(tree), "%s is not a cloud-config", file.Name).
			Fix("write a mapping of cloud-init's keys; a script goes under runcmd")}
	}
	for _, key := range []string{"bootcmd", "runcmd", "write_files", "ssh_authorized_keys"} {
		if n := source.Get(tree, key); n != nil && n.Kind != yaml.SequenceNode && n.ShortTag() != "!!null" {
			diags.Add(problem.Rejected.At(file.Pos(n), "%s must be a list", key).Fix("start each item with a dash"))
		}
	}

	s := &machine.Snippet{Raw: encodeYAML(tree), Origin: machine.Origin{Pos: file.Pos(tree), Name: file.Name}}
	for _, item := range source.Items(tree, "write_files") {
		if source.Text(item, "path") == "" {
			diags.Add(problem.Rejected.At(file.Pos(item), "this item of write_files has no path").Fix("add one"))
			continue
		}
		e := writtenFile(item)
		e.Origin = machine.Origin{Pos: file.Pos(source.Get(item, "path")), Name: file.Name}
		s.Add(e)
	}
	for _, command := range append(source.Items(tree, "bootcmd"), source.Items(tree, "runcmd")...) {
		words := []string{command.Value}
		for _, word := range source.Items(command) {
			words = append(words, word.Value)
		}
		s.Commands = append(s.Commands, strings.TrimSpace(strings.Join(words, " ")))
	}
	if diags.Has(diag.Error) {
		return nil, diags
	}
	return s, diags
}

// writtenFile reads one item of write_files as cloud-init does.
func writtenFile(item *yaml.Node) machine.Entry {
	user, group, _ := strings.Cut(source.Text(item, "owner"), ":")
	e := machine.Entry{
		Path: path.Join("/", source.Text(item, "path")), Mode: 0o644,
		Owner:  machine.Owner{UID: id(nil, user), GID: id(nil, group)},
		Opaque: source.Get(item, "source") != nil || strings.EqualFold(source.Text(item, "append"), "true"),
	}
	if permissions := source.Get(item, "permissions"); permissions != nil {
		base := 8
		if permissions.ShortTag() == "!!int" {
			base = 0 // a bare 644 is decimal
		}
		if mode, err := strconv.ParseUint(permissions.Value, base, 12); err == nil {
			e.Mode = int(mode)
		}
	}

	data, encoding := []byte(source.Text(item, "content")), source.Text(item, "encoding")
	var err error
	if content := source.Get(item, "content"); strings.Contains(encoding, "64") || content != nil && content.Tag == "!!binary" {
		data, err = base64.StdEncoding.DecodeString(strings.Join(strings.Fields(string(data)), ""))
	}
	if err == nil && strings.HasPrefix(encoding, "gz") {
		data, err = Gunzip(data)
	}
	e.Contents, e.Opaque = string(data), e.Opaque || err != nil
	return e
}
