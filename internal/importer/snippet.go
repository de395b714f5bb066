package importer

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/kindling-tls/kindling/diag"
	"github.com/kindling-tls/kindling/internal/machine"
	"github.com/kindling-tls/kindling/internal/problem"
	"github.com/kindling-tls/kindling/internal/source"
	"github.com/kindling-tls/kindling/internal/target"
)

// snippet puts what is left of the config into the spec, as Butane.
func (im *importer) snippet(file *source.File, tree *yaml.Node) {
	if files := source.Get(tree, "storage", "files"); files != nil {
		files.Content = slices.DeleteFunc(files.Content, func(f *yaml.Node) bool { return im.taken[path.Clean(source.Text(f, "path"))] })
		for _, f := range files.Content {
			if e := im.machine.Find(source.Text(f, "path")); e != nil && source.Text(f, "contents", "local") != "" && machine.Fits(strings.ReplaceAll(e.Contents, "\n", "")) {
				source.Set(f, "contents", source.Mapping(source.Strs("inline", e.Contents).Content...))
			}
		}
	}
	if units := source.Get(tree, "systemd", "units"); units != nil && im.etcd != nil {
		units.Content = slices.DeleteFunc(units.Content, func(u *yaml.Node) bool { return source.Text(u, "name") == target.EtcdUnit && !im.trimUnit(file, u) })
	}
	if prune(tree); len(tree.Content) <= 4 { // its variant and version
		return
	}
	im.stranded(string(source.EncodeYAML(tree)))
	holder := im.root
	if len(im.nodes) > 1 { // it was this machine's config, and may have its name or address in it
		holder = im.own
	}
	source.Set(holder, "butane", source.Strs(string(source.EncodeYAML(tree))))
}

// trimUnit drops from etcd's unit what the spec now says, and reports whether anything is left.
func (im *importer) trimUnit(file *source.File, unit *yaml.Node) bool {
	if contents := source.Get(unit, "contents"); contents != nil {
		im.diags.Add(problem.LeftOut.At(file.Pos(contents), "of this unit, only etcd's own settings are carried over").Fix("put anything else into a drop-in"))
	}
	var kept []*yaml.Node
	for _, dropin := range source.Items(unit, "dropins") {
		var text, section string
		for _, s := range machine.ParseUnit(&machine.Entry{Contents: source.Text(dropin, "contents")}) {
			if s.Key == "Environment" && s.Value != "" {
				if s.Value = im.otherVariables(file.Pos(source.Get(dropin, "contents")), s.Value); s.Value == "" {
					continue
				}
			}
			if s.Key == "ExecStart" {
				continue
			}
			if s.Section != section {
				section, text = s.Section, text+"["+s.Section+"]\n"
			}
			text += s.Key + "=" + s.Value + "\n"
		}
		if set(dropin, "contents", text); text != "" {
			kept = append(kept, dropin)
		}
	}
	unit.Content = source.Strs("name", target.EtcdUnit).Content
	source.Append(unit, []string{"dropins"}, kept...)
	return len(kept) > 0
}

// assignment is one word of an Environment= line, with its quotes and specifiers as written.
var assignment = regexp.MustCompile(`(?:"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|\\.|\S)+`)

// otherVariables returns an Environment= line without etcd's variables, and rkt's.
func (im *importer) otherVariables(at diag.Pos, line string) string {
	return strings.Join(slices.DeleteFunc(assignment.FindAllString(line, -1), func(word string) bool {
		name, _, _ := strings.Cut(strings.TrimLeft(word, `"'`), "=")
		if strings.HasPrefix(name, "RKT_") {
			im.diags.Add(problem.LeftOut.At(at, "%s is left out, because Flatcar runs etcd with docker and ignores it", name).
				Fix("kindling mounts the certificates and the data; do without any other mount"))
		}
		return strings.HasPrefix(name, "RKT_") || strings.HasPrefix(name, "ETCD_")
	}), " ")
}

// stranded lists the files that moved into the spec, and that the rest still names.
func (im *importer) stranded(rest string) {
	for _, e := range im.machine.Entries {
		if im.taken[e.Path] && strings.Contains(rest, e.Path) {
			im.diags.Add(problem.LeftOut.At(e.Origin.Pos, "%s moves into etcd.tls, and the rest of the config still names it by this path", e.Path).
				Fix("use the path that kindling inspect shows for the rendered config"))
		}
	}
}

// prune removes empty lists and mappings.
func prune(n *yaml.Node) {
	for key, v := range source.Pairs(n) {
		if prune(v); v.Kind != yaml.ScalarNode && len(v.Content) == 0 {
			source.Remove(n, key.Value)
		}
	}
}
