package identity

import (
	"crypto/x509"
	"path"
	"strings"
	"time"
)

// A Status is how one identity stands, in the store and against the spec.
type Status struct {
	Name    string `json:"name"`
	State   string `json:"state"`
	Subject string `json:"subject,omitempty"`
	// Expires is the zero value for a bare key.
	Expires time.Time `json:"expires,omitzero"`
	Reason  string    `json:"reason,omitempty"`
}

// The states.
const (
	OK       = "ok"
	Due      = "due"
	Expired  = "expired"
	Missing  = "missing"
	Drifted  = "drifted"
	Damaged  = "damaged"
	Departed = "departed"
)

// Statuses returns the identities as they were found, with those that end before
// the horizon as due.
func (s *Set) Statuses(now, horizon time.Time) []Status {
	all := append([]Status{}, s.surveyed...)
	for i, status := range all {
		switch {
		case status.State != OK || status.Expires.IsZero():
		case status.Expires.Before(now):
			all[i].State = Expired
		case status.Expires.Before(horizon):
			all[i].State = Due
		}
	}
	return all
}

func statusOf(name, state string, cert *x509.Certificate) Status {
	if cert == nil {
		return Status{Name: name, State: state}
	}
	return Status{Name: name, State: state, Subject: cert.Subject.String(), Expires: cert.NotAfter}
}

func (r *reconciler) note(name string, o outcome) {
	if !r.Survey && r.Renew == nil {
		return
	}
	status := statusOf(name, OK, o.Cert)
	switch {
	case len(o.diags) > 0:
		status.State, status.Reason = Damaged, o.diags[0].Message
	case !r.Survey:
	case o.reason == ReasonNew:
		status.State = Missing
	case o.reason != "":
		status.State, status.Reason = Drifted, o.reason
	}
	r.surveyed = append(r.surveyed, status)
}

func stem(file string) string { return strings.TrimSuffix(file, path.Ext(file)) }

// departed finds the identities that the spec no longer has. An authority is never one of them.
func (r *reconciler) departed(wanted []request) {
	files, err := r.store.List()
	if err != nil {
		r.diags.Add(explain(r.cluster, err))
	}
	seen := map[string]bool{}
	for _, req := range wanted {
		seen[req.name] = true
	}
	listed := map[string]bool{}
	for _, file := range files {
		name := stem(file)
		if seen[name] || isAuthority(name) {
			continue
		}
		if !listed[name] { // by its certificate, which sorts first
			var k kept
			if data, _, _ := r.store.Get(name + certExt); data != nil {
				k.take(certExt, data)
			}
			listed[name], r.surveyed = true, append(r.surveyed, statusOf(name, Departed, k.Cert))
		}
		// After a rotation, the old CA's signature would pass for damage if the node came back.
		if r.Prune || r.Rotate != nil && r.state.Rotation == DropOld && strings.HasPrefix(name, "etcd/") && path.Ext(file) == certExt {
			r.store.Delete(file)
		}
	}
}
