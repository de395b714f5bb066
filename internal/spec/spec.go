// Package spec is what a spec means once it has been loaded: defaults applied,
// files read, and each value tied to the place that it came from.
package spec

import (
	"crypto/x509"
	"time"

	"github.com/kindling-tls/kindling/internal/certs"
	"github.com/kindling-tls/kindling/internal/keyring"
	"github.com/kindling-tls/kindling/internal/machine"
	"github.com/kindling-tls/kindling/internal/target"
)

// Origin is a place in the spec, and the key or file that stands there.
type Origin = machine.Origin

// A Cluster is a whole spec. An optional block that is absent is nil.
type Cluster struct {
	Name            string
	Platform        *Platform
	IgnitionVersion string
	Nodes           []*Node
	Etcd            *Etcd
	PKI             PKI
	Trust           *Trust
	Proxy           *Proxy
	Login           machine.Login
	Remote          *Setting
	// Inputs are the paths of the spec and of every file that it names.
	Inputs []string
	Origin Origin
}

// A Setting is a value that a later step may have to point at.
type Setting struct {
	Value  string
	Origin Origin
}

// A Platform is where the machines run.
type Platform struct {
	*target.Platform
	Setting
}

// Etcd is the cluster's settings.
type Etcd struct {
	Version                 target.Version
	Image, Tag              string
	SSLDir, DataDir         string
	ClientPort, PeerPort    int
	ClientAuth, SystemTrust bool
	Members, Founders       []*Node
	// Endpoints are the URLs given for clients; nil means the members' own.
	Endpoints []Setting
	Discovery *Discovery
	// CA and PeerCA are nil if kindling issues the certificates.
	CA, PeerCA *CAs
	Origin     Origin
}

// Issued reports whether the certificates come from the store.
func (e *Etcd) Issued() bool { return e != nil && e.CA == nil }

// ClientURLs returns where clients find the cluster.
func (e *Etcd) ClientURLs() (urls []string) {
	for _, endpoint := range e.Endpoints {
		urls = append(urls, endpoint.Value)
	}
	for _, m := range e.Members {
		if e.Endpoints == nil {
			urls = append(urls, m.ClientURLs...)
		}
	}
	return urls
}

// Discovery has SRV, or URL, or Token and Endpoints.
type Discovery struct {
	SRV, URL, Token string
	Endpoints       []string
	Origin          Origin
}

// CAs are the certificates of one file.
type CAs struct {
	Certs  []*x509.Certificate
	Origin Origin
}

// A Pair is a certificate and its key, and where each came from.
type Pair struct {
	certs.Pair
	CertOrigin, KeyOrigin Origin
}

// PKI is how certificates are issued and kept.
type PKI struct {
	Dir                  Setting
	CAFingerprint        Setting
	Key                  string
	CAValidity, Validity time.Duration
	Issuer               *Pair
	Keyring              keyring.Keyring
}

// Trust is what every host should trust beyond the public roots.
type Trust struct {
	CAs    []*CAs
	Env    map[string]string
	Origin Origin
}

// Proxy is the way out of a corporate network.
type Proxy struct {
	HTTP, HTTPS string
	NoProxy     []string
	Origin      Origin
}

// Sealed carries a Cluster inside a public type without making it public.
type Sealed struct{ cluster *Cluster }

func (s Sealed) open() *Cluster { return s.cluster }

// Seal wraps a cluster.
func Seal(c *Cluster) Sealed { return Sealed{c} }

// Of returns the cluster in a value that embeds [Sealed].
func Of(s interface{ open() *Cluster }) *Cluster { return s.open() }
