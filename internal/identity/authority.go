package identity

import (
	"bytes"
	"crypto"

	"github.com/kindling-tls/kindling/diag"
	"github.com/kindling-tls/kindling/internal/certs"
	"github.com/kindling-tls/kindling/internal/problem"
)

const wayBack = "restore it from a backup; only if no machine uses this CA, move the whole store away to start over"

// authority returns the etcd CA. It makes one only if there is no sign that
// there ever was another.
func (r *reconciler) authority() (Identity, bool) {
	stored, diags := r.read(etcdCA)
	certFile, keyFile := r.store.Path(etcdCA+certExt), r.store.Path(etcdCA+keyExt)
	recorded, issuer, pin := r.store.Authority(etcdCA), r.cluster.PKI.Issuer, r.cluster.PKI.CAFingerprint

	o := outcome{Identity: stored, diags: diags}
	switch {
	case len(diags) > 0:
	case stored.Cert == nil && (recorded != "" || stored.Key != nil):
		o.diags.Add(r.damaged("%s is missing", certFile).Fix(wayBack))
	case stored.Cert != nil && certs.Fingerprint(stored.Cert) != recorded:
		o.diags.Add(r.damaged("%s is not the CA that this store was made with", certFile).Fix(wayBack))
	case issuer != nil:
		o = r.adoptIssuer(stored)
	case stored.Cert == nil:
		o.reason = ReasonNew
	case stored.Key == nil:
		o.diags.Add(r.damaged("%s is missing", keyFile).
			Detail("the store's .gitignore keeps keys out of git, so a fresh clone has none; with pki.issuer, the key never was in the store").
			Fix("copy the store's keys from where they were made, or put pki.issuer back; with pki.recipients, the keys can be committed"))
	case !certs.Matches(stored.Cert, stored.Key):
		o.diags.Add(r.damaged("%s is not the key of %s", keyFile, certFile).Fix(wayBack))
	}

	switch {
	case len(o.diags) > 0:
	case pin.Value != "" && o.Cert == nil:
		o.diags.Add(problem.CAChanged.At(pin.Origin.Pos, "the spec pins a CA, and %s does not exist", certFile).
			Fix("restore the store, or correct pki.dir; remove ca_fingerprint only to start a new cluster"))
	case pin.Value != "" && pin.Value != certs.Fingerprint(o.Cert):
		o.diags.Add(problem.CAChanged.At(pin.Origin.Pos, "the CA %s is not the one that the spec pins", certs.Subject(o.Cert)).
			Detail("its fingerprint is %s", certs.Fingerprint(o.Cert)).Fix("restore the right store, or correct pki.dir"))
	case o.reason != "" && r.Frozen:
		o.diags.Add(r.frozen(r.cluster.PKI.Dir.Origin.Pos, etcdCA, o.reason))
	case o.Cert == nil:
		r.sign(&o, func(key crypto.Signer) (err error) {
			o.Cert, err = issueCA(r.cluster.Name+" etcd CA", key, r.Now, r.cluster.PKI.CAValidity)
			return err
		})
	}

	r.diags.Add(o.diags...)
	r.record(etcdCA, o)
	if len(o.diags) == 0 && o.reason != "" {
		r.store.SetAuthority(etcdCA, certs.Fingerprint(o.Cert))
	}
	return o.Identity, len(o.diags) == 0
}

// adoptIssuer takes the user's CA. The store keeps its certificate and never its
// key. A renewed certificate for the same name and key is the same CA.
func (r *reconciler) adoptIssuer(stored Identity) outcome {
	issuer := r.cluster.PKI.Issuer
	o := outcome{Identity: Identity{issuer.Leaf(), issuer.Key}}
	switch {
	case stored.Cert == nil:
		o.reason = "it is copied from pki.issuer"
	case !certs.Matches(stored.Cert, o.Key) || !bytes.Equal(stored.Cert.RawSubject, o.Cert.RawSubject):
		o.diags = diag.List{problem.CAChanged.At(issuer.CertOrigin.Pos, "pki.issuer is not the CA that signed the certificates in %s", r.store.Path("")).
			Detail("that is %s, %s", certs.Subject(stored.Cert), certs.Fingerprint(stored.Cert)).
			Fix("put that CA back, or give a new cluster another pki.dir")}
	case !stored.Cert.Equal(o.Cert):
		o.reason = "pki.issuer was renewed"
	}
	return o
}
