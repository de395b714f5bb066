package identity

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"crypto/x509/pkix"
	"net"
	"slices"
	"time"

	"github.com/kindling-tls/kindling/internal/certs"
)

// A machine's clock can be hours off until it first syncs.
const backdate = 24 * time.Hour

var newKey = map[string]func() (crypto.Signer, error){
	"ecdsa-p256": func() (crypto.Signer, error) { return ecdsa.GenerateKey(elliptic.P256(), rand.Reader) },
	"ecdsa-p384": func() (crypto.Signer, error) { return ecdsa.GenerateKey(elliptic.P384(), rand.Reader) },
	"rsa-2048":   func() (crypto.Signer, error) { return rsa.GenerateKey(rand.Reader, 2048) },
	"rsa-3072":   func() (crypto.Signer, error) { return rsa.GenerateKey(rand.Reader, 3072) },
	"rsa-4096":   func() (crypto.Signer, error) { return rsa.GenerateKey(rand.Reader, 4096) },
}

func issueCA(commonName string, key crypto.Signer, now time.Time, validity time.Duration) (*x509.Certificate, error) {
	template := &x509.Certificate{
		Subject:   pkix.Name{CommonName: commonName},
		NotBefore: now.Add(-backdate), NotAfter: now.Add(validity),
		KeyUsage:              x509.KeyUsageCertSign | x509.KeyUsageCRLSign | x509.KeyUsageDigitalSignature,
		BasicConstraintsValid: true, IsCA: true, MaxPathLenZero: true,
	}
	return sign(template, key, Identity{Cert: template, Key: key})
}

func (r request) issue(key crypto.Signer, ca Identity, now time.Time, validity time.Duration) (*x509.Certificate, error) {
	template := &x509.Certificate{
		Subject:   pkix.Name{CommonName: r.commonName},
		NotBefore: now.Add(-backdate), NotAfter: now.Add(validity),
		KeyUsage: x509.KeyUsageDigitalSignature, ExtKeyUsage: r.usages,
		BasicConstraintsValid: true,
	}
	if template.NotAfter.After(ca.Cert.NotAfter) {
		template.NotAfter = ca.Cert.NotAfter
	}
	if _, isRSA := key.(*rsa.PrivateKey); isRSA {
		template.KeyUsage |= x509.KeyUsageKeyEncipherment
	}
	for _, san := range r.sans {
		if ip := net.ParseIP(san); ip != nil {
			template.IPAddresses = append(template.IPAddresses, ip)
		} else {
			template.DNSNames = append(template.DNSNames, san)
		}
	}
	return sign(template, key, ca)
}

// sign leaves the serial number to crypto/x509, which draws a random one.
func sign(template *x509.Certificate, key crypto.Signer, ca Identity) (*x509.Certificate, error) {
	der, err := x509.CreateCertificate(rand.Reader, template, ca.Cert, key.Public(), ca.Key)
	if err != nil {
		return nil, err
	}
	return x509.ParseCertificate(der)
}

// drift says how a certificate differs from the request, or returns "". The
// clock plays no part, so that the same spec and store give the same bytes.
func (r request) drift(cert *x509.Certificate) string {
	sans := certs.SANs(cert)
	slices.Sort(sans)
	switch {
	case !slices.Equal(sans, r.sans):
		return "its addresses changed"
	case cert.Subject.CommonName != r.commonName:
		return "its name changed"
	case !slices.Equal(cert.ExtKeyUsage, r.usages):
		return "its key usages changed"
	}
	return ""
}
