package importer

import (
	"cmp"
	"maps"
	"net"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/kindling-tls/kindling/internal/source"
	"github.com/kindling-tls/kindling/internal/spec"
)

// split returns a URL's host and port.
func split(url string) (host, port string) {
	_, authority, _ := strings.Cut(url, "://")
	_, port, _ = net.SplitHostPort(strings.TrimSuffix(authority, "/"))
	return string(spec.HostOf(url)), port
}

// urls takes a list, and returns it for https, which is all that kindling sets up.
func (im *importer) urls(name string) []string {
	f := im.take(name)
	if strings.Contains(f.Text, "http://") && !im.taken["http"] {
		im.taken["http"] = true
		im.leftOut(f, "point clients at https, with a certificate; a running cluster also needs etcdctl member update", "the spec has https wherever the config has http")
	}
	f.Text = strings.ReplaceAll(f.Text, "http://", "https://")
	return f.List()
}

func (im *importer) members() {
	name, roster := im.take("name"), map[string]string{}
	for _, item := range im.urls("initial-cluster") {
		if member, url, _ := strings.Cut(item, "="); roster[member] == "" {
			roster[member] = url
		}
	}
	clientURLs, peerURLs := im.urls("advertise-client-urls"), im.urls("initial-advertise-peer-urls")
	peer, peerPort := split(append(peerURLs, cmp.Or(roster[name.Text], "https://127.0.0.1:2380"))[0])
	client, clientPort := split(append(clientURLs, spec.Address(peer).URL(2379))[0])
	if ip := spec.Address(client).IP(); ip.IsUnspecified() || client == "localhost" {
		client = peer
	}
	for _, port := range [][3]string{{"client_port", clientPort, "2379"}, {"peer_port", peerPort, "2380"}} {
		if port[1] != port[2] && port[1] != "" {
			source.Set(im.block, port[0], source.Plain(port[1]))
		}
	}

	if name.Text == "" || name.Unknown() || len(spec.PlaceholdersIn(name.Text)) > 0 {
		im.leftOut(name, "add a node for each machine that boots from this config", "a member's name cannot come from the machine, so this one is etcd-1")
		name.Text = "etcd-1"
	}
	set(im.own, "name", hostName(name.Text))
	if set(im.own, "address", client); peer != client {
		set(im.own, "peer_address", peer)
	}
	joins := im.take("initial-cluster-state").Text == "existing" && len(roster) > 1
	if joins {
		source.Set(im.own, "join", source.Plain("true"))
	}
	im.ownURLs("advertise-client-urls", clientURLs)
	im.ownURLs("initial-advertise-peer-urls", peerURLs)
	im.ownURLs("listen-client-urls", im.urls("listen-client-urls"))
	im.ownURLs("listen-peer-urls", im.urls("listen-peer-urls"))

	im.nodes = []*yaml.Node{im.own}
	for _, member := range slices.Sorted(maps.Keys(roster)) {
		if host, _ := split(roster[member]); member != name.Text {
			im.nodes = append(im.nodes, source.Mapping(source.Strs("name", hostName(member), "address", host).Content...))
		}
	}
	slices.SortFunc(im.nodes, func(a, b *yaml.Node) int { return strings.Compare(source.Text(a, "name"), source.Text(b, "name")) })
}

func hostName(name string) string { return strings.ReplaceAll(strings.ToLower(name), "_", "-") }

// ownURLs keeps a list as an option only if it says more than the node's address does.
func (im *importer) ownURLs(flag string, urls []string) {
	usual := []string{source.Text(im.own, "address"), source.Text(im.own, "peer_address"), "127.0.0.1", "localhost"}
	_, firstPort := split(append(urls, "")[0])
	if slices.ContainsFunc(urls, func(url string) bool {
		host, port := split(url)
		return port != firstPort || !slices.Contains(usual, host) && (strings.HasPrefix(flag, "listen") || host != "0.0.0.0")
	}) {
		source.Append(im.own, []string{"options", flag}, source.Strs(urls...).Content...)
	}
}
