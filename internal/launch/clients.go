package launch

import (
	"strings"

	"github.com/kindling-tls/kindling/internal/machine"
	"github.com/kindling-tls/kindling/internal/target"
)

// A Client is a program on the host that is set up to talk to etcd.
type Client struct {
	*Process
	Name                     string
	Endpoints, CA, Cert, Key Flag
}

// clientVariables are how each program is told of etcd.
var clientVariables = []struct{ name, endpoints, ca, cert, key string }{
	{"etcdctl", "ETCDCTL_ENDPOINTS", "ETCDCTL_CACERT", "ETCDCTL_CERT", "ETCDCTL_KEY"},
}

// Clients returns the clients that the machine's environment files describe.
func Clients(m *machine.Machine) (found []Client) {
	for _, e := range m.Entries {
		for _, v := range clientVariables {
			if !strings.Contains(e.Contents, v.endpoints+"=") {
				continue
			}
			p := &Process{Unit: v.name, Runtime: target.Host, Env: map[string]Value{}, Origin: e.Origin, machine: m}
			readEnvFile(m, e.Path, p.Env)
			get := func(name string) Flag { return Flag{Value: p.Env[name], Variable: name} }
			if p.Env[v.endpoints].Text != "" {
				found = append(found, Client{p, v.name, get(v.endpoints), get(v.ca), get(v.cert), get(v.key)})
			}
		}
	}
	return found
}
