package identity

import (
	"crypto"
	"errors"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/kindling-tls/kindling/diag"
	"github.com/kindling-tls/kindling/internal/certs"
	"github.com/kindling-tls/kindling/internal/problem"
	"github.com/kindling-tls/kindling/internal/spec"
)

// A reconciler brings the store's identities in line with a spec.
type reconciler struct {
	Options
	Set
	cluster *spec.Cluster
	diags   diag.List
}

// An outcome is what became of one request.
type outcome struct {
	Identity
	// reason says why a certificate is needed; "" if the stored one fits.
	reason string
	newKey bool
	diags  diag.List
}

func (r *reconciler) reconcile(nodes []*spec.Node) {
	if !r.reseal() {
		return
	}
	ca, ok := r.authority()
	if !ok {
		return
	}
	wanted := requests(r.cluster, r.store.Cluster(r.cluster.Name), nodes, ca.Cert)
	outcomes := make([]outcome, len(wanted))
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i := range wanted {
		group.Go(func() error {
			outcomes[i] = r.leaf(wanted[i], ca)
			return nil
		})
	}
	_ = group.Wait() // failures are in the outcomes

	for i, o := range outcomes {
		r.diags.Add(o.diags...)
		r.record(wanted[i].name, o)
	}
	r.warnOfNewFounders(nodes, wanted, outcomes)
}

// reseal keeps the keys for the recipients that the spec has now.
func (r *reconciler) reseal() bool {
	var err error
	switch {
	case !r.store.NeedsReseal():
	case r.Frozen && r.store.Authority(etcdCA) != "":
		r.diags.Add(problem.Frozen.At(r.cluster.PKI.Dir.Origin.Pos, "the store's keys would have to be encrypted anew, because pki.recipients changed").Fix(runIssue))
	case !r.Frozen:
		if r.resealed, err = r.store.Reseal(); err != nil {
			r.diags.Add(explain(r.cluster, err))
		}
	}
	return !r.diags.Has(diag.Error)
}

// leaf keeps a certificate that still fits, and otherwise signs a new one, for
// the stored key if there is one.
func (r *reconciler) leaf(req request, ca Identity) outcome {
	stored, diags := r.read(req.name)
	certFile, keyFile := r.store.Path(req.name+certExt), r.store.Path(req.name+keyExt)
	o := outcome{Identity: stored, diags: diags}
	switch {
	case len(diags) > 0:
	case stored.Cert == nil && stored.Key == nil:
		o.reason = ReasonNew
	case stored.Cert == nil:
		o.reason = "its certificate was removed"
	case stored.Key == nil:
		o.diags.Add(r.damaged("%s is missing", keyFile).Fix("restore it, or delete %s to give its holder a new key", certFile))
	case !certs.Matches(stored.Cert, stored.Key):
		o.diags.Add(r.damaged("%s is not the key of %s", keyFile, certFile).Fix("restore the two, or delete both to give their holder a new key"))
	case stored.Cert.CheckSignatureFrom(ca.Cert) != nil:
		o.diags.Add(r.damaged("%s was not signed by the store's CA", certFile).Fix("restore it, or delete it to have this CA sign its key"))
	default:
		o.reason = req.drift(stored.Cert)
	}

	switch {
	case o.reason == "":
	case r.Frozen:
		o.diags.Add(r.frozen(req.node.Origin.Pos, req.name, o.reason))
	case !r.Now.Before(ca.Cert.NotAfter):
		o.diags.Add(problem.Expired.At(r.cluster.PKI.Dir.Origin.Pos, "the CA %s expired on %s, and cannot sign", certs.Subject(ca.Cert), problem.Day(ca.Cert.NotAfter)).
			Fix("renew the certificate of pki.issuer, or start a new CA in another pki.dir"))
	default:
		r.sign(&o, func(key crypto.Signer) (err error) {
			o.Cert, err = req.issue(key, ca, r.Now, r.cluster.PKI.Validity)
			return err
		})
	}
	return o
}

// sign makes a key if the outcome has none, and has it certified.
func (r *reconciler) sign(o *outcome, certify func(crypto.Signer) error) {
	var err error
	if o.newKey = o.Key == nil; o.newKey {
		o.Key, err = newKey[r.cluster.PKI.Key]()
	}
	if err == nil {
		err = certify(o.Key)
	}
	if err != nil {
		o.diags.Add(problem.CannotIssue.At(r.cluster.PKI.Dir.Origin.Pos, "cannot issue a certificate: %v", err).
			Fix("check that the CA's key is RSA of 2048 bits or more, ECDSA or Ed25519"))
	}
}

// record takes an outcome into the identities, and stages what is new.
func (r *reconciler) record(name string, o outcome) {
	if len(o.diags) > 0 {
		return
	}
	r.byName[name] = o.Identity
	if o.reason != "" {
		r.changes = append(r.changes, Change{name, o.reason})
		r.store.Put(name+certExt, certs.PEM(o.Cert))
	}
	if o.newKey {
		r.store.Put(name+keyExt, certs.KeyPEM(o.Key))
	}
}

// warnOfNewFounders catches a member that was added to a running cluster as if
// that had yet to start.
func (r *reconciler) warnOfNewFounders(nodes []*spec.Node, wanted []request, outcomes []outcome) {
	known := map[*spec.Node]bool{}
	for i, o := range outcomes {
		if n := wanted[i].node; n.Member && wanted[i].sans != nil && !o.newKey {
			known[n] = true
		}
	}
	if len(known) == 0 {
		return
	}
	for _, n := range slices.DeleteFunc(slices.Clone(nodes), func(n *spec.Node) bool { return !n.Member || n.Joins != nil || known[n] }) {
		r.diags.Add(problem.NewFounder.At(n.Origin.Pos, "%s is new to this store, but is set to found the cluster", n.Name).
			Detail("a running cluster would refuse it, and every founder's config changes with it").
			Fix("set join: true on it, unless the cluster has yet to start"))
	}
}

func (r *reconciler) frozen(pos diag.Pos, name, reason string) diag.Diagnostic {
	return problem.Frozen.At(pos, "%s would have to be issued, because %s", r.store.Path(name+certExt), reason).Fix(runIssue)
}

const runIssue = "run kindling pki issue on this spec, and keep the store for later runs"

func (r *reconciler) damaged(cause string, args ...any) problem.Draft {
	return problem.StoreDamaged.At(r.cluster.PKI.Dir.Origin.Pos, cause, args...)
}

const (
	certExt = ".crt"
	keyExt  = ".key"
)

// read returns what the store has of an identity, which may be half or nothing.
func (r *reconciler) read(name string) (id Identity, diags diag.List) {
	for _, ext := range []string{certExt, keyExt} {
		data, found, err := r.store.Get(name + ext)
		if _, explained := errors.AsType[*problem.Fault](err); explained {
			diags.Add(explain(r.cluster, err))
		} else if err != nil {
			diags.Add(r.damaged("cannot read %s: %s", r.store.Path(name+ext), problem.Reason(err)).Fix("let this user read it, or restore it"))
		}
		if !found {
			continue
		}
		switch bundle, _ := certs.Read(data, ""); {
		case ext == certExt && len(bundle.Certs) > 0:
			id.Cert = bundle.Certs[0]
		case ext == keyExt && len(bundle.Keys) > 0:
			id.Key = bundle.Keys[0]
		default:
			fix := "restore it from a backup"
			if name != etcdCA {
				fix += ", or delete it to have it made again"
			}
			diags.Add(r.damaged("%s is damaged", r.store.Path(name+ext)).Fix("%s", fix))
		}
	}
	return id, diags
}
