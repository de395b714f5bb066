package check

import (
	"slices"
	"strings"

	"github.com/kindling-tls/kindling/internal/problem"
	"github.com/kindling-tls/kindling/internal/target"
)

// discovery checks what each way of finding the members asks of TLS.
func (c *checker) discovery(m *member) {
	c.srvTargets(m)
	url := m.Get("discovery")
	if strings.Contains(url.Text, "://discovery.etcd.io") {
		c.once(problem.Unknowable.At(url.Origin.Pos, "the public discovery service is no longer maintained, and a token there works only once").
			Fix("list the members, or run a discovery service of your own"), url.Text)
	}
	secure := strings.HasPrefix(url.Text, "https:")
	if plain := m.Get("discovery-insecure-transport"); !secure && m.Get("discovery-cacert").Text == "" {
		url, secure = m.Get("discovery-endpoints"), plain.Text != "" && !plain.On()
	}
	if !secure || url.Text == "" || c.systemPool(m.host, m.Process).public {
		return
	}
	// A private service may have its certificate from a CA that is in the mount.
	mayWork := !strings.Contains(url.Text, "://discovery.etcd.io")
	dir, _ := m.HostPath(target.ContainerSSLDir)
	c.diags.Add(warningIf(mayWork, problem.Untrusted.At(url.Origin.Pos, "etcd cannot verify the discovery service, because mounting %s hides the public roots", dir).
		Detail(`it would log "certificate signed by unknown authority"`).Fix("copy the host's bundle to %s/ca-certificates.crt in an ExecStartPre", dir)))
}

// srvTargets looks for the name at which the others will dial this member: the
// target of its SRV record, which is not in the config.
func (c *checker) srvTargets(m *member) {
	srv, id := m.Get("discovery-srv"), m.peers.serves
	if srv.Text == "" || id == nil || slices.ContainsFunc(m.advertised(&m.peers), func(e endpoint) bool { return !e.ip().IsValid() && !e.unknown() }) {
		return
	}
	if slices.ContainsFunc(id.leaf().DNSNames, func(name string) bool { return strings.Contains(name, ".") && name != srv.Text }) {
		c.once(problem.Unknowable.At(srv.Origin.Pos, "members dial each other by the targets of the SRV records, which are not in the config").
			Fix("make sure that each member's peer certificate covers its own"), srv.Text)
		return
	}
	c.diags.Add(problem.SANMissing.At(id.file.Origin.Pos, "%s covers no name that an SRV record could have as its target", id.title).
		Detail(`it covers %s; members dial each other by that name, and would log "tls: bad certificate"`, covered(id.leaf())).
		Fix("re-issue %s with the target's name; in a spec, use that name as the address, or list it in sans", nameOf(id.file)))
}
