package backup

import (
	"bytes"
	"cmp"
	"crypto/x509"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kindling-tls/kindling/internal/certs"
	"github.com/kindling-tls/kindling/internal/format"
	"github.com/kindling-tls/kindling/internal/identity"
	"github.com/kindling-tls/kindling/internal/problem"
	"github.com/kindling-tls/kindling/internal/source"
	"github.com/kindling-tls/kindling/internal/spec"
)

// A layout is where a tool keeps its authorities. It is recognised by one of its signs.
type layout struct {
	tool                  string
	signs                 []string
	certSuffix, keySuffix string
	// stems lists each authority's possible names.
	stems map[string][]string
}

var layouts = []layout{
	{"kubeadm", []string{"sa.key", "front-proxy-ca.crt", "etcd/ca.crt"}, ".crt", ".key", map[string][]string{
		identity.EtcdCA: {"etcd/ca"}, identity.KubernetesCA: {"ca"}, identity.FrontProxyCA: {"front-proxy-ca"}, identity.ServiceAccount: {"sa"},
	}},
	// RKE has one CA for both, and its oldest releases sign tokens with the API server's key.
	{"RKE", []string{"kube-ca.pem"}, ".pem", "-key.pem", map[string][]string{
		identity.EtcdCA: {"kube-ca"}, identity.KubernetesCA: {"kube-ca"}, identity.FrontProxyCA: {"kube-apiserver-requestheader-ca"},
		identity.ServiceAccount: {"kube-service-account-token", "kube-apiserver"},
	}},
	{"cfssl", []string{"ca.pem"}, ".pem", "-key.pem", map[string][]string{"": {"ca"}}},
	{"OpenSSL", []string{"ca.crt"}, ".crt", ".key", map[string][]string{"": {"ca"}}},
}

// Adopt finds another tool's authorities, as far as the spec needs them, in a
// folder or else in data: RKE's bundle, state file or Secrets.
func Adopt(c *spec.Cluster, dir string, data []byte) (s identity.Snapshot, tool string, err error) {
	read := func(name string) ([]byte, error) { return source.ReadFile(filepath.Join(dir, name)) }
	if dir == "" {
		files := unpack(data)
		read = func(name string) ([]byte, error) {
			if len(files[name]) == 0 {
				return nil, fs.ErrNotExist
			}
			return files[name], nil
		}
	} else if _, err := os.Stat(filepath.Join(dir, "pki", "ca.crt")); err == nil {
		dir = filepath.Join(dir, "pki")
	}
	has := func(name string) bool {
		_, err := read(name)
		return !errors.Is(err, fs.ErrNotExist)
	}
	i := slices.IndexFunc(layouts, func(l layout) bool { return slices.ContainsFunc(l.signs, has) })
	if i < 0 {
		return s, "", &problem.Fault{Cause: "it holds no CA that kindling knows", Fix: "give kubeadm's pki folder; RKE's folder, bundle, state file or Secrets; or a folder with ca.pem and ca-key.pem"}
	}

	l := layouts[i]
	s.Files = map[string][]byte{}
	for n, name := range identity.Authorities(c) {
		stems := l.stems[name]
		if n == 0 && l.stems[""] != nil { // a lone CA is etcd's, unless the spec issues none for etcd
			stems = l.stems[""]
		}
		if at := slices.IndexFunc(stems, func(stem string) bool { return has(stem+l.certSuffix) || has(stem+l.keySuffix) }); at >= 0 && err == nil {
			err = take(s.Files, name, stems[at]+l.certSuffix, stems[at]+l.keySuffix, read)
		}
	}
	if s.State.Adopted = s.Files[identity.EtcdCA+".crt"] != nil; err == nil && len(s.Files) == 0 {
		err = &problem.Fault{Cause: "it holds none of the CAs that this spec needs", Fix: "add the etcd or kubernetes block first"}
	}
	return s, l.tool, err
}

func take(into map[string][]byte, name, certFile, keyFile string, read func(string) ([]byte, error)) error {
	var found certs.Bundle
	for _, file := range []string{keyFile, certFile} {
		data, err := read(file)
		if err != nil {
			return &problem.Fault{Cause: "its " + file + " cannot be read: " + problem.Reason(err), Fix: "adopt from where the CA's key is, as a user who may read it"}
		}
		bundle, err := certs.Read(data, "")
		if fault, failed := errors.AsType[*problem.Fault](err); failed {
			return &problem.Fault{Cause: "its " + file + " " + fault.Cause, Fix: "give it as plain PEM"}
		}
		found.Certs, found.Keys = append(found.Certs, bundle.Certs...), append(found.Keys, bundle.Keys...)
		if name == identity.ServiceAccount && len(found.Keys) > 0 {
			into[name+".key"], into[name+".pub"] = certs.KeyPEM(found.Keys[0]), certs.PublicPEM(found.Keys[0].Public())
			return nil
		}
	}
	at := slices.IndexFunc(found.Certs, func(cert *x509.Certificate) bool {
		return len(found.Keys) > 0 && cert.IsCA && certs.Matches(cert, found.Keys[0])
	})
	if at < 0 {
		return &problem.Fault{Cause: "its " + certFile + " and " + keyFile + " are not a CA and its key", Fix: "check that they belong together"}
	}
	into[name+".crt"], into[name+".key"] = certs.PEM(found.Certs[at]), certs.KeyPEM(found.Keys[0])
	return nil
}

// unpack gives RKE's other forms the names that its folder has.
func unpack(data []byte) map[string][]byte {
	files := map[string][]byte{}
	if plain, err := format.Gunzip(data); err == nil {
		data = plain
	}
	if !bytes.HasPrefix(bytes.TrimSpace([]byte(source.Decode(data))), []byte("{")) {
		members, _ := untar(data) // what is no archive holds no CA
		for name, data := range members {
			if _, below, isEtcd := strings.Cut(name, "pki/etcd/"); isEtcd {
				files["etcd/"+below] = data
			} else {
				files[path.Base(name)] = data
			}
		}
		return files
	}
	secrets, _ := readSecrets(data)
	for _, s := range secrets {
		files[s.Metadata.Name+".pem"], files[s.Metadata.Name+"-key.pem"] = s.Data["Certificate"], s.Data["Key"]
	}
	type bundle struct {
		CertificatesBundle map[string]struct{ CertificatePEM, KeyPEM string }
	}
	var state struct{ CurrentState, DesiredState bundle }
	_ = json.Unmarshal([]byte(source.Decode(data)), &state) // it may be Secrets
	for name, desired := range state.DesiredState.CertificatesBundle {
		current := cmp.Or(state.CurrentState.CertificatesBundle[name], desired)
		files[name+".pem"], files[name+"-key.pem"] = []byte(current.CertificatePEM), []byte(current.KeyPEM)
	}
	return files
}
