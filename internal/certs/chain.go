package certs

import (
	"bytes"
	"crypto"
	"crypto/sha256"
	"crypto/x509"
	"encoding/hex"
	"slices"
	"strconv"
)

// A Pair is a certificate, the intermediates above it in order, and its key.
type Pair struct {
	Chain []*x509.Certificate
	Key   crypto.Signer
}

// Leaf returns the pair's own certificate.
func (p Pair) Leaf() *x509.Certificate { return p.Chain[0] }

// NewPair picks out the certificate and key that belong together, whatever
// their order. Roots and unrelated certificates are left behind. If nothing
// matches, it picks the likeliest two, so that the rules can name them. Neither
// list may be empty.
func NewPair(certs []*x509.Certificate, keys []crypto.Signer) Pair {
	// Leaves first: a CA's key in the same file must not win.
	certs = slices.Clone(certs)
	slices.SortStableFunc(certs, func(a, b *x509.Certificate) int { return rank(a) - rank(b) })
	pair := Pair{[]*x509.Certificate{certs[0]}, keys[0]}
	for _, cert := range certs {
		if i := slices.IndexFunc(keys, func(key crypto.Signer) bool { return Matches(cert, key) }); i >= 0 {
			pair = Pair{[]*x509.Certificate{cert}, keys[i]}
			break
		}
	}
	for {
		last := pair.Chain[len(pair.Chain)-1]
		i := slices.IndexFunc(certs, func(c *x509.Certificate) bool {
			return !SelfSigned(c) && NamesAsIssuer(last, c) && !slices.Contains(pair.Chain, c)
		})
		if i < 0 {
			return pair
		}
		pair.Chain = append(pair.Chain, certs[i])
	}
}

func rank(c *x509.Certificate) int {
	if c.IsCA {
		return 1
	}
	return 0
}

// Matches reports whether the key is the certificate's.
func Matches(cert *x509.Certificate, key crypto.Signer) bool { return SameKey(cert.PublicKey, key) }

// NamesAsIssuer reports whether child claims to be signed by parent.
func NamesAsIssuer(child, parent *x509.Certificate) bool {
	return bytes.Equal(child.RawIssuer, parent.RawSubject) &&
		(len(child.AuthorityKeyId) == 0 || len(parent.SubjectKeyId) == 0 || bytes.Equal(child.AuthorityKeyId, parent.SubjectKeyId))
}

// SelfSigned reports whether a certificate names itself as its issuer.
func SelfSigned(c *x509.Certificate) bool { return NamesAsIssuer(c, c) }

// Fingerprint returns "sha256:" and the digest of the certificate, in hex.
func Fingerprint(c *x509.Certificate) string {
	sum := sha256.Sum256(c.Raw)
	return "sha256:" + hex.EncodeToString(sum[:])
}

// Subject names a certificate in a message.
func Subject(c *x509.Certificate) string { return strconv.Quote(c.Subject.String()) }

// SANs lists the addresses and names that a certificate covers.
func SANs(c *x509.Certificate) []string {
	var names []string
	for _, ip := range c.IPAddresses {
		names = append(names, ip.String())
	}
	return append(names, c.DNSNames...)
}
