package schema

import (
	"crypto/x509"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/kindling-tls/kindling/internal/certs"
	"github.com/kindling-tls/kindling/internal/keyring"
	"github.com/kindling-tls/kindling/internal/problem"
	"github.com/kindling-tls/kindling/internal/spec"
)

// tls reads the certificates that the user supplies.
func (l *loader) tls(v value, nodes []node) {
	if !v.given() {
		for _, n := range nodes {
			if own := n.get("tls"); own.ok() {
				v.missing("%s has certificates of its own, and the spec names no CA for them", n.Name)
			}
		}
		return
	}
	e := l.cluster.Etcd
	e.CA = v.get("ca").cas()
	if e.PeerCA = e.CA; v.get("peer_ca").given() {
		e.PeerCA = v.get("peer_ca").cas()
	}
	for _, n := range nodes {
		if n.get("name").broken() {
			continue
		}
		pair := func(kind string) value { return n.get("tls").get(kind).or(v.get(kind)) }
		server, client := pair("server"), pair("client")
		if n.Member {
			if !server.given() {
				server.missing("etcd.tls has no server certificate for %s", n.Name)
			}
			n.ServerPair, n.PeerPair = server.pair(n.Name), pair("peer").or(server).pair(n.Name)
		}
		switch {
		case n.Client && client.given():
			n.ClientPair = client.pair(n.Name)
		case n.Member && e.ClientAuth:
			n.ClientPair = n.ServerPair
		case n.Client && e.ClientAuth:
			client.missing("etcd.tls has no client certificate for %s", n.Name)
		}
	}
}

func (l *loader) pki(v value) {
	p := &l.cluster.PKI
	p.Dir = v.get("dir").setting()
	p.Dir.Value = l.path(v.get("dir").line())
	if !v.given() && l.cluster.Etcd != nil { // where someone who has no pki block would look
		p.Dir.Origin.Pos = l.cluster.Etcd.Origin.Pos
	}
	p.Key = v.get("key").text()
	p.CAValidity, p.Validity = v.get("ca_validity").duration(), v.get("validity").duration()
	if pin := v.get("ca_fingerprint"); pin.ok() {
		digits := strings.ReplaceAll(strings.TrimPrefix(pin.text(), "sha256:"), ":", "")
		p.CAFingerprint = spec.Setting{Value: "sha256:" + strings.ToLower(digits), Origin: pin.origin()}
	}

	p.Keyring = keyring.New(recipients(v.get("recipients")), os.Getenv(keyring.IdentityVariable))

	if !l.cluster.Etcd.Issued() {
		for _, unused := range []value{v.get("issuer"), v.get("ca_fingerprint")} {
			if unused.ok() {
				unused.report(problem.Conflict.At(unused.keyPos(), "%s has no effect, because kindling issues none of etcd's certificates", unused.path).
					Fix("remove it"))
			}
		}
	}
	if issuer := v.get("issuer"); issuer.ok() {
		p.Issuer = issuer.pair("")
		l.checkIssuer(p.Issuer)
	}
}

// recipients drops an SSH key's comment, so that only a change of key re-encrypts the store.
func recipients(list value) (keys []string) {
	for _, item := range list.items() {
		words := strings.Fields(item.text())
		key := strings.Join(words[:min(2, len(words))], " ")
		if _, err := keyring.ParseRecipient(key); err != nil {
			item.report(problem.ValueInvalid.At(item.pos(), "%s is not a public key that age can encrypt to", item.path).
				Fix("give the age1… line that age-keygen prints, or an ssh-ed25519 or ssh-rsa public key"))
		}
		keys = append(keys, key)
	}
	slices.Sort(keys)
	return slices.Compact(keys)
}

func (l *loader) checkIssuer(issuer *spec.Pair) {
	if issuer == nil {
		return
	}
	switch cert := issuer.Leaf(); {
	case !certs.Matches(cert, issuer.Key):
		l.diags.Add(problem.KeyMismatch.At(issuer.KeyOrigin.Pos, "%s is not the key of %s", issuer.KeyOrigin.Name, certs.Subject(cert)).
			Fix("give the key that %s was made for", issuer.CertOrigin.Name))
	case !cert.IsCA || cert.KeyUsage != 0 && cert.KeyUsage&x509.KeyUsageCertSign == 0:
		l.diags.Add(problem.NotCA.At(issuer.CertOrigin.Pos, "%s may not sign certificates", certs.Subject(cert)).
			Fix("give a certificate with basicConstraints CA:TRUE and keyUsage keyCertSign"))
	}
}

func (v value) duration() time.Duration {
	span, _ := spec.ParseSpan(v.text()) // the schema has checked it
	return span
}
