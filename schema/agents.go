package schema

import (
	"crypto/rsa"
	"path"

	"github.com/kindling-tls/kindling/internal/certs"
	"github.com/kindling-tls/kindling/internal/problem"
	"github.com/kindling-tls/kindling/internal/spec"
)

// host reads the address of a server, which no placeholder can be.
func (v value) host() string {
	if !v.ok() {
		return ""
	}
	address, fix := parseAddress(v.text())
	v.refuseAddress(fix)
	return string(address)
}

func (l *loader) salt(v value) {
	if !v.ok() {
		return
	}
	s, key := &spec.Salt{Origin: v.origin()}, v.get("master_key")
	l.cluster.Salt = s
	for _, master := range v.get("masters").items() {
		s.Masters = append(s.Masters, master.host())
	}
	if !key.ok() {
		return
	}
	if data, origin, ok := key.material(key.text()); ok {
		public, clean := certs.ReadPublic(data)
		if _, isRSA := public.(*rsa.PublicKey); !isRSA {
			key.report(problem.CertUnreadable.At(key.pos(), "%s holds no RSA public key", origin.Name).Fix("give /etc/salt/pki/master/master.pub from a master"))
		}
		s.MasterKey = string(clean)
	}
}

func (l *loader) puppet(v value, nodes []node) {
	if !v.ok() {
		return
	}
	l.cluster.Puppet = &spec.Puppet{Server: v.get("server").host(), Dir: path.Clean(v.get("config_dir").text()), CA: v.get("ca").cas(), Origin: v.origin()}
	for _, n := range nodes {
		if name := n.get("name"); n.Name == "ca" {
			name.report(problem.Conflict.At(name.pos(), "Puppet keeps the name ca for itself").Fix("choose another"))
		}
	}
}
