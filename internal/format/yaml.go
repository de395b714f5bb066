package format

import (
	"bytes"
	"regexp"
	"strings"
	"unicode"

	"go.yaml.in/yaml/v3"

	"github.com/kindling-tls/kindling/internal/source"
)

var (
	plainText = regexp.MustCompile(`^[a-zA-Z/]([\w./=@+-]|[ :][\w./=@+-])*$`)
	// cloud-init reads YAML 1.1, where these words are not text.
	yaml11Word = regexp.MustCompile(`^(?i:y|n|yes|no|on|off|true|false|null)$`)
)

// str makes a scalar that every YAML parser reads as this text.
func str(text string) *yaml.Node {
	n := &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: text, Style: yaml.SingleQuotedStyle}
	switch {
	case strings.Contains(text, "\n"):
		n.Style = yaml.LiteralStyle
	case plainText.MatchString(text) && !yaml11Word.MatchString(text):
		n.Style = 0
	}
	return n
}

func strs(texts ...string) *yaml.Node {
	list := &yaml.Node{Kind: yaml.SequenceNode}
	for _, text := range texts {
		list.Content = append(list.Content, str(text))
	}
	return list
}

// mapping makes a mapping of keys and values in turn.
func mapping(content ...*yaml.Node) *yaml.Node {
	return &yaml.Node{Kind: yaml.MappingNode, Content: content}
}

// encodeYAML writes a tree in block style.
func encodeYAML(root *yaml.Node) []byte {
	for n := range source.Walk(root) {
		n.Style &^= yaml.FlowStyle
		// The encoder does not always write back what it was given when it folds
		// text, or when a block starts with white space or has unusual line breaks.
		if n.Style&(yaml.FoldedStyle|yaml.LiteralStyle) != 0 || strings.Contains(n.Value, "\n") {
			n.Style = n.Style&yaml.TaggedStyle | yaml.LiteralStyle
		}
		if n.Style&yaml.LiteralStyle != 0 && strings.IndexFunc(n.Value, unicode.IsSpace) == 0 || strings.ContainsAny(n.Value, "\u0085\u2028\u2029") {
			n.Style = n.Style&yaml.TaggedStyle | yaml.DoubleQuotedStyle
		}
	}
	var out bytes.Buffer
	encoder := yaml.NewEncoder(&out)
	encoder.SetIndent(2)
	if err := encoder.Encode(root); err != nil {
		panic(err) // a tree of valid UTF-8 always encodes
	}
	return out.Bytes()
}

// decodeYAML parses text that this package wrote.
func decodeYAML(data []byte) *yaml.Node {
	var doc yaml.Node
	if err := yaml.Unmarshal(data, &doc); err != nil {
		panic(err)
	}
	return doc.Content[0]
}
