package schema

import (
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/kindling-tls/kindling/internal/problem"
	"github.com/kindling-tls/kindling/internal/source"
)

var update = flag.Bool("update", false, "rewrite docs/spec.md")

const generatedBelow = "<!-- make generate writes the rest from schema/schema.json -->\n"

func TestReferenceIsCurrent(t *testing.T) {
	t.Parallel()
	const path = "../docs/spec.md"
	old, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	preface, _, _ := strings.Cut(string(old), generatedBelow)
	want := preface + generatedBelow + reference()
	if *update {
		old, err = []byte(want), os.WriteFile(path, []byte(want), 0o644)
	}
	if err != nil || string(old) != want {
		t.Errorf("%s is stale; run make generate (%v)", path, err)
	}
}

// reference has a table for the top level and for each block, in the schema's order.
func reference() string {
	tree, _ := source.New("schema", document).YAML()
	var order []string
	for n := range source.Walk(tree) {
		for key := range source.Pairs(source.Get(n, "properties")) {
			order = append(order, key.Value+"\x00"+source.Text(n, "properties", key.Value, "description"))
		}
	}
	var tables []string
	var table func(title string, r *rule)
	table = func(title string, r *rule) {
		if r.Properties == nil || slices.ContainsFunc(tables, func(t string) bool { return strings.HasPrefix(t, "\n## "+title+"\n") }) {
			return
		}
		at, keys := len(tables), r.keys()
		tables = append(tables, "\n## "+title+"\n\n| Key | Value | Meaning |\n|---|---|---|\n")
		rank := func(key string) int { return slices.Index(order, key+"\x00"+r.Properties[key].Description) }
		slices.SortFunc(keys, func(a, b string) int { return rank(a) - rank(b) })
		for _, key := range keys {
			child := r.Properties[key]
			tables[at] += fmt.Sprintf("| `%s` | %s | %s |\n", key, describe(child, slices.Contains(r.Required, key)), child.Description)
			name := "`" + strings.TrimPrefix(strings.Trim(title, "`")+"."+key, "Top level.") + "`"
			if child.Items != nil {
				child = child.Items
			}
			if child.Ref == "#/$defs/pair" {
				name = "A pair"
			}
			table(name, child)
		}
	}
	table("Top level", rootRule())
	return strings.Join(tables, "")
}

func describe(r *rule, required bool) string {
	var words []string
	for _, choice := range r.Enum {
		words = append(words, "`"+choice.text()+"`")
	}
	for _, t := range r.Type {
		switch {
		case r.Ref == "#/$defs/pair":
			words = append(words, "[a pair](#a-pair)")
		case t == "array" && r.Items != nil && len(r.Items.Enum) > 0:
			words = append(words, "a list of "+describe(r.Items, false))
		case r.Enum == nil:
			words = append(words, typeNames[t])
		}
	}
	switch text := problem.Or(words); {
	case required:
		return text + "; required"
	case r.Default != "":
		return text + "; default `" + r.Default.text() + "`"
	default:
		return text
	}
}
