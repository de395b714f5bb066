package schema

import (
	"path/filepath"

	"github.com/kindling-tls/kindling/internal/format"
	"github.com/kindling-tls/kindling/internal/machine"
	"github.com/kindling-tls/kindling/internal/problem"
	"github.com/kindling-tls/kindling/internal/source"
	"github.com/kindling-tls/kindling/internal/spec"
)

// snippetKey is the value that names a snippet, and the node if that matters.
type snippetKey struct{ path, node string }

type snippet = machine.Snippet

// userConfigs gives each node the snippets that its system can read. In a
// cluster of mixed systems, the spec's own lists each reach some of the nodes.
func (l *loader) userConfigs(root value, nodes []node) {
	for key, forIgnition := range map[string]bool{"butane": true, "cloud_config": false} {
		shared, used := root.get(key), false
		for _, n := range nodes {
			own := n.get(key)
			switch {
			case n.OS == nil:
				used = true
			case n.OS.UsesIgnition() == forIgnition:
				used = true
				for _, item := range append(shared.items(), own.items()...) {
					if s := l.snippet(item, n); s != nil {
						n.Snippets = append(n.Snippets, s)
					}
				}
			case len(own.items()) > 0:
				own.refuseSnippets(n.Name + " runs " + n.OS.Name + ", which cannot read")
			}
		}
		if len(shared.items()) > 0 && !used && root.get("nodes").whole() {
			shared.refuseSnippets("no node runs a system that can read")
		}
	}
}

func (v value) refuseSnippets(cause string) {
	v.report(problem.CannotCarry.At(v.keyPos(), "%s %s files", cause, v.key.Value).Fix("use butane on flatcar and fcos, and cloud_config on linux"))
}

// snippet reads a file for a node, once for all nodes if it does not name them.
func (l *loader) snippet(v value, n node) *snippet {
	key := snippetKey{path: v.path}
	if s, known := l.snippets[key]; known {
		return s
	}
	data, path, ok := v.readFile(spec.Fill(v.text(), map[string]string{"{node}": n.Name}))
	file := source.New(path, data)
	if spec.Uses(v.text(), "{node}") || spec.Uses(file.Text, "{node}") || spec.Uses(file.Text, "{address}") {
		key.node = n.Name
	}
	l.snippets[key] = nil
	if !ok {
		return nil
	}

	tokens := l.tokens(n.Node)
	if n.Address.IsPlaceholder() || n.Address == "" && !n.get("address").broken() {
		delete(tokens, "{address}")
	}
	tree, diags := fillSnippet(file, tokens, n.Name)
	l.diags.Add(diags...)
	if tree == nil {
		return nil
	}
	if n.OS.UsesIgnition() {
		l.snippets[key], diags = format.ReadButane(file, tree, filepath.Dir(path), l.cluster.IgnitionVersion)
	} else {
		l.snippets[key], diags = format.ReadCloudConfig(file, tree)
	}
	l.diags.Add(diags...)
	return l.snippets[key]
}
