package schema

import (
	"slices"

	"github.com/kindling-tls/kindling/internal/problem"
	"github.com/kindling-tls/kindling/internal/spec"
)

// membership works out who founds the cluster, and whom each joiner will find.
// Nothing about a joiner may reach a founder or an earlier joiner.
func (l *loader) membership(etcd value, members []node, allKnown bool) {
	e, initial := l.cluster.Etcd, etcd.get("initial_members")
	joins := func(m node) bool {
		return m.get("join").bool() || len(m.get("join").items()) > 0 || !m.get("join").whole()
	}

	e.Founders = named(initial, members, allKnown)
	for _, m := range members {
		switch {
		case joins(m):
		case !initial.given():
			e.Founders = append(e.Founders, m.Node)
		case initial.whole() && !slices.Contains(e.Founders, m.Node):
			m.get("join").report(problem.Membership.At(m.Origin.Pos, "%s is not in etcd.initial_members, and does not join either", m.Name).
				Fix("add it to that list if the cluster has yet to start, and otherwise set join: true"))
		}
	}

	running := slices.Clone(e.Founders)
	for _, m := range members {
		if !joins(m) {
			continue
		}
		join := m.get("join")
		if m.Joins = named(join, members, allKnown); join.bool() {
			m.Joins = slices.Clone(running)
		}
		m.Joins = slices.DeleteFunc(m.Joins, func(other *spec.Node) bool { return other == m.Node })
		if len(m.Joins) == 0 && allKnown && join.whole() && initial.whole() {
			join.report(problem.Membership.At(join.pos(), "%s has no cluster to join", m.Name).
				Fix("remove join from the members that found the cluster, or list the members that it will find"))
		}
		if !slices.Contains(running, m.Node) {
			running = append(running, m.Node)
		}
	}

	for _, m := range members {
		if address := m.get("peer_address").or(m.get("address")); len(members) > 1 && (m.PeerAddress.IP().IsLoopback() || m.PeerAddress == "localhost") {
			address.report(problem.Loopback.At(address.pos(), "no other machine can reach %s at %s", m.Name, m.PeerAddress).
				Fix("give its address on the network, unless all members share one machine"))
		}
	}
}

func (l *loader) discovery(etcd value) {
	v := etcd.get("discovery")
	if !v.ok() {
		return
	}
	srv, url, token, endpoints := v.get("srv"), v.get("url"), v.get("token"), v.get("endpoints")
	d := &spec.Discovery{SRV: string(srv.address()), Token: token.text(), Origin: v.origin()}
	l.cluster.Etcd.Discovery = d
	if srv.ok() && (!spec.Address(d.SRV).IsName() || spec.Address(d.SRV).IsPlaceholder()) {
		srv.refuseAddress("give the domain that has the SRV records, such as example.com")
	}
	if url.ok() {
		url.url("https", "http")
		d.URL = url.text()
	}
	for _, endpoint := range endpoints.items() {
		d.Endpoints = append(d.Endpoints, endpoint.endpoint("https", "http"))
	}

	version := l.cluster.Etcd.Version
	knownVersion := etcd.get("version").ok()
	forms := slices.DeleteFunc([]value{srv, url, token.or(endpoints)}, func(form value) bool { return !form.given() })
	switch {
	case len(forms) != 1:
		v.report(problem.Conflict.At(v.pos(), "etcd.discovery must name exactly one way of finding the members").
			Fix("give srv, or url, or token with endpoints"))
	case token.given() && !endpoints.given():
		endpoints.missing("a discovery token needs the endpoints of the discovery service")
	case endpoints.given() && !token.given():
		token.missing("discovery endpoints need a token")
	case knownVersion && url.given() && !version.Has("discovery"):
		url.report(problem.FlagUnknown.At(url.keyPos(), "etcd %s has no v2 discovery", version).Fix("use token with endpoints, or srv"))
	case knownVersion && token.given() && !version.Has("discovery-token"):
		token.report(problem.FlagUnknown.At(token.keyPos(), "etcd %s has no v3 discovery", version).Fix("use etcd 3.6 or later, or url, or srv"))
	}
}
