package schema

import (
	"path"
	"slices"
	"strings"

	"github.com/kindling-tls/kindling/internal/machine"
	"github.com/kindling-tls/kindling/internal/problem"
	"github.com/kindling-tls/kindling/internal/spec"
	"github.com/kindling-tls/kindling/internal/target"
)

func (l *loader) etcd(root value, nodes []node) {
	v := root.get("etcd")
	if !v.ok() {
		return
	}
	e := &spec.Etcd{
		ClientPort: v.get("client_port").int(), PeerPort: v.get("peer_port").int(),
		ClientAuth: v.get("client_auth").bool(), SystemTrust: v.get("system_trust").bool(),
		Origin: v.origin(),
	}
	l.cluster.Etcd = e
	e.Version, _ = target.ParseVersion(v.get("version").text())
	image, digest, pinned := strings.Cut(v.get("image").text(), "@")
	e.Image, e.Tag = image, "v"+e.Version.String()
	if pinned {
		e.Tag += "@" + digest
	}
	if port := v.get("peer_port").or(v.get("client_port")); e.ClientPort == e.PeerPort && !v.get("client_port").broken() {
		port.report(problem.Conflict.At(port.pos(), "clients and peers cannot share port %d", e.PeerPort).Fix("give client_port and peer_port different values"))
	}
	if image := v.get("image"); image.ok() && v.get("runtime").text() == string(target.Host) {
		image.report(problem.Conflict.At(image.keyPos(), "etcd.image has no effect, because the runtime is host").Fix("remove one of the two"))
	}
	for _, endpoint := range v.get("endpoints").items() {
		e.Endpoints = append(e.Endpoints, spec.Setting{Value: endpoint.endpoint("https"), Origin: endpoint.origin()})
	}

	members := slices.DeleteFunc(slices.Clone(nodes), func(n node) bool { return !n.Member })
	if len(members) > maxMembers {
		l.diags.Add(problem.TooLarge.At(members[maxMembers].Origin.Pos, "a cluster may have at most %d members", maxMembers).
			Fix("a node without roles is a member; give the others roles: [etcd-client]"))
		return
	}
	for _, m := range members {
		e.Members = append(e.Members, m.Node)
		l.runtime(v.get("runtime"), m)
		l.options(v, m)
	}
	allKnown := root.get("nodes").whole() && !slices.ContainsFunc(nodes, func(n node) bool {
		return n.get("name").broken() || !n.get("roles").whole()
	})
	if endpoints := v.get("endpoints"); len(members) == 0 && allKnown && !endpoints.given() {
		endpoints.report(problem.Membership.At(v.pos(), "no node has the role etcd").
			Fix("give a node that role, or set etcd.endpoints to a cluster that runs elsewhere"))
	}
	l.directories(v, members)
	l.discovery(v)
	l.membership(v, members, allKnown)
	l.placeholders(root, members, nodes)
	l.tls(v.get("tls"), nodes)
}

func (l *loader) runtime(v value, m node) {
	if m.OS == nil {
		return
	}
	m.Runtime = m.OS.Runtime
	if v.ok() {
		m.Runtime = target.Runtime(v.text())
	}
	if m.Runtime == target.Wrapper && m.OS != target.Flatcar {
		v.report(problem.Conflict.At(v.pos(), "%s runs %s, and only Flatcar has the wrapper", m.Name, m.OS.Name).
			Fix("remove runtime, so that each system uses its own, or choose podman, docker or host"))
	}
}

func (l *loader) directories(etcd value, members []node) {
	e, ssl, data := l.cluster.Etcd, etcd.get("ssl_dir"), etcd.get("data_dir")
	e.SSLDir, e.DataDir = ssl.directory(members), data.directory(members)
	if blamed := ssl.or(data); overlap(e.SSLDir, e.DataDir) && !ssl.broken() && !data.broken() {
		blamed.report(problem.DirectoryUnfit.At(blamed.pos(), "ssl_dir and data_dir overlap").
			Detail("wiping the data would take the certificates with it").Fix("keep neither inside the other"))
	}
}

func overlap(a, b string) bool { return machine.Within(a, b) || machine.Within(b, a) }

// directory reads a directory that etcd will have to itself.
func (v value) directory(members []node) string {
	dir := path.Clean(v.text())
	inside := func(parent string) bool { return machine.Within(dir, parent) }
	refuse := func(why string, args ...any) {
		v.report(problem.DirectoryUnfit.At(v.pos(), "%s cannot be %s", v.path, dir).Detail(why, args...).
			Fix("use a directory of its own, such as %s", v.rule.Default.text()))
	}
	switch {
	case slices.ContainsFunc(target.TrustDirs, inside):
		refuse("the system's trust store is there, and publishes what it finds, keys included")
	case slices.Contains(target.StockDirs, dir), slices.ContainsFunc(target.ReservedDirs, inside):
		refuse("other programs' files are there, and etcd's container would get them, and relabel them under SELinux")
	case slices.ContainsFunc(target.VolatileDirs, inside):
		refuse("it is read-only on some systems, or emptied during boot")
	}
	for _, m := range members {
		if m.OS != nil && m.OS.Writable != nil && !slices.ContainsFunc(m.OS.Writable, inside) {
			refuse("on %s, files can only be made below %s", m.OS.Name, problem.Or(m.OS.Writable))
		}
	}
	return dir
}
