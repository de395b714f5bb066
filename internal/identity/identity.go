// Package identity brings a store in line with a spec: one table says which
// identities the spec needs, and one loop keeps, re-issues or makes each. It is
// the only user of randomness.
package identity

import (
	"cmp"
	"crypto"
	"crypto/x509"
	"errors"
	"time"

	"github.com/kindling-tls/kindling/diag"
	"github.com/kindling-tls/kindling/internal/keyring"
	"github.com/kindling-tls/kindling/internal/problem"
	"github.com/kindling-tls/kindling/internal/spec"
	"github.com/kindling-tls/kindling/internal/store"
)

// Options steer [Reconcile].
type Options struct {
	// Nodes limits the work to these nodes and the members. Empty means all.
	Nodes []string
	// Frozen makes it an error to need any change to the store.
	Frozen bool
	// Now is when new certificates are issued. The zero value is the present.
	Now time.Time
}

// An Identity is a private key and, unless it is a bare one, its certificate.
type Identity struct {
	Cert *x509.Certificate
	Key  crypto.Signer
}

// A Change is an identity that was issued, and why.
type Change struct{ Name, Reason string }

// ReasonNew is the reason for an identity that the store never had.
const ReasonNew = "it is new"

// A Set is the identities of one spec.
type Set struct {
	byName   map[string]Identity
	changes  []Change
	resealed int
	store    *store.Store
}

// Get returns an identity by its path in the store, less the extension.
func (s *Set) Get(name string) (Identity, bool) {
	id, ok := s.byName[name]
	return id, ok
}

// Changes lists what was issued.
func (s *Set) Changes() []Change { return s.changes }

// Resealed counts the keys that were encrypted anew, because the recipients changed.
func (s *Set) Resealed() int { return s.resealed }

// Commit saves what was issued.
func (s *Set) Commit() error {
	if s.store == nil {
		return nil
	}
	return s.store.Commit()
}

// Reconcile returns every identity that the spec needs, and writes nothing.
func Reconcile(c *spec.Cluster, o Options) (*Set, diag.List) {
	nodes, diags := c.Select(o.Nodes)
	if len(diags) > 0 {
		return nil, diags
	}
	if !c.Etcd.Issued() {
		return &Set{}, nil
	}
	if o.Now.IsZero() {
		o.Now = time.Now()
	}

	var r *reconciler
	err := store.View(c.PKI.Dir.Value, c.PKI.Keyring, func(st *store.Store) {
		r = &reconciler{cluster: c, Options: o, Set: Set{byName: map[string]Identity{}, store: st}}
		r.reconcile(c.WithMembers(nodes))
	})
	if err != nil {
		return nil, diag.List{explain(c, err)}
	}
	if r.diags.Has(diag.Error) {
		return nil, r.diags
	}
	return &r.Set, r.diags
}

// explain turns an error of the store into a diagnostic.
func explain(c *spec.Cluster, err error) diag.Diagnostic {
	at, kind := c.PKI.Dir.Origin.Pos, problem.StoreDamaged
	fault, _ := errors.AsType[*problem.Fault](err)
	switch {
	case errors.Is(err, store.ErrLocked):
		return problem.StoreLocked.At(at, "%v", err).Fix("wait for that process, or end it")
	case errors.Is(err, keyring.ErrShut):
		kind = problem.StoreSealed
	}
	fault = cmp.Or(fault, &problem.Fault{Cause: "cannot read the store: " + err.Error(), Fix: "let this user read it, or correct pki.dir"})
	return kind.At(at, "%s", fault.Cause).Fix("%s", fault.Fix)
}

// EtcdCAs returns the CAs that etcd's clients should trust.
func (s *Set) EtcdCAs(c *spec.Cluster) []*x509.Certificate {
	switch {
	case c.Etcd == nil:
		return nil
	case !c.Etcd.Issued():
		return c.Etcd.CA.Certs
	}
	return []*x509.Certificate{s.byName[etcdCA].Cert}
}
