package spec

import (
	"maps"
	"slices"
	"strings"

	"github.com/kindling-tls/kindling/internal/target"
)

// A Variable is set for shells and services.
type Variable struct{ Name, Value string }

// Variables point tools at the merged bundle. Of two with one name, the later wins.
func (t *Trust) Variables(bundle string) (variables []Variable) {
	for _, name := range target.BundleVariables {
		variables = append(variables, Variable{name, bundle})
	}
	for _, name := range slices.Sorted(maps.Keys(t.Env)) {
		variables = append(variables, Variable{name, Fill(t.Env[name], map[string]string{"{bundle}": bundle})})
	}
	return variables
}

// Variables has both spellings, since tools disagree on which they read.
func (p *Proxy) Variables(direct []string) (variables []Variable) {
	for _, v := range []Variable{{"http_proxy", p.HTTP}, {"https_proxy", p.HTTPS}, {"no_proxy", strings.Join(direct, ",")}} {
		if v.Value != "" {
			variables = append(variables, v, Variable{strings.ToUpper(v.Name), v.Value})
		}
	}
	return variables
}

// Direct lists the hosts to reach without the proxy, the given ones among them.
func (p *Proxy) Direct(hosts ...string) (unique []string) {
	for _, host := range slices.Concat([]string{"localhost", "127.0.0.1", "::1"}, target.MetadataHosts, hosts, p.NoProxy) {
		if host == "*" {
			return []string{host} // most tools know it only by itself
		}
		if !slices.Contains(unique, host) {
			unique = append(unique, host)
		}
	}
	return unique
}
