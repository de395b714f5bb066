package changes

import (
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"math/big"
	"slices"
	"strings"

	"github.com/kindling-tls/kindling/e2e/kit"
)

// A Change is applied to every member.
type Change struct {
	Name string
	// Code is the one error that check should report; "" for a harmless change.
	Code string
	// Log is what etcd, or a client of it, really says.
	Log   string
	Apply func(*member)
}

const inside = "/etc/ssl/certs/"

var (
	serverOnly = kit.Only(x509.ExtKeyUsageServerAuth)
	clientOnly = kit.Only(x509.ExtKeyUsageClientAuth)
)

func setting(flag, value string) func(*member) { return func(m *member) { m.set(flag, value) } }
func adding(args ...string) func(*member) {
	return func(m *member) { m.flags = append(m.flags, args...) }
}

func exporting(variable string) func(*member) {
	return func(m *member) { m.env = append(m.env, variable) }
}

func reissuing(name string, tweaks ...kit.Tweak) func(*member) {
	return func(m *member) { m.issue(name, m.CA, tweaks...) }
}

func editing(name string, edit func(string) string) func(*member) {
	return func(m *member) { m.files[name].contents = edit(m.files[name].contents) }
}

func keyAs(mode, owner string) func(*member) {
	return func(m *member) { m.files["peer-key.pem"].mode, m.files["peer-key.pem"].owner = mode, owner }
}

func all(changes ...func(*member)) func(*member) {
	return func(m *member) {
		for _, change := range changes {
			change(m)
		}
	}
}

func der(text string) string {
	block, _ := pem.Decode([]byte(text))
	return string(block.Bytes)
}

func throughIntermediate(appended bool, tweaks ...kit.Tweak) func(*member) {
	return func(m *member) {
		sub := m.CA.Issue(m, "issuing CA", append([]kit.Tweak{always, kit.AsCA}, tweaks...)...)
		if m.issue("peer", sub); appended {
			m.files["peer.pem"].contents += sub.PEM()
		}
	}
}

func revocations(asPEM bool) func(*member) {
	return func(m *member) {
		list, err := x509.CreateRevocationList(rand.Reader, &x509.RevocationList{Number: big.NewInt(1)}, m.CA.Certificate, m.CA.Key)
		if kit.Must(m, err); asPEM {
			list = pem.EncodeToMemory(&pem.Block{Type: "X509 CRL", Bytes: list})
		}
		m.put("peers.crl", string(list))
		m.set("peer-crl-file", inside+"peers.crl")
	}
}

func configFile(dir string) func(*member) {
	return func(m *member) {
		tls := "{cert-file: %[1]s%[2]s.pem, key-file: %[1]s%[2]s-key.pem, trusted-ca-file: %[1]sca.pem, client-cert-auth: true}"
		m.put("etcd.yaml", fmt.Sprintf("name: etcd-%d\ndata-dir: /var/lib/etcd\nlisten-client-urls: %s\nadvertise-client-urls: %[2]s\nlisten-peer-urls: %s\n"+
			"initial-advertise-peer-urls: %[3]s\ninitial-cluster: %s\nclient-transport-security: %s\npeer-transport-security: %s\n",
			m.number, m.URL(m.number), m.peerURL(m.number), m.roster(","), fmt.Sprintf(tls, dir, "server"), fmt.Sprintf(tls, dir, "peer")))
		m.flags = []string{"--config-file=" + inside + "etcd.yaml"}
	}
}

