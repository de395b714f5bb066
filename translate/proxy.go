package translate

import (
	"net/url"
	"slices"
	"strings"

	"golang.org/x/net/http/httpproxy"

	"github.com/kindling-tls/kindling/internal/spec"
	"github.com/kindling-tls/kindling/internal/target"
)

// proxy exports both spellings, since tools disagree on which they read. The
// container runtime is a service, and gets them like any other.
func (b *builder) proxy() {
	p := b.cluster.Proxy
	if p == nil {
		return
	}
	for _, v := range [][2]string{{"http_proxy", p.HTTP}, {"https_proxy", p.HTTPS}, {"no_proxy", strings.Join(b.noProxy(), ",")}} {
		if name, value := v[0], v[1]; value != "" {
			b.export(name, value, p.Origin)
			b.export(strings.ToUpper(name), value, p.Origin)
		}
	}
}

// noProxy lists the hosts to reach directly. A member's list has no later joiner
// in it, so that adding one changes no member's config.
func (b *builder) noProxy() []string {
	hosts := slices.Concat([]string{"localhost", "127.0.0.1", "::1"}, target.MetadataHosts)
	if e := b.cluster.Etcd; e != nil {
		var urls []string
		for _, m := range append(slices.Clip(e.Founders), b.node) {
			urls = slices.Concat(urls, m.ClientURLs, m.PeerURLs)
		}
		if b.node.Client {
			urls = append(urls, b.endpoints()...)
		}
		for _, url := range urls {
			if host := spec.HostOf(url); !host.IsPlaceholder() {
				hosts = append(hosts, string(host))
			}
		}
	}
	var unique []string
	for _, host := range append(hosts, b.cluster.Proxy.NoProxy...) {
		if host == "*" {
			return []string{host} // most tools know it only by itself
		}
		if !slices.Contains(unique, host) {
			unique = append(unique, host)
		}
	}
	return unique
}

// proxyFor returns the proxy through which the node reaches a URL, or "".
func (b *builder) proxyFor(address string) string {
	p := b.cluster.Proxy
	u, err := url.Parse(address)
	if p == nil || err != nil {
		return ""
	}
	config := httpproxy.Config{HTTPProxy: p.HTTP, HTTPSProxy: p.HTTPS, NoProxy: strings.Join(b.noProxy(), ",")}
	if proxy, _ := config.ProxyFunc()(u); proxy != nil {
		return proxy.String()
	}
	return ""
}
