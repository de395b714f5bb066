// Package importer turns a Container Linux Config into a spec. It starts from the
// etcd process that the config would run, however that is spelt.
package importer

import (
	"cmp"
	"maps"
	"net"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/kindling-tls/kindling/diag"
	"github.com/kindling-tls/kindling/internal/clc"
	"github.com/kindling-tls/kindling/internal/format"
	"github.com/kindling-tls/kindling/internal/launch"
	"github.com/kindling-tls/kindling/internal/machine"
	"github.com/kindling-tls/kindling/internal/problem"
	"github.com/kindling-tls/kindling/internal/source"
	"github.com/kindling-tls/kindling/internal/spec"
	"github.com/kindling-tls/kindling/internal/target"
	"github.com/kindling-tls/kindling/schema"
)

type importer struct {
	platform string
	machine  *machine.Machine
	etcd     *launch.Etcd
	// The parts of the spec that is being made.
	root, block, own *yaml.Node
	nodes            []*yaml.Node
	// taken holds the flags and the files that the spec already stands for.
	taken map[string]bool
	diags diag.List
}

// Import returns the spec; nil if there is an error. It holds the config's keys.
func Import(file *source.File, platform, filesDir string) ([]byte, diag.List) {
	tree, diags := file.YAML()
	if diags.Has(diag.Error) {
		return nil, diags
	}
	has := func(key string) bool { return source.Get(tree, key) != nil }
	if has("variant") || source.Text(tree, "ignition", "version") != "" || !slices.ContainsFunc(clc.Keys, has) {
		return nil, diag.List{problem.Rejected.At(file.Pos(tree), "this is not a Container Linux Config").Fix("a Butane file needs no import: name it under butane in a spec")}
	}
	converted, diags := clc.Convert(file, tree, platform)
	rest, more := format.ReadButane(file, converted.Tree, filesDir)
	if diags.Add(more...); diags.Has(diag.Error) {
		return nil, diags
	}
	rest.Absorb(&machine.Machine{Entries: converted.Entries, Services: converted.Services})

	im := &importer{platform: platform, machine: &rest.Machine, root: source.Mapping(), taken: map[string]bool{}, diags: diags}
	source.Set(im.root, "version", source.Plain("1"))
	set(im.root, "os", "flatcar")
	set(im.root, "platform", platform)
	for _, etcd := range launch.Etcds(im.machine, target.Flatcar) {
		if etcd.Unit == target.EtcdUnit && im.etcd == nil {
			im.etcd = etcd
			im.cluster()
		}
	}
	im.snippet(file, converted.Tree)
	if im.diags.Has(diag.Error) {
		return nil, im.diags
	}
	text := source.EncodeYAML(im.root)
	_, remaining := schema.Parse("the spec", text, filesDir)
	for _, d := range remaining {
		if d.Severity == diag.Error && d.Code != problem.FileUnreadable.Code { // those have been listed
			im.diags.Add(problem.LeftOut.At(diag.Pos{File: file.Name}, "the spec needs a change on its line %d before it renders: %s", d.Line, d.Message).Fix("%s", d.Hint))
		}
	}
	return text, im.diags
}

func set(n *yaml.Node, key, text string) {
	if text != "" {
		source.Set(n, key, source.Str(text))
	}
}

func (im *importer) leftOut(f launch.Flag, fix, cause string, args ...any) {
	im.diags.Add(problem.LeftOut.At(f.Origin.Pos, cause, args...).Fix("%s", fix))
}

// take returns a setting, with placeholders as a spec writes them.
func (im *importer) take(name string) launch.Flag {
	im.taken[name] = true
	f := im.etcd.Get(name)
	for _, p := range target.Placeholders {
		if variable := target.Platforms[cmp.Or(im.platform, "custom")].Variable(target.Flatcar, p); variable != "" {
			f.Text = strings.ReplaceAll(f.Text, launch.Unknown(variable), string(p))
		}
	}
	if len(spec.PlaceholdersIn(f.Text)) > 0 && im.platform == "" && !im.diags.Has(diag.Error) {
		im.diags.Add(problem.Placeholder.At(f.Origin.Pos, "a placeholder's value depends on the platform").Fix("name it with --platform"))
	}
	return f
}

func (im *importer) cluster() {
	im.block, im.own = source.Mapping(), source.Mapping()
	source.Set(im.root, "etcd", im.block)
	if im.etcd.Stray != nil {
		im.diags.Add(problem.FlagSyntax.At(im.etcd.Stray.Origin.Pos, "%s is not a well-formed flag", source.Quote(im.etcd.Stray.Text)).Fix("correct it, and import again"))
	}
	if im.etcd.Version == (target.Version{}) {
		im.etcd.Version, _ = target.ParseVersion(target.WrapperDefaults["ETCD_IMAGE_TAG"])
		im.leftOut(launch.Flag{Value: im.etcd.Env["ETCD_IMAGE_TAG"]}, "a cluster that has data must be upgraded one minor version at a time",
			"this release of etcd is too old, so the spec has %s", im.etcd.Version)
	}
	set(im.block, "version", im.etcd.Version.String())
	if image := strings.TrimPrefix(im.etcd.Env["ETCD_IMAGE_URL"].Text, "docker://"); image != target.EtcdImage {
		set(im.block, "image", image)
	}
	dataDir, mounted := im.etcd.HostPath(im.take("data-dir").Text)
	if !mounted {
		dataDir = im.take("data-dir").Text
	}
	if dataDir != target.ContainerDataDir {
		set(im.block, "data_dir", dataDir)
	}
	im.members()
	im.discovery()
	im.tls()
	im.options()
	source.Append(im.root, []string{"nodes"}, im.nodes...)
}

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

