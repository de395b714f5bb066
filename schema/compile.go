package schema

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"path"

	"github.com/santhosh-tekuri/jsonschema/v5"
	"go.yaml.in/yaml/v3"

	"github.com/kindling-tls/kindling/internal/source"
)

// validatorFor compiles as much of the schema as a spec can reach. What describes a
// key that the spec does not have decides nothing, and compiling all of it would be
// a quarter of a run.
func validatorFor(tree *yaml.Node) *jsonschema.Schema {
	used := map[string]bool{}
	for n := range source.Walk(tree) {
		for key := range source.Pairs(n) {
			used[key.Value] = true
		}
	}
	var root map[string]any
	if err := json.Unmarshal(document, &root); err != nil {
		panic(err)
	}
	defs, _ := root["$defs"].(map[string]any)
	reached := map[string]any{}
	prune(root, used, defs, reached)
	root["$defs"] = reached
	pruned, _ := json.Marshal(root) // it was JSON a moment ago
	return compile(pruned)
}

func prune(subschema any, used map[string]bool, defs, reached map[string]any) {
	keywords, _ := subschema.(map[string]any)
	for _, annotation := range []string{"description", "examples", "default", "patternErrorMessage"} {
		delete(keywords, annotation)
	}
	properties, _ := keywords["properties"].(map[string]any)
	maps.DeleteFunc(properties, func(key string, _ any) bool { return !used[key] })
	for _, property := range properties {
		prune(property, used, defs, reached)
	}
	for _, keyword := range []string{"items", "additionalProperties"} {
		if child := keywords[keyword]; child != nil {
			prune(child, used, defs, reached)
		}
	}
	if ref, refers := keywords["$ref"].(string); refers && reached[path.Base(ref)] == nil {
		reached[path.Base(ref)] = defs[path.Base(ref)]
		prune(defs[path.Base(ref)], used, defs, reached)
	}
}

func compile(schema []byte) *jsonschema.Schema {
	const url = "kindling:///schema.json"
	c := jsonschema.NewCompiler()
	c.LoadURL = func(string) (io.ReadCloser, error) {
		return nil, errors.New("the schema refers to nothing outside itself")
	}
	if err := c.AddResource(url, bytes.NewReader(schema)); err != nil {
		panic(err)
	}
	return c.MustCompile(url)
}
