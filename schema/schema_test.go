package schema

import (
	"encoding/json"
	"fmt"
	"iter"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/kindling-tls/kindling/internal/source"
	"github.com/kindling-tls/kindling/internal/target"
)

// walk visits every rule below one, with its path.
func (r *rule) walk(path string, visit func(path string, r *rule)) {
	visit(path, r)
	for _, key := range r.keys() {
		r.Properties[key].walk(strings.TrimPrefix(path+"."+key, "."), visit)
	}
	if r.Items != nil {
		r.Items.walk(path+"[]", visit)
	}
}

func TestEveryKeyIsDescribed(t *testing.T) {
	t.Parallel()
	rootRule().walk("", func(path string, r *rule) {
		if r.Description == "" && !strings.HasSuffix(path, "[]") {
			t.Errorf("%s has no description", path)
		}
		if r.Pattern != "" && r.PatternFix == "" {
			t.Errorf("%s has a pattern, and no words for it", path)
		}
	})
}

// value.explain has words for these keywords and no others.
func TestSchemaIsClosedAndExplainable(t *testing.T) {
	t.Parallel()
	known := strings.Fields(`$schema $ref $defs title description default examples patternErrorMessage type enum pattern minimum maximum
		minLength maxLength minItems items required properties propertyNames additionalProperties`)
	var visit func(raw json.RawMessage)
	visit = func(raw json.RawMessage) {
		var keywords map[string]json.RawMessage
		if json.Unmarshal(raw, &keywords) != nil {
			return
		}
		if keywords["properties"] != nil && string(keywords["additionalProperties"]) != "false" {
			t.Errorf("an object is open: %s", keywords["description"])
		}
		for keyword, value := range keywords {
			var children map[string]json.RawMessage
			switch {
			case !slices.Contains(known, keyword):
				t.Errorf("no message explains %s", keyword)
			case keyword != "properties" && keyword != "$defs":
				visit(value)
			case json.Unmarshal(value, &children) == nil:
				for _, child := range children {
					visit(child)
				}
			}
		}
	}
	visit(JSON())
}

// The tables in package target are the one place for these; make generate copies them here.
func TestSchemaFollowsTheTables(t *testing.T) {
	t.Parallel()
	want := string(document)
	for first, names := range map[string]iter.Seq[string]{"akamai": maps.Keys(target.Platforms), `3\.3\.0`: maps.Keys(target.FCOS.Ignition)} {
		want = regexp.MustCompile(`"enum": \[[^]]*"`+first+`"[^]]*\]`).ReplaceAllLiteralString(want, `"enum": ["`+strings.Join(slices.Sorted(names), `", "`)+`"]`)
	}
	want = regexp.MustCompile(`(\[2-|from 3\.2(?:\.0)? to 3\.)\d`).ReplaceAllString(want, fmt.Sprint("${1}", target.NewestMinor))
	if *update {
		if err := os.WriteFile("schema.json", []byte(want), 0o644); err != nil {
			t.Error(err)
		}
	} else if want != string(document) {
		t.Error("schema.json is behind the tables; run make generate")
	}
}

func FuzzParse(f *testing.F) {
	whole := compile(JSON())
	f.Add("version: 1\nos: flatcar\netcd: {version: 3.6.17, options: {a: [b]}, discovery: {srv: x.y}}\nnodes: [&n {name: a, address: '::1'}, {<<: *n, join: [a]}]")
	f.Add(`{"version": 1, "os": "linux", "platform": "aws", "trust": {"env": {"A": "b"}}, "proxy": {"http": "http://a:b@c"}, "pki": {"validity": "1h"}}`)
	f.Add("version: 1\nos: fcos\netcd: {version: 3.2.0, tls: {ca: x, server: {cert: y}}}\nnodes: [{name: a, address: '{HOSTNAME}'}]\nremote: {url: 's3://x'}")
	f.Fuzz(func(t *testing.T, text string) {
		spec, diags := Parse("spec", []byte(text), t.TempDir())
		if (spec == nil) != (diags.Err() != nil) {
			t.Errorf("a spec: %v; errors: %v", spec != nil, diags.Err())
		}
		if tree, _ := source.New("spec", []byte(text)).YAML(); tree != nil {
			instance := value{l: &loader{file: source.New("", nil), broken: map[string]bool{}}, node: tree, key: tree, rule: rootRule()}.instance()
			if all, part := whole.Validate(instance), validatorFor(tree).Validate(instance); (all == nil) != (part == nil) {
				t.Errorf("the whole schema says %v, and its part %v", all, part)
			}
		}
		for _, d := range diags {
			if d.Line == 0 || d.Hint == "" || strings.Contains(d.Message+d.Hint, "%!") && !strings.Contains(text, "%") {
				t.Errorf("no position, or no fix: %+v", d)
			}
		}
	})
}
