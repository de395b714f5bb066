package identity

import (
	"crypto/x509"
	"slices"
	"strings"

	"github.com/kindling-tls/kindling/internal/spec"
)

// A profile is one kind of certificate.
type profile struct {
	// name is its place in the store. One for each node has {node} in it.
	name string
	// holder picks the nodes that get one. It is nil for the cluster's own.
	holder     func(*spec.Node) bool
	commonName string
	usages     []x509.ExtKeyUsage
	// sans returns the hosts that it must cover; nil for a client.
	sans func(*spec.Cluster, *spec.Node) []spec.Address
}

var (
	clientOnly = []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth}
	// Members dial each other, and etcd's JSON gateway dials etcd itself.
	serverAndClient = []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth}
)

const etcdCA = "etcd/ca"

// etcdProfiles is every certificate below the etcd CA. No node's name can have
// an @ in it, so no client can pass for a member or for the operator.
var etcdProfiles = []profile{
	{name: "etcd/admin", commonName: "admin@{cluster}", usages: clientOnly},
	{name: "etcd/server/{node}", holder: isMember, commonName: "{node}", usages: serverAndClient, sans: serverSANs},
	{name: "etcd/peer/{node}", holder: isMember, commonName: "peer@{cluster}", usages: serverAndClient, sans: peerSANs},
	{name: "etcd/client/{node}", holder: isClient, commonName: "{node}", usages: clientOnly},
}

func isMember(n *spec.Node) bool { return n.Member }
func isClient(n *spec.Node) bool { return n.Client }

// peerSANs has the client address too: a member with two networks may dial its
// peers from either, and they check where a connection comes from.
func peerSANs(c *spec.Cluster, n *spec.Node) []spec.Address {
	sans := append([]spec.Address{n.Address, n.PeerAddress}, n.SANs...)
	for _, url := range slices.Concat(n.ClientURLs, n.PeerURLs) {
		sans = append(sans, spec.HostOf(url))
	}
	if d := c.Etcd.Discovery; d != nil && d.SRV != "" {
		sans = append(sans, spec.Address(d.SRV))
	}
	return sans
}

func serverSANs(c *spec.Cluster, n *spec.Node) []spec.Address {
	sans := peerSANs(c, n)
	for _, endpoint := range c.Etcd.Endpoints {
		sans = append(sans, spec.HostOf(endpoint.Value))
	}
	return sans
}

// A request is a certificate that the spec calls for.
type request struct {
	name, commonName string
	usages           []x509.ExtKeyUsage
	sans             []string // canonical and sorted
	node             *spec.Node
}

func requests(c *spec.Cluster, name string, nodes []*spec.Node, ca *x509.Certificate) []request {
	var all []request
	for _, p := range etcdProfiles {
		if p.holder == nil && len(c.Etcd.Members) > 0 {
			all = append(all, p.request(c, name, &spec.Node{Origin: c.Etcd.Origin}, ca))
		}
		for _, n := range nodes {
			if p.holder != nil && p.holder(n) {
				all = append(all, p.request(c, name, n, ca))
			}
		}
	}
	return all
}

func (p profile) request(c *spec.Cluster, cluster string, n *spec.Node, ca *x509.Certificate) request {
	tokens := map[string]string{"{node}": n.Name, "{cluster}": cluster}
	r := request{name: spec.Fill(p.name, tokens), commonName: spec.Fill(p.commonName, tokens), usages: p.usages, node: n}
	if p.sans == nil {
		return r
	}
	sans := p.sans(c, n)
	// These are a courtesy, and one outside a CA's name constraints would void
	// the whole certificate.
	if !constrained(ca) {
		sans = append(sans, spec.Address(n.Name), "localhost", "127.0.0.1", "::1")
	}
	for _, san := range sans {
		if ip := san.IP(); ip.IsValid() {
			r.sans = append(r.sans, ip.Unmap().String())
		} else if !san.IsPlaceholder() {
			r.sans = append(r.sans, strings.ToLower(string(san)))
		}
	}
	slices.Sort(r.sans)
	r.sans = slices.Compact(r.sans)
	return r
}

func constrained(ca *x509.Certificate) bool {
	return len(ca.PermittedDNSDomains)+len(ca.ExcludedDNSDomains)+len(ca.PermittedIPRanges)+len(ca.ExcludedIPRanges) > 0
}
