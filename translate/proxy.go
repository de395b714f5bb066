package translate

import (
	"net/url"
	"slices"
	"strings"

	"golang.org/x/net/http/httpproxy"

	"github.com/kindling-tls/kindling/internal/spec"
)

// proxy sets the variables. The container runtime is a service, and gets them
// like any other.
func (b *builder) proxy() {
	p := b.cluster.Proxy
	if p == nil {
		return
	}
	for _, v := range p.Variables(b.noProxy()) {
		b.export(v.Name, v.Value, p.Origin)
	}
}

// noProxy lists the hosts to reach directly. A member's list has no later joiner
// in it, so that adding one changes no member's config.
func (b *builder) noProxy() []string {
	var hosts []string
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
	return b.cluster.Proxy.Direct(hosts...)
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