// snippet puts what is left of the config into the spec, as Butane.
func (im *importer) snippet(file *source.File, tree *yaml.Node) {
	if files := source.Get(tree, "storage", "files"); files != nil {
		files.Content = slices.DeleteFunc(files.Content, func(f *yaml.Node) bool { return im.taken[path.Clean(source.Text(f, "path"))] })
		for _, f := range files.Content {
			if e := im.machine.Find(source.Text(f, "path")); e != nil && source.Text(f, "contents", "local") != "" && machine.Fits(strings.ReplaceAll(e.Contents, "\n", "")) {
				source.Set(f, "contents", source.Mapping(source.Strs("inline", e.Contents).Content...))
			}
		}
	}
	if units := source.Get(tree, "systemd", "units"); units != nil && im.etcd != nil {
		units.Content = slices.DeleteFunc(units.Content, func(u *yaml.Node) bool { return source.Text(u, "name") == target.EtcdUnit && !im.trimUnit(file, u) })
	}
	if prune(tree); len(tree.Content) <= 4 { // its variant and version
		return
	}
	im.stranded(string(source.EncodeYAML(tree)))
	holder := im.root
	if len(im.nodes) > 1 { // it was this machine's config, and may have its name or address in it
		holder = im.own
	}
	source.Set(holder, "butane", source.Strs(string(source.EncodeYAML(tree))))
}

// trimUnit drops from etcd's unit what the spec now says, and reports whether anything is left.
func (im *importer) trimUnit(file *source.File, unit *yaml.Node) bool {
	if contents := source.Get(unit, "contents"); contents != nil {
		im.diags.Add(problem.LeftOut.At(file.Pos(contents), "of this unit, only etcd's own settings are carried over").Fix("put anything else into a drop-in"))
	}
	var kept []*yaml.Node
	for _, dropin := range source.Items(unit, "dropins") {
		var text, section string
		for _, s := range machine.ParseUnit(&machine.Entry{Contents: source.Text(dropin, "contents")}) {
			if s.Key == "Environment" && s.Value != "" {
				if s.Value = im.otherVariables(file.Pos(source.Get(dropin, "contents")), s.Value); s.Value == "" {
					continue
				}
			}
			if s.Key == "ExecStart" {
				continue
			}
			if s.Section != section {
				section, text = s.Section, text+"["+s.Section+"]\n"
			}
			text += s.Key + "=" + s.Value + "\n"
		}
		if set(dropin, "contents", text); text != "" {
			kept = append(kept, dropin)
		}
	}
	unit.Content = source.Strs("name", target.EtcdUnit).Content
	source.Append(unit, []string{"dropins"}, kept...)
	return len(kept) > 0
}

// assignment is one word of an Environment= line, with its quotes and specifiers as written.
var assignment = regexp.MustCompile(`(?:"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|\\.|\S)+`)

// otherVariables returns an Environment= line without etcd's variables, and rkt's.
func (im *importer) otherVariables(at diag.Pos, line string) string {
	return strings.Join(slices.DeleteFunc(assignment.FindAllString(line, -1), func(word string) bool {
		name, _, _ := strings.Cut(strings.TrimLeft(word, `"'`), "=")
		if strings.HasPrefix(name, "RKT_") {
			im.diags.Add(problem.LeftOut.At(at, "%s is left out, because Flatcar runs etcd with docker and ignores it", name).
				Fix("kindling mounts the certificates and the data; do without any other mount"))
		}
		return strings.HasPrefix(name, "RKT_") || strings.HasPrefix(name, "ETCD_")
	}), " ")
}

// stranded lists the files that moved into the spec, and that the rest still names.
func (im *importer) stranded(rest string) {
	for _, e := range im.machine.Entries {
		if im.taken[e.Path] && strings.Contains(rest, e.Path) {
			im.diags.Add(problem.LeftOut.At(e.Origin.Pos, "%s moves into etcd.tls, and the rest of the config still names it by this path", e.Path).
				Fix("use the path that kindling inspect shows for the rendered config"))
		}
	}
}

// prune removes empty lists and mappings.
func prune(n *yaml.Node) {
	for key, v := range source.Pairs(n) {
		if prune(v); v.Kind != yaml.ScalarNode && len(v.Content) == 0 {
			source.Remove(n, key.Value)
		}
	}
}
