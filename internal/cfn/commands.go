package cfn

import (
	"slices"

	"go.yaml.in/yaml/v3"

	"github.com/kindling-tls/kindling/internal/problem"
	"github.com/kindling-tls/kindling/internal/source"
	"github.com/kindling-tls/kindling/internal/splice"
	"github.com/kindling-tls/kindling/internal/target"
)

// checkCommands warns of cfn-init's commands that have an env, since that takes
// the place of the whole environment.
func (t *template) checkCommands() {
	for _, r := range t.resources {
		if !t.selects(r) {
			continue
		}
		for _, config := range source.Pairs(source.Get(r.body, "Metadata", "AWS::CloudFormation::Init")) {
			for name, command := range source.Pairs(source.Get(config, "commands")) {
				key, env := splice.Pair(command, "env")
				if key != nil && len(env.Content) > 0 && !namesBundle(env) {
					t.Diags.Add(problem.EnvDropped.At(t.pos(r.place(key)), "the env of %s's command %s replaces all of its environment", r.id, source.Quote(name.Value)).
						Detail("pip, the AWS CLI and others that carry their own roots would not see the CAs, and no tool would see a proxy").
						Fix("add the variables that it needs, such as REQUESTS_CA_BUNDLE: %s", target.BundleLink))
				}
			}
		}
	}
}

// namesBundle takes any one of the variables as a sign that the author has seen to it.
func namesBundle(env *yaml.Node) bool {
	for n := range source.Walk(env) {
		if slices.Contains(target.BundleVariables, n.Value) {
			return true
		}
	}
	return false
}
