package check

import (
	"encoding/base64"
	"path"
	"regexp"
	"strings"

	"github.com/kindling-tls/kindling/internal/machine"
	"github.com/kindling-tls/kindling/internal/target"
)

var kubeconfigCert = regexp.MustCompile(`client-certificate-data: *(\S+)`)

// kubernetes checks the dates of the certificates at kubeadm's paths.
func (c *checker) kubernetes(h *Host) {
	for i, e := range h.Machine.Entries {
		file := &h.Machine.Entries[i]
		if !machine.Within(e.Path, target.KubernetesDir) && !machine.Within(e.Path, target.KubeletPKI) || c.opened[file] || strings.HasSuffix(e.Path, ".key") {
			continue
		}
		text := e.Contents
		if m := kubeconfigCert.FindStringSubmatch(text); m != nil {
			decoded, _ := base64.StdEncoding.DecodeString(m[1]) // what is not base64 holds no certificate
			text = string(decoded)
		}
		if found := c.parse(text).certs; len(found) == 1 {
			c.validity(found[0], "the certificate in "+h.Name+"'s "+path.Base(e.Path), file)
		}
	}
}
