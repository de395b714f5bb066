package schema

import (
	"cmp"
	"net"
	"net/netip"
	"strconv"
	"strings"

	"github.com/kindling-tls/kindling/internal/problem"
	"github.com/kindling-tls/kindling/internal/spec"
	"github.com/kindling-tls/kindling/internal/target"
)

func (l *loader) kubernetes(root value, nodes []node) {
	v := root.get("kubernetes")
	if !v.ok() {
		return
	}
	k := &spec.Kubernetes{Port: target.APIPort, Domain: v.get("domain").text(), Origin: v.origin()}
	l.cluster.Kubernetes = k
	for _, san := range v.get("sans").items() {
		k.SANs = append(k.SANs, san.san())
	}
	sound := root.get("nodes").whole()
	for _, n := range nodes {
		if sound = sound && n.get("roles").whole(); n.ControlPlane {
			k.ControlPlane = append(k.ControlPlane, n.Node)
		}
	}
	if len(k.ControlPlane) == 0 && sound {
		v.report(problem.Conflict.At(v.pos(), "no node has the role control-plane").Fix("give a node roles: [etcd, control-plane]"))
	}
	l.apiEndpoint(v.get("endpoint"))
	l.serviceIPs(v.get("service_cidr"))

	switch external := v.get("external_etcd"); {
	case external.given() && root.get("etcd").given():
		external.report(problem.Conflict.At(external.keyPos(), "the spec has both an etcd block and external_etcd").Fix("keep one of the two"))
	case !external.given() && !root.get("etcd").given():
		external.report(problem.KeyMissing.At(v.pos(), "Kubernetes has no etcd").Fix("add an etcd block, or external_etcd"))
	case external.ok():
		k.External = &spec.ExternalEtcd{CA: external.get("ca").cas(), Pair: external.pair("")}
		for _, url := range external.get("urls").items() {
			k.External.URLs = append(k.External.URLs, url.endpoint("https"))
		}
	}
}

func (l *loader) apiEndpoint(v value) {
	k := l.cluster.Kubernetes
	if !v.given() && len(k.ControlPlane) > 0 {
		if k.Endpoint = k.ControlPlane[0].Address; k.Endpoint.IsPlaceholder() {
			v.missing("the nodes cannot be told where the API is, because %s's address is only known at boot", k.ControlPlane[0].Name)
		}
	}
	if !v.ok() {
		return
	}
	host, port, err := net.SplitHostPort(v.text())
	if err != nil {
		host = v.text()
	}
	var fix string
	k.Endpoint, fix = parseAddress(host)
	if k.Port, _ = strconv.Atoi(cmp.Or(port, strconv.Itoa(k.Port))); fix != "" || k.Port < 1 || k.Port >= 1<<16 {
		v.refuseAddress("write a host, with a port if need be, such as api.example.com:443")
	}
}

func (l *loader) serviceIPs(v value) {
	for text := range strings.SplitSeq(v.text(), ",") {
		prefix, err := netip.ParsePrefix(strings.TrimSpace(text))
		first := prefix.Masked().Addr().Next()
		if err != nil || !prefix.Contains(first) {
			v.report(problem.AddressInvalid.At(v.pos(), "%s is not a range of addresses", v.quoted()).Fix("write it like this: %s", v.rule.example()))
		}
		l.cluster.Kubernetes.ServiceIPs = append(l.cluster.Kubernetes.ServiceIPs, spec.Address(first.String()))
	}
}
