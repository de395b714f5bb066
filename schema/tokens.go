package schema

import (
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/kindling-tls/kindling/diag"
	"github.com/kindling-tls/kindling/internal/problem"
	"github.com/kindling-tls/kindling/internal/source"
	"github.com/kindling-tls/kindling/internal/spec"
)

// disguises hide a token's braces from the YAML parser, behind characters for
// private use. Each is as long as its token, so columns still hold.
var disguises = map[string]string{
	"{node}":    "\ue000node\ue001",
	"{address}": "\ue000address\ue001",
	"{cluster}": "\ue000cluster\ue001",
}

// fillSnippet parses a snippet and fills in its tokens. It does so after the
// parse, so that a node named "no" or 01 stays text wherever it lands.
func fillSnippet(file *source.File, tokens map[string]string, node string) (*yaml.Node, diag.List) {
	tree, diags := file.WithText(spec.Fill(file.Text, disguises)).YAML()
	if diags.Has(diag.Error) {
		return nil, diags
	}
	for n := range source.Walk(tree) {
		for token, disguise := range disguises {
			if !strings.Contains(n.Value, disguise) {
				continue
			}
			text, known := tokens[token]
			if !known {
				return nil, diag.List{problem.Placeholder.At(file.Pos(n), "%s has no address that is known before boot, to put in place of %s", node, token).
					Fix("give it a fixed address, or list this file only under nodes that have one")}
			}
			n.Value = strings.ReplaceAll(n.Value, disguise, text)
			if n.Style&(yaml.LiteralStyle|yaml.FoldedStyle) == 0 {
				n.Style = yaml.DoubleQuotedStyle
			}
		}
	}
	return tree, diags
}
