package identity

import (
	"bytes"
	"slices"

	"github.com/kindling-tls/kindling/internal/certs"
	"github.com/kindling-tls/kindling/internal/problem"
)

const wayBack = "run kindling pki restore with a backup; only if no machine uses this store, move all of it away to start over"

func (r *reconciler) authorities() {
	for _, req := range r.requests(authorities, nil) {
		o := r.authority(req)
		if r.record(req, o); len(o.diags) > 0 || o.reason == "" || r.Survey {
			continue
		}
		if was := r.state.Authorities[req.name]; was != "" && req.name == EtcdCA {
			r.state.Former = append(r.state.Former, was)
		}
		r.state.Authorities[req.name] = o.fingerprint()
	}
}

// authority makes one only if there is no sign that there ever was another.
func (r *reconciler) authority(req request) outcome {
	o := outcome{kept: r.read(req.profile)}
	publicFile, keyFile := r.paths(req.profile)
	recorded, isEtcd := r.state.Authorities[req.name], req.name == EtcdCA
	switch {
	case len(o.diags) > 0:
	case o.public == nil && (recorded != "" || o.Key != nil):
		o.diags.Add(r.damaged("%s is missing", publicFile).Fix(wayBack))
	case o.public != nil && o.fingerprint() != recorded:
		o.diags.Add(r.damaged("%s is not the CA that this store was made with", publicFile).Fix(wayBack))
	case isEtcd && r.cluster.PKI.Issuer != nil:
		r.useIssuer(&o)
	case o.public == nil:
		o.reason = ReasonNew
	case o.Key == nil && (!isEtcd || r.state.Rotation != TrustBoth): // an issuer on its way out may have left already
		o.diags.Add(r.damaged("%s is missing", keyFile).
			Detail("the store's .gitignore keeps keys out of git, so a fresh clone has none; with pki.issuer, the key never was in the store").
			Fix("run kindling pki restore, or put pki.issuer back; with pki.recipients, the keys can be committed"))
	case o.Key != nil && !o.whole():
		o.diags.Add(r.damaged("%s is not the key of %s", keyFile, publicFile).Fix(wayBack))
	case o.Key != nil && o.Cert != nil && r.Renew != nil && r.Renew(req.name, o.Cert):
		o.reason = ReasonRenewal
	}
	if isEtcd && len(o.diags) == 0 {
		r.checkPin(&o, publicFile)
	}
	switch {
	case len(o.diags) > 0 || o.reason == "" || r.Survey:
	case r.Frozen:
		o.diags.Add(r.frozen(req, o.reason))
	case o.reason == ReasonNew || o.reason == ReasonRenewal:
		r.issue(&o, req, Identity{})
	}
	return o
}

func (r *reconciler) checkPin(o *outcome, file string) {
	switch pin := r.cluster.PKI.CAFingerprint; {
	case pin.Value == "" || o.Cert != nil && pin.Value == o.fingerprint() || pin.Value == r.state.Authorities[otherCA]:
	case o.Cert == nil:
		o.diags.Add(problem.CAChanged.At(pin.Origin.Pos, "the spec pins a CA, and %s does not exist", file).
			Fix("run kindling pki restore, or correct pki.dir; remove ca_fingerprint only to start a new cluster"))
	case slices.Contains(r.state.Former, pin.Value):
		r.diags.Add(problem.PinOutdated.At(pin.Origin.Pos, "the spec pins a CA that this store has since renewed or replaced").Fix("pin %s", o.fingerprint()))
	default:
		o.diags.Add(problem.CAChanged.At(pin.Origin.Pos, "the CA %s is not the one that the spec pins", certs.Subject(o.Cert)).
			Detail("its fingerprint is %s", o.fingerprint()).Fix("restore the right store, or correct pki.dir"))
	}
}

// isIssuer reports whether a CA is pki.issuer. A renewed certificate for the same
// name and key is the same CA.
func (r *reconciler) isIssuer(ca Identity) bool {
	issuer := r.cluster.PKI.Issuer
	return issuer != nil && ca.Cert != nil && certs.Matches(ca.Cert, issuer.Key) && bytes.Equal(ca.Cert.RawSubject, issuer.Leaf().RawSubject)
}

// useIssuer takes the user's CA. The store keeps its certificate and never its key.
func (r *reconciler) useIssuer(o *outcome) {
	issuer := r.cluster.PKI.Issuer
	switch {
	case r.isIssuer(r.byName[otherCA]): // its turn to sign is yet to come, or has passed
		return
	case o.Cert == nil:
		o.reason = "it is copied from pki.issuer"
	case !r.isIssuer(o.Identity):
		o.diags.Add(problem.CAChanged.At(issuer.CertOrigin.Pos, "pki.issuer is not the CA that signed the certificates in %s", r.store.Path("")).
			Detail("that is %s, %s", certs.Subject(o.Cert), o.fingerprint()).
			Fix("put that CA back, or move the cluster to this one with kindling pki rotate-ca"))
		return
	case !o.Cert.Equal(issuer.Leaf()):
		o.reason = "pki.issuer was renewed"
	}
	o.Identity, o.public = Identity{issuer.Leaf(), issuer.Key}, issuer.Key.Public()
}
