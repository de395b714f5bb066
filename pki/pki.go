// Package pki works out the certificates and keys that a spec needs, and keeps
// them in a store: a folder of PEM files.
//
// [Ensure] reads the store and issues what it lacks, in memory.
// [Identities.Commit] saves that. Call it after a clean render and before any
// config leaves the process, so that no machine gets a CA that was never saved.
package pki

import (
	"cmp"
	"crypto"
	"crypto/x509"
	"errors"
	"slices"
	"time"

	"github.com/kindling-tls/kindling/diag"
	"github.com/kindling-tls/kindling/internal/problem"
	"github.com/kindling-tls/kindling/internal/spec"
	"github.com/kindling-tls/kindling/internal/store"
	"github.com/kindling-tls/kindling/schema"
)

// Options steer [Ensure].
type Options struct {
	// Nodes limits the work to these nodes and the members. Empty means all.
	Nodes []string
	// Frozen makes it an error to need anything that the store lacks.
	Frozen bool
	// Now is when new certificates are issued. The zero value is the present.
	Now time.Time
}

// An Identity is a certificate and its private key.
type Identity struct {
	Cert *x509.Certificate
	Key  crypto.Signer
}

// A Change is a certificate that [Ensure] issued.
type Change struct {
	// Name is as for [Identities.Get].
	Name string
	// Reason says why, in words.
	Reason string
}

// ReasonNew is the reason for a certificate that the store never had.
const ReasonNew = "it is new"

// Identities are the certificates and keys of one spec.
type Identities struct {
	byName  map[string]Identity
	changes []Change
	store   *store.Store
}

// Get returns an identity by its path in the store, less the extension:
// "etcd/ca", "etcd/admin", or "etcd/server/", "etcd/peer/" or "etcd/client/"
// and a node's name.
func (ids *Identities) Get(name string) (Identity, bool) {
	id, ok := ids.byName[name]
	return id, ok
}

// Changes lists what was issued, and is not in the store until [Identities.Commit].
func (ids *Identities) Changes() []Change { return slices.Clone(ids.changes) }

// ErrStale means that another process wrote to the store after [Ensure] read it.
// Nothing was saved: drop what was rendered, and start again from Ensure.
var ErrStale = store.ErrStale

// Commit saves what was issued: all of it or, even after a crash, none.
func (ids *Identities) Commit() error {
	if ids.store == nil {
		return nil
	}
	return ids.store.Commit()
}

// Ensure returns every identity that the spec needs. It reuses what the store
// has, and writes nothing.
func Ensure(s *schema.Spec, o Options) (*Identities, diag.List) {
	c := spec.Of(s)
	nodes, diags := c.Select(o.Nodes)
	if len(diags) > 0 {
		return nil, diags
	}
	if !c.Etcd.Issued() {
		return &Identities{}, nil
	}
	if o.Now.IsZero() {
		o.Now = time.Now()
	}

	var r *reconciler
	err := store.View(c.PKI.Dir.Value, func(st *store.Store) {
		r = &reconciler{cluster: c, Options: o, Identities: Identities{byName: map[string]Identity{}, store: st}}
		r.reconcile(c.WithMembers(nodes))
	})
	if errors.Is(err, store.ErrLocked) {
		return nil, diag.List{problem.StoreLocked.At(c.PKI.Dir.Origin.Pos, "%v", err).Fix("wait for that process, or end it")}
	}
	if err != nil {
		fault, _ := errors.AsType[*problem.Fault](err)
		fault = cmp.Or(fault, &problem.Fault{Cause: "cannot read the store: " + err.Error(), Fix: "let this user read it, or correct pki.dir"})
		return nil, diag.List{problem.StoreDamaged.At(c.PKI.Dir.Origin.Pos, "%s", fault.Cause).Fix("%s", fault.Fix)}
	}
	if r.diags.Has(diag.Error) {
		return nil, r.diags
	}
	return &r.Identities, r.diags
}
