package check

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/kindling-tls/kindling/internal/certs"
	"github.com/kindling-tls/kindling/internal/machine"
	"github.com/kindling-tls/kindling/internal/problem"
	"github.com/kindling-tls/kindling/internal/target"
)

// placement finds a CA that was meant for the trust store, and will not get there.
func (c *checker) placement(h *Host) {
	for i, e := range h.Machine.Entries {
		dir, file := path.Dir(e.Path), &h.Machine.Entries[i]
		if !certs.IsInline(e.Contents) || c.opened[file] || !slices.ContainsFunc(target.TrustDirs, func(d string) bool { return machine.Within(dir, d) }) {
			continue
		}
		found := c.parse(e.Contents).certs
		if len(found) == 0 || !found[0].IsCA || h.runs("", path.Base(e.Path)) || !isAnchor(h, file) && h.mentions(file) {
			continue
		}
		ignored := func(cause, fix string) {
			c.diags.Add(problem.AnchorIgnored.At(e.Origin.Pos, "%s %s", e.Path, cause).Detail(`clients would say "unable to get local issuer certificate"`).Fix("%s", fix))
		}
		stores := h.OS.Stores()
		at := slices.IndexFunc(stores, func(s *target.TrustStore) bool { return s.Anchors == dir })
		switch {
		case slices.ContainsFunc(stores, func(s *target.TrustStore) bool { return s.Bundle == e.Path }):
		case at < 0:
			var places []string
			for _, s := range stores {
				places = append(places, s.Anchors+" on "+s.Family)
			}
			ignored("is not where this system takes its CAs from", "put it in "+problem.Or(places))
		case !stores[at].Takes(e.Path):
			ignored("would be passed over, because of its name", "end the name in "+stores[at].Suffix)
		case h.OS != target.FCOS && !h.runs("", path.Base(stores[at].Program()), "c_rehash"):
			ignored("is never taken up, because nothing updates the trust store", "run "+stores[at].Update+" from a unit or a command, before anything needs the CA")
		case len(found) > 1 && !stores[at].Takes("any"):
			ignored("holds several certificates, and only the first would be hashed", "give each CA a file of its own")
		}
	}
}

var bundleVariable = regexp.MustCompile(`\b(` + strings.Join(target.BundleVariables, "|") + `)=["']?(/[^\s"';]+)`)

// variables checks where the CA variables point, and who gets to see them.
func (c *checker) variables(h *Host) {
	const fewestPublicRoots = 20
	texts := slices.Clone(h.Machine.Commands)
	var login []machine.Entry
	for _, e := range h.Machine.Entries {
		if name := path.Base(e.Path); e.Path == "/etc/environment" || machine.Within(e.Path, "/etc/profile.d") || strings.HasSuffix(name, "profile") || strings.HasSuffix(name, "bashrc") {
			login = append(login, e)
		} else if !certs.IsInline(e.Contents) {
			texts = append(texts, machine.Script{Text: e.Contents, Origin: e.Origin})
		}
	}
	elsewhere := func(text string) bool {
		return slices.ContainsFunc(texts, func(s machine.Script) bool { return strings.Contains(s.Text, text) })
	}
	for _, e := range login {
		for _, m := range c.assignments(e.Contents) {
			if !elsewhere(m[1]+"=") && !elsewhere(e.Path) && !elsewhere("/etc/profile") {
				c.once(problem.Unread.At(e.Origin.Pos, "%s is set only in %s, which neither user data nor services read", m[1], e.Path).
					Detail(`it works when you log in to look, and at boot pip says "CERTIFICATE_VERIFY_FAILED"`).
					Fix("also export it at the top of each script, and give services DefaultEnvironment= in /etc/systemd/system.conf.d"), h.Name)
			}
		}
	}
	for _, e := range login {
		texts = append(texts, machine.Script{Text: e.Contents, Origin: e.Origin})
	}
	for _, text := range texts {
		for _, m := range c.assignments(text.Text) {
			file, _ := h.Machine.Resolve(m[2])
			if file == nil || file.Opaque || m[1] == "NODE_EXTRA_CA_CERTS" { // Node alone adds to its roots
				continue
			}
			if n := len(c.parse(file.Contents).certs); n > 0 && n < fewestPublicRoots {
				c.once(problem.BareCA.At(text.Origin.Pos, "%s points at %s, which takes the place of the public roots", m[1], m[2]).
					Detail(`every other site would fail with "unable to get local issuer certificate"`).
					Fix("add the CA to the trust store, and point the variable at the system's bundle"), h.Name, m[2])
			}
		}
	}
}

// assignments finds the CA variables in a text, which is often the same on every node.
func (c *checker) assignments(text string) [][]string {
	found, known := c.assigned[text]
	if !known && (strings.Contains(text, "CERT") || strings.Contains(text, "_CA")) {
		found = bundleVariable.FindAllStringSubmatch(text, -1)
		c.assigned[text] = found
	}
	return found
}
