package kit

import (
	"encoding/base64"
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/coreos/ignition/v2/config/v3_6/types"
	"go.yaml.in/yaml/v3"
)

// A Stack works out a template's user data as CloudFormation would, with none of
// kindling's own code.
type Stack struct {
	// Parameters that are absent come out as <Name>, and other unknowns as <?>.
	Parameters map[string]string
	// Conditions that are absent are false.
	Conditions map[string]bool
}

// UserData returns what each resource would boot from, by logical ID.
func (s Stack) UserData(t testing.TB, template []byte) map[string]string {
	t.Helper()
	if json.Valid(template) { // to be rid of the escapes that the YAML parser lacks
		var tree any
		Must(t, json.Unmarshal(template, &tree))
		var err error
		template, err = json.Marshal(tree)
		Must(t, err)
	}
	var parsed struct {
		Resources map[string]yaml.Node `yaml:"Resources"`
	}
	Must(t, yaml.Unmarshal(template, &parsed))
	found := map[string]string{}
	var search func(id string, n *yaml.Node)
	search = func(id string, n *yaml.Node) {
		for i, child := range n.Content {
			if search(id, child); n.Kind == yaml.MappingNode && i%2 == 0 && child.Value == "UserData" {
				text := s.text(n.Content[i+1])
				if decoded, err := base64.StdEncoding.DecodeString(strings.Join(strings.Fields(text), "")); err == nil {
					text = string(decoded)
				}
				found[id] += text
			}
		}
	}
	for id, resource := range parsed.Resources {
		search(id, &resource)
	}
	return found
}

var variable = regexp.MustCompile(`\$\{([^}]*)\}`)

const noValue = "<AWS::NoValue>"

func (s Stack) parameter(name string) string {
	if value, ok := s.Parameters[name]; ok {
		return value
	}
	return "<" + name + ">"
}

func (s Stack) text(n *yaml.Node) string {
	if n.Kind == yaml.AliasNode {
		return s.text(n.Alias)
	}
	function, argument := n.Tag[1:], *n
	if argument.Tag = "!!str"; n.Tag == "!!map" {
		function, argument = strings.TrimPrefix(n.Content[0].Value, "Fn::"), *n.Content[1]
	}
	if argument.Kind == yaml.MappingNode && argument.Tag == "!!str" {
		argument.Tag = "!!map"
	}
	switch function {
	case "!str", "!int":
		return n.Value
	case "Ref":
		return s.parameter(argument.Value)
	case "Base64":
		return base64.StdEncoding.EncodeToString([]byte(s.text(&argument)))
	case "If":
		if s.Conditions[argument.Content[0].Value] {
			return s.text(argument.Content[1])
		}
		return s.text(argument.Content[2])
	case "Join":
		var items []string
		for _, item := range argument.Content[1].Content {
			if text := s.text(item); text != noValue {
				items = append(items, text)
			}
		}
		return strings.Join(items, argument.Content[0].Value)
	case "Sub":
		return s.sub(&argument)
	}
	return "<?>"
}

func (s Stack) sub(argument *yaml.Node) string {
	var variables map[string]yaml.Node
	if argument.Kind == yaml.SequenceNode {
		_ = argument.Content[1].Decode(&variables) // any mapping decodes to nodes
		argument = argument.Content[0]
	}
	return variable.ReplaceAllStringFunc(s.text(argument), func(match string) string {
		name := match[2 : len(match)-1]
		if literal, escaped := strings.CutPrefix(name, "!"); escaped {
			return "${" + literal + "}"
		}
		if value, ok := variables[name]; ok {
			return s.text(&value)
		}
		return s.parameter(name)
	})
}

var blocks = regexp.MustCompile(`(?s)\r?\n(?:@rem )?# kindling:begin\r?\n.*?\n(?:@rem )?# kindling:end(?: \(with this line break\)\r?\n)?`)

// WithoutBlocks returns user data less what stands between kindling's markers.
func WithoutBlocks(userData string) string { return blocks.ReplaceAllString(userData, "") }

// Corpus lists the public templates below KINDLING_CORPUS, which are not in the
// repository. It skips the test if that is not set.
func Corpus(t testing.TB) []string {
	t.Helper()
	dir := os.Getenv("KINDLING_CORPUS")
	if dir == "" {
		t.Skip("KINDLING_CORPUS is not set")
	}
	paths, _ := filepath.Glob(filepath.Join(dir, "cloudformation", "*", "*.*")) // the pattern is sound
	if len(paths) == 0 {
		t.Fatalf("%s has no templates", dir)
	}
	return paths
}

// Merged returns the config that an entry of ignition.config.merge holds.
func Merged(t testing.TB, entry types.Resource) []byte {
	t.Helper()
	return contents(t, entry)
}
