package importer

import (
	"strconv"

	"github.com/kindling-tls/kindling/internal/source"
	"github.com/kindling-tls/kindling/internal/spec"
)

func (im *importer) discovery() {
	d := source.Mapping()
	set(d, "url", im.take("discovery").Text)
	set(d, "srv", im.take("discovery-srv").Text)
	set(d, "token", im.take("discovery-token").Text)
	if endpoints := im.take("discovery-endpoints").List(); endpoints != nil {
		source.Set(d, "endpoints", source.Strs(endpoints...))
	}
	if len(d.Content) > 0 {
		source.Set(im.block, "discovery", d)
	}
}

// options carries over every other setting that this release has, and lists the rest.
func (im *importer) options() {
	options := source.Mapping()
	for _, f := range append(im.etcd.Settings(), im.etcd.Flags...) {
		if im.taken[f.Name] {
			continue
		}
		text := im.take(f.Name).Text
		_, err := strconv.Atoi(text)
		switch {
		case !im.etcd.Has(f.Name):
			im.leftOut(f, im.etcd.Version.FlagFix(f.Name), "%s is left out, because etcd %s does not have it", f.Name, im.etcd.Version)
		case spec.ManagedFlags[f.Name] != "":
			im.leftOut(f, spec.ManagedFlags[f.Name], "%s is left out, because a spec cannot set it", f.Name)
		case err == nil && text[0] != '0' || text == "true" || text == "false":
			source.Set(options, f.Name, source.Plain(text))
		default:
			set(options, f.Name, text)
		}
	}
	if len(options.Content) > 0 {
		source.Set(im.block, "options", options)
	}
}
