package certs

import (
	"crypto"
	"crypto/x509"
	"encoding/asn1"
	"encoding/base64"
	"encoding/pem"
	"regexp"
	"strings"

	"github.com/kindling-tls/kindling/internal/problem"
)

const pemBegin = "-----BEGIN"

// IsInline reports whether a value holds PEM itself, rather than naming it.
func IsInline(value string) bool { return strings.Contains(value, pemBegin) }

// Blocks that are often given by mistake, or that travel with the real thing.
var bystanders = map[string]*problem.Fault{
	"CERTIFICATE REQUEST":     errRequest,
	"NEW CERTIFICATE REQUEST": errRequest,
	"PUBLIC KEY":              errPublicKey,
	"RSA PUBLIC KEY":          errPublicKey,
	"X509 CRL":                {Cause: "is a revocation list", Fix: "give the CA's certificate"},
	"OPENSSH PRIVATE KEY":     {Cause: "is an SSH key", Fix: "give the private key that belongs to the certificate"},
}

var (
	errRequest   = &problem.Fault{Cause: "is a signing request, not a certificate", Fix: "give the certificate that the CA made from it"}
	errPublicKey = &problem.Fault{Cause: "is a bare public key", Fix: "give the certificate, or the private key"}

	escapedLineEnds = strings.NewReplacer(`\r`, "\n", `\n`, "\n")
	dekInfo         = regexp.MustCompile(`(?s)^.*DEK-Info:\s*([\w-]+,[[:xdigit:]]+)`)
)

// readPEM finds blocks by their markers alone. encoding/pem silently skips a
// block that is indented, folded, glued to its neighbour or behind a BOM.
func (r *reader) readPEM(text string) error {
	var onlyFinding error = errUnknown
	for _, block := range strings.Split(escapedLineEnds.Replace(text), pemBegin)[1:] {
		label, rest, _ := strings.Cut(block, "-----")
		label = strings.Join(strings.Fields(label), " ")
		body, _, ended := strings.Cut(rest, "-----END")
		if !ended {
			return damaged("a PEM block has no END line, so the file was cut short")
		}
		if fault := bystanders[label]; fault != nil {
			onlyFinding = fault
		}
		if err := r.addBlock(label, body); err != nil {
			return err
		}
	}
	if len(r.Certs)+len(r.Keys) == 0 {
		return onlyFinding
	}
	return nil
}

func (r *reader) addBlock(label, body string) error {
	cipher := dekInfo.FindStringSubmatch(headers(body))
	if cipher != nil {
		body = body[len(cipher[0]):]
	}
	der, err := base64.StdEncoding.DecodeString(strings.Join(strings.Fields(body), ""))
	if err != nil {
		return damaged("a PEM block is not valid base64")
	}
	if cipher != nil {
		return r.addLegacyEncryptedKey(&pem.Block{Headers: map[string]string{"DEK-Info": cipher[1]}, Bytes: der})
	}
	switch label {
	case "CERTIFICATE", "X509 CERTIFICATE":
		found, err := x509.ParseCertificates(der)
		if err != nil && r.addPKCS7(der) == nil { // Microsoft's CA labels PKCS#7 so
			return nil
		}
		return r.addCerts(found, err)
	case "TRUSTED CERTIFICATE": // a certificate, then OpenSSL's trust settings
		var first asn1.RawValue
		if _, err := asn1.Unmarshal(der, &first); err != nil {
			return damaged("%v", err)
		}
		return r.addCerts(x509.ParseCertificates(first.FullBytes))
	case "PKCS7", "PKCS #7 SIGNED DATA", "CMS":
		return r.addPKCS7(der)
	case "PRIVATE KEY", "RSA PRIVATE KEY", "EC PRIVATE KEY":
		return r.addKey(der)
	case "ENCRYPTED PRIVATE KEY":
		return r.addEncryptedKey(der)
	}
	return nil
}

// headers returns the body if it has PEM headers, which base64 cannot look like.
func headers(body string) string {
	if strings.Contains(body, ":") {
		return body
	}
	return ""
}

func (r *reader) addLegacyEncryptedKey(block *pem.Block) error {
	der, err := x509.DecryptPEMBlock(block, []byte(r.passphrase)) //nolint:staticcheck // Weak, but such keys exist, and this only reads them.
	// The format cannot always tell a wrong passphrase, which then yields noise.
	if err != nil || r.addKey(der) != nil {
		return r.lockedOut()
	}
	return nil
}

// PEM encodes certificates.
func PEM(certs ...*x509.Certificate) []byte {
	var out []byte
	for _, cert := range certs {
		out = append(out, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: cert.Raw})...)
	}
	return out
}

// KeyPEM encodes, as PKCS#8, a key that [Read] or the standard library made.
func KeyPEM(key crypto.Signer) []byte {
	der, err := x509.MarshalPKCS8PrivateKey(key)
	if err != nil {
		panic(err) // every such key has a PKCS#8 form
	}
	return pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: der})
}
