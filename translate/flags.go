package translate

import (
	"maps"
	"slices"
	"strings"

	"github.com/kindling-tls/kindling/internal/problem"
	"github.com/kindling-tls/kindling/internal/spec"
	"github.com/kindling-tls/kindling/internal/target"
)

// A flag is one of etcd's, with placeholders still in its value.
type flag struct {
	name string
	spec.Setting
}

type flagList []flag

// set replaces a flag where it stands, or else appends it.
func (l *flagList) set(name string, s spec.Setting) {
	if i := slices.IndexFunc(*l, func(f flag) bool { return f.name == name }); i >= 0 {
		(*l)[i].Setting = s
	} else {
		*l = append(*l, flag{name, s})
	}
}

func (l *flagList) add(name, value string) { l.set(name, spec.Setting{Value: value}) }

func (l *flagList) addURLs(name string, urls []string, origin spec.Origin) {
	l.set(name, spec.Setting{Value: strings.Join(urls, ","), Origin: origin})
}

// flags returns a member's flags, given where it finds its certificates.
func (b *builder) flags(sslDir string) flagList {
	n, e := b.node, b.cluster.Etcd
	var l flagList
	l.addURLs("listen-client-urls", b.listenURLs(n.Address, e.ClientPort, "127.0.0.1"), n.AddressOrigin)
	l.addURLs("advertise-client-urls", n.ClientURLs, n.AddressOrigin)
	l.addURLs("listen-peer-urls", b.listenURLs(n.PeerAddress, e.PeerPort), n.PeerOrigin)
	l.addURLs("initial-advertise-peer-urls", n.PeerURLs, n.PeerOrigin)
	b.bootstrapFlags(&l)
	b.tlsFlags(&l, sslDir)
	for _, name := range slices.Sorted(maps.Keys(n.Options)) {
		l.set(name, n.Options[name])
	}
	return l
}

// listenURLs binds every interface only where the address is not one of them.
func (b *builder) listenURLs(address spec.Address, port int, also ...spec.Address) []string {
	ip, platform := address.IP(), b.cluster.Platform
	public := target.Placeholder(address) == target.PublicIPv4 || target.MayBeNAT(ip)
	switch {
	case address.IsName(), public && platform != nil && platform.NAT:
		return []string{spec.Address("0.0.0.0").URL(port)}
	case ip.IsLoopback():
		also = nil
	case public && platform == nil && len(also) > 0 && b.node.Options["listen-client-urls"].Value == "":
		b.diags.Add(problem.Unknowable.At(b.node.AddressOrigin.Pos, "%s is a public address, and etcd can only listen on it if it is on one of %s's interfaces", address, b.node.Name).
			Fix("if it is behind NAT, set platform, or set listen-client-urls and listen-peer-urls in options"))
	}
	urls := []string{address.URL(port)}
	for _, other := range also {
		urls = append(urls, other.URL(port))
	}
	return urls
}

func (b *builder) bootstrapFlags(l *flagList) {
	n, e := b.node, b.cluster.Etcd
	state := "new"
	switch d := e.Discovery; {
	case n.Joins != nil:
		state = "existing"
		l.add("initial-cluster", memberList(append(slices.Clip(n.Joins), n)))
	case d == nil:
		l.add("initial-cluster", memberList(e.Founders))
	case d.SRV != "":
		l.add("discovery-srv", d.SRV)
	case d.URL != "":
		l.add("discovery", d.URL)
		if proxy := b.proxyFor(d.URL); proxy != "" {
			l.add("discovery-proxy", proxy)
		}
	default:
		l.add("discovery-token", d.Token)
		l.addURLs("discovery-endpoints", d.Endpoints, d.Origin)
		if b.needsPublicRoots() {
			l.add("discovery-insecure-transport", "false")
		}
		if b.proxyFor(d.Endpoints[0]) != "" {
			b.diags.Add(problem.Unknowable.At(d.Origin.Pos, "etcd reaches v3 discovery directly, and never through the proxy").
				Fix("make sure that it can, and add the host to proxy.no_proxy to say so"))
		}
	}
	l.add("initial-cluster-state", state)
	l.add("initial-cluster-token", b.cluster.Name)
}

// needsPublicRoots reports whether etcd will verify a discovery service, which
// it does against the system's roots.
func (b *builder) needsPublicRoots() bool {
	d := b.cluster.Etcd.Discovery
	return d != nil && b.node.Joins == nil &&
		slices.ContainsFunc(append([]string{d.URL}, d.Endpoints...), func(url string) bool { return strings.HasPrefix(strings.ToLower(url), "https:") })
}

func memberList(members []*spec.Node) string {
	var list []string
	for _, m := range members {
		for _, url := range m.PeerURLs {
			list = append(list, m.Name+"="+url)
		}
	}
	return strings.Join(list, ",")
}

func (b *builder) tlsFlags(l *flagList, dir string) {
	e := b.cluster.Etcd
	l.add("cert-file", dir+"/server.crt")
	l.add("key-file", dir+"/server.key")
	if e.ClientAuth { // a trusted CA alone makes etcd demand certificates
		l.add("trusted-ca-file", dir+"/ca.crt")
		l.add("client-cert-auth", "true")
	}
	l.add("peer-cert-file", dir+"/peer.crt")
	l.add("peer-key-file", dir+"/peer.key")
	l.add("peer-trusted-ca-file", dir+"/ca.crt")
	if e.PeerCA != e.CA {
		l.add("peer-trusted-ca-file", dir+"/peer-ca.crt")
	}
	l.add("peer-client-cert-auth", "true")

	switch options := b.node.Options; {
	case !e.Issued() || options["peer-cert-allowed-hostname"].Value != "":
	case b.ids.PeerName() == "" && options["peer-cert-allowed-cn"].Value == "":
		b.diags.Add(problem.PeersOpen.At(e.Origin.Pos, "the CA was adopted, and members must let in the peers that it signed before, whatever their names").
			Detail("whoever holds a client key can act as a member").Fix("once every member has kindling's certificates, run kindling pki rotate-ca"))
	case e.Version.Has("peer-cert-allowed-cn"):
		l.add("peer-cert-allowed-cn", b.ids.PeerName())
	default:
		b.diags.Add(problem.PeersOpen.At(e.Origin.Pos, "etcd %s cannot tell a member's certificate from a client's", e.Version).
			Detail("whoever holds a client key can act as a member").Fix("use etcd 3.3 or later, or keep clients away from the peer port"))
	}
}