// All lists them, the harmless ones last.
var All = []Change{
	{"The flags name the host's paths, and nothing sets ETCD_SSL_DIR", "path-missing", "no such file or directory", func(m *member) {
		m.point(sslDir)
		m.env = slices.Delete(m.env, 1, 2)
	}},
	{"The flags name the host's paths, though the mount is set", "path-missing", "no such file or directory", func(m *member) { m.point(sslDir) }},
	{"The mount is of another directory", "path-missing", "no such file or directory", exporting("ETCD_SSL_DIR=/var/ssl")},
	{"A file's name is misspelt", "path-missing", "no such file or directory", setting("peer-key-file", inside+"peer_key.pem")},
	{"A link leads out of the mount", "path-missing", "no such file or directory", func(m *member) {
		m.links["current.pem"] = sslDir + "peer.pem"
		m.set("peer-cert-file", inside+"current.pem")
	}},
	{"A config file names the host's paths", "path-missing", "no such file or directory", configFile(sslDir)},
	{"The WAL is outside the mounts", "path-missing", "permission denied", setting("wal-dir", "/var/lib/etcd-wal")},
	{"A key belongs to root", "permission-denied", "permission denied", keyAs("0600", "")},
	{"A mode is decimal", "permission-denied", "permission denied", keyAs("440", "user: {id: 500}, group: {id: 500}")},
	{"The directory is closed", "permission-denied", "permission denied", func(m *member) { m.dirMode = "0700" }},

	{"The server certificate is for serverAuth only", "usage-missing", "incompatible key usage", reissuing("server", serverOnly)},
	{"The server certificate is for clientAuth only", "usage-missing", "incompatible key usage", reissuing("server", clientOnly)},
	{"The peer certificates are for serverAuth only", "usage-missing", "incompatible key usage", reissuing("peer", serverOnly)},
	{"An intermediate is for serverAuth only", "usage-missing", "incompatible key usage", throughIntermediate(true, serverOnly)},
	{"The peer certificates cover only loopback", "san-missing", "certificate is valid for", reissuing("peer", kit.For("127.0.0.1"))},
	{"The address is only in the CN", "san-missing", "relies on legacy Common Name", func(m *member) {
		m.issue("server", m.CA, kit.For(), func(c *x509.Certificate) { c.Subject.CommonName = m.ip })
	}},
	{"The peer certificates have expired", "expired", "certificate has expired or is not yet valid", reissuing("peer", kit.Between(2020, 2021))},
	{"The server certificate is not valid yet", "expired", "certificate has expired or is not yet valid", reissuing("server", kit.Between(2119, 2120))},
	{"An intermediate has expired", "expired", "certificate has expired or is not yet valid", throughIntermediate(true, kit.Between(2020, 2021))},
	{"The CA was made twice", "untrusted", "certificate signed by unknown authority", func(m *member) { m.issue("peer", kit.NewCA(m, "etcd CA", always)) }},
	{"An intermediate is missing", "untrusted", "certificate signed by unknown authority", throughIntermediate(false)},
	{"A leaf has signed the peer certificates", "not-ca", "parent certificate cannot sign this kind of certificate", throughIntermediate(true, func(c *x509.Certificate) { c.IsCA = false })},
	{"The CA's name constraints leave the address out", "cert-refused", "is not authorized to sign for this name", throughIntermediate(true, kit.Within("192.0.2.0/24"))},
	{"Peers must have another CN", "name-refused", "client certificate authentication failed", setting("peer-cert-allowed-cn", "etcd-peer")},
	{"A key is another certificate's", "key-mismatch", "private key does not match public key", setting("peer-key-file", inside+"server-key.pem")},
	{"The CA comes before the leaf", "key-mismatch", "private key does not match public key", func(m *member) { m.put("peer.pem", m.CA.PEM()+m.files["peer.pem"].contents) }},
	{"Certificate and key are swapped", "cert-unreadable", "failed to find certificate PEM data", all(setting("cert-file", inside+"server-key.pem"), setting("key-file", inside+"server.pem"))},
	{"A certificate is DER", "cert-unreadable", "failed to find any PEM data", editing("peer.pem", der)},
	{"A certificate starts with a byte order mark", "cert-unreadable", "failed to find any PEM data", editing("peer.pem", func(s string) string { return "\ufeff" + s })},
	{"A key is encrypted", "cert-unreadable", "failed to parse private key", func(m *member) {
		m.files["peer-key.pem"].contents = string(kit.Read(m, kit.Path("testdata/certs/forms/key-encrypted.pem")))
	}},
	{"The CA file holds the CA's key too", "cert-unreadable", "malformed", func(m *member) { m.put("ca.pem", m.CA.PEM()+m.CA.KeyPEM()) }},
	{"A revocation list is PEM", "cert-unreadable", "malformed crl", revocations(true)},

	{"A flag has lost its = and gained a dash", "flag-syntax", "bad flag syntax", func(m *member) { m.flags[0] = "-" + strings.Replace(m.flags[0], "=", "", 1) }},
	{"A boolean's value is a word of its own", "flag-syntax", "is not a valid flag", adding("--pre-vote true")},
	{"A flag left in an earlier release", "flag-unknown", "flag provided but not defined", setting("ca-file", inside+"ca.pem")},
	{"A number has a unit", "flag-value", "invalid value", setting("heartbeat-interval", "100ms")},
	{"A retention is in days", "flag-value", "error parsing CompactionRetention", setting("auto-compaction-retention", "1d")},
	{"etcd is to listen on a name", "flag-value", "expected IP in URL for binding", setting("listen-metrics-urls", "http://etcd.example.com:2381")},
	{"A URL ends in a slash", "flag-value", "URL must not contain a path", func(m *member) { m.set("advertise-client-urls", m.URL(m.number)+"/") }},
	{"A cipher suite has OpenSSL's name", "flag-value", "unexpected TLS cipher suite", setting("cipher-suites", "ECDHE-ECDSA-AES128-GCM-SHA256")},
	{"The data directory is a flag, and Flatcar's variable", "flag-conflict", "conflicting environment variable", setting("data-dir", "/var/lib/etcd")},
	{"The heartbeat is too slow for the election timeout", "flag-conflict", "should be at least as 5 times as", setting("heartbeat-interval", "500")},
	{"No client URL is advertised", "flag-conflict", "--advertise-client-urls is required", func(m *member) { m.drop("advertise-client-urls") }},
	{"Metrics are on the client port", "flag-conflict", "address already in use", func(m *member) { m.set("listen-metrics-urls", m.URL(m.number)) }},
	{
		"The cipher suites are for RSA, and the keys ECDSA", "flag-conflict", "no cipher suite supported",
		all(setting("tls-max-version", "TLS1.2"), setting("cipher-suites", "TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256")),
	},
	{"There is both a list and discovery", "flag-conflict", "multiple discovery or bootstrap flags are set", setting("discovery", "http://127.0.0.1:1/token")},
	{"The list has a space after each comma", "membership", "couldn't find local name", func(m *member) { m.set("initial-cluster", `"`+m.roster(", ")+`"`) }},
	{"The member has no name", "membership", "couldn't find local name", func(m *member) { m.env = m.env[:2] }},
	{"Each member has its own token", "membership", "cluster ID mismatch", func(m *member) { m.set("initial-cluster-token", fmt.Sprint("token-", m.number)) }},
	{"Peers listen with http", "scheme-mismatch", "first record does not look like a TLS handshake", func(m *member) {
		m.set("listen-peer-urls", strings.Replace(m.peerURL(m.number), "https", "http", 1))
	}},
	{"https has no certificate", "scheme-mismatch", "must be provided for client url", func(m *member) { m.drop("cert-file"); m.drop("key-file") }},
	{"Peers listen on another port", "not-listening", "connection refused", func(m *member) { m.set("listen-peer-urls", "https://"+m.ip+":0") }},

	{Name: "Nothing changes", Apply: all()},
	{Name: "A key belongs to root and etcd's group", Apply: keyAs("0640", "group: {id: 232}")},
	{Name: "A key's owner is given by name", Apply: keyAs("0400", "user: {name: etcd}")},
	{Name: "Anyone may read a key", Apply: keyAs("0644", "")},
	{Name: "etcd runs as root", Apply: all(keyAs("0600", ""), exporting("ETCD_USER=root"))},
	{Name: "A link stays inside the mount", Apply: func(m *member) {
		m.links["current.pem"] = "peer.pem"
		m.set("peer-cert-file", inside+"current.pem")
	}},
	{Name: "The settings are in a config file", Apply: configFile(inside)},
	{Name: "A flag is a variable", Apply: all(func(m *member) { m.drop("cert-file") }, exporting("ETCD_CERT_FILE="+inside+"server.pem"))},
	{Name: "A flag is in ETCD_OPTS", Apply: all(func(m *member) { m.drop("cert-file") }, exporting(`"ETCD_OPTS=--cert-file `+inside+`server.pem"`))},
	{Name: "The name is a flag, which the wrapper allows for", Apply: func(m *member) { m.env = m.env[:2]; m.set("name", fmt.Sprint("etcd-", m.number)) }},
	{Name: "A flag has one dash, and another comes twice", Apply: adding("-pre-vote", "--heartbeat-interval=900", "--heartbeat-interval 50")},
	{Name: "A variable is misspelt", Apply: exporting("ETCD_HEARTBEAT_INTERVALL=500")},
	{Name: "A list of URLs has a space after its comma", Apply: func(m *member) {
		m.set("advertise-client-urls", fmt.Sprintf(`"%s, https://127.0.0.1:%d"`, m.URL(m.number), m.ClientPort))
	}},
	{Name: "The certificates name no usage", Apply: all(reissuing("server", kit.Only()), reissuing("peer", kit.Only()))},
	{Name: "The gateway has a certificate of its own", Apply: all(reissuing("server", serverOnly), reissuing("gateway", clientOnly),
		setting("client-cert-file", inside+"gateway.pem"), setting("client-key-file", inside+"gateway-key.pem"))},
	{Name: "Clients need no certificate, so serverAuth is enough", Apply: all(reissuing("server", serverOnly), func(m *member) { m.drop("trusted-ca-file"); m.drop("client-cert-auth") })},
	{Name: "The peers' CA is only in the mount, where Go finds it", Apply: func(m *member) { m.drop("peer-trusted-ca-file") }},
	{Name: "An intermediate follows the leaf", Apply: throughIntermediate(true)},
	{Name: "The CA file also has an expired, unrelated CA", Apply: func(m *member) { m.put("ca.pem", kit.NewCA(m, "old CA", kit.Between(2020, 2021)).PEM()+m.CA.PEM()) }},
	{Name: "A certificate has CRLF and leading text", Apply: editing("peer.pem", func(s string) string { return strings.ReplaceAll("subject=peer\n"+s, "\n", "\r\n") })},
	{Name: "Certificate and key share a file", Apply: func(m *member) {
		m.files["peer-key.pem"].contents += m.files["peer.pem"].contents
		m.set("peer-cert-file", inside+"peer-key.pem")
	}},
	{Name: "A revocation list is DER", Apply: revocations(false)},
	{Name: "Peers must have the CN that they have", Apply: setting("peer-cert-allowed-cn", "other,peer")},
	{Name: "The cipher suites are for RSA, and TLS 1.3 is on", Apply: setting("cipher-suites", "TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256")},
}
