package certs_test

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/kindling-tls/kindling/internal/certs"
	"github.com/kindling-tls/kindling/internal/problem"
)

func form(t testing.TB, name string) []byte {
	t.Helper()
	data, err := os.ReadFile(filepath.Join("../../testdata/certs/forms", name))
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func TestECKeyAfterItsParameters(t *testing.T) {
	t.Parallel()
	b, err := certs.Read(form(t, "ec-with-parameters.pem"), "")
	if err != nil || !bytes.Equal(certs.KeyPEM(b.Keys[0]), form(t, "ec-pkcs8.pem")) {
		t.Errorf("it is not what OpenSSL makes of it: %v", err)
	}
}

func TestRefusals(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ file, passphrase, want string }{
		{"ec-explicit.pem", "", "elliptic curve"},
		{"public.pem", "", "bare public key"},
		{"key-encrypted.pem", "", "is encrypted"},
		{"key-legacy-encrypted.pem", "", "is encrypted"},
		{"key-encrypted.pem", "wrong", "does not open"},
		{"key-legacy-encrypted.pem", "wrong", "does not open"},
		{"pair.p12", "wrong", "does not open"},
	} {
		if _, err := certs.Read(form(t, c.file), c.passphrase); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s with %q: %v", c.file, c.passphrase, err)
		}
	}
	if _, err := certs.Read(form(t, "pair-bag-attributes.pem")[:2000], ""); err == nil || !strings.Contains(err.Error(), "cut short") {
		t.Errorf("half a file: %v", err)
	}
}

func FuzzRead(f *testing.F) {
	for _, name := range []string{"leaf.der", "chain.p7b", "chain-der.p7b", "ec-with-parameters.pem", "key-legacy-encrypted.pem", "leaf-trusted.pem"} {
		f.Add(form(f, name))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		b, err := certs.Read(data, "")
		if fault, ok := errors.AsType[*problem.Fault](err); err != nil && (!ok || fault.Fix == "") {
			t.Errorf("an error without a fix: %v", err)
		}
		if err == nil && len(b.Certs)+len(b.Keys) == 0 {
			t.Error("nothing was found, and nothing said")
		}
		for _, key := range b.Keys {
			certs.KeyPEM(key)
		}
	})
}
