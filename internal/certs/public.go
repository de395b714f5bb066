package certs

import (
	"crypto"
	"crypto/rsa"
	"crypto/sha256"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"regexp"
	"strings"

	"github.com/kindling-tls/kindling/internal/source"
)

var publicBlock = regexp.MustCompile(`(?s)-----BEGIN ((?:RSA )?PUBLIC KEY)-----(.*?)-----END`)

// ReadPublic returns a bare public key, and clean PEM in the form that it had. The
// key is nil if there is none.
func ReadPublic(data []byte) (key crypto.PublicKey, clean []byte) {
	m := publicBlock.FindStringSubmatch(escapedLineEnds.Replace(source.Decode(data)))
	if m == nil {
		return nil, nil
	}
	der, _ := base64.StdEncoding.DecodeString(strings.Join(strings.Fields(m[2]), "")) // what is not base64 will not parse
	clean = pem.EncodeToMemory(&pem.Block{Type: m[1], Bytes: der})
	if key, err := x509.ParsePKIXPublicKey(der); err == nil {
		return key, clean
	}
	if key, err := x509.ParsePKCS1PublicKey(der); err == nil {
		return key, clean
	}
	return nil, nil
}

func publicDER(key crypto.PublicKey) []byte {
	der, _ := x509.MarshalPKIXPublicKey(key) // every key that was read or made has that form
	return der
}

// PublicPEM encodes a public key.
func PublicPEM(key crypto.PublicKey) []byte {
	return pem.EncodeToMemory(&pem.Block{Type: "PUBLIC KEY", Bytes: publicDER(key)})
}

// KeyFingerprint is [Fingerprint] for a public key.
func KeyFingerprint(key crypto.PublicKey) string {
	return fmt.Sprintf("sha256:%x", sha256.Sum256(publicDER(key)))
}

// SameKey reports whether a public key is that of a private one.
func SameKey(public crypto.PublicKey, key crypto.Signer) bool {
	own, ok := key.Public().(interface{ Equal(crypto.PublicKey) bool })
	return ok && own.Equal(public)
}

// TraditionalKeyPEM encodes an RSA key as PKCS#1, which every release of Salt and
// Puppet reads, and any other as [KeyPEM] does.
func TraditionalKeyPEM(key crypto.Signer) []byte {
	if rsaKey, ok := key.(*rsa.PrivateKey); ok {
		return pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(rsaKey)})
	}
	return KeyPEM(key)
}
