// Package userdata inserts trust, or a node's whole config, into user data that
// someone else wrote, and takes it out again. It answers with edits rather than
// new text, so that a caller can make them wherever the text is really written.
//
// The text may have holes, as package splice defines them.
package userdata

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/kindling-tls/kindling/internal/problem"
	"github.com/kindling-tls/kindling/internal/splice"
)

// A Result is what is to be done to some user data.
type Result struct {
	Edits    []splice.Edit
	Problems []Problem
	// Node names the node whose config the edits remove, if they do.
	Node string
}

// A Problem is something that the user should know of a place in the text.
type Problem struct {
	Kind problem.Kind
	// Cause reads on from "the user data".
	problem.Fault
	Offset int
}

// Insert returns the edits that add the payload to user data that has none.
func Insert(data string, payload *Payload) Result {
	p := patcher{payload: payload}
	return p.unwrap(data, p.document)
}

// Remove returns the edits that undo [Insert]. They leave nothing of what
// [Payload.Whole] made.
func Remove(data string) Result {
	var p patcher
	return p.unwrap(data, p.document)
}

// A patcher walks one piece of user data.
type patcher struct {
	// payload is nil when blocks are being removed.
	payload *Payload
	// wrappers counts the encodings and documents around the text at hand.
	wrappers int
}

func (p *patcher) removing() bool { return p.payload == nil }

// A role is what one script or cloud-config has to do.
type role struct {
	// installs is true for the first to run. The others only export the variables.
	installs  bool
	everyBoot bool
}

func edit(edits ...splice.Edit) Result { return Result{Edits: edits} }

func fault(kind problem.Kind, offset int, fix, cause string, args ...any) Result {
	return Result{Problems: []Problem{{kind, problem.Fault{Cause: fmt.Sprintf(cause, args...), Fix: fix}, offset}}}
}

// cannot reports text that takes no block. Such text has none to remove, either.
func (p *patcher) cannot(fix, cause string, args ...any) Result {
	if p.removing() {
		return Result{}
	}
	return fault(problem.Unpatchable, 0, fix, cause, args...)
}

// add takes in the result for another part of the same text.
func (r *Result) add(other Result) {
	r.Edits, r.Problems = append(r.Edits, other.Edits...), append(r.Problems, other.Problems...)
	if other.Node != "" {
		r.Node = other.Node
	}
}

// within returns the result for the text in which this one starts at an offset.
func (r Result) within(offset int) Result {
	for i := range r.Edits {
		r.Edits[i].Start += offset
		r.Edits[i].End += offset
	}
	for i := range r.Problems {
		r.Problems[i].Offset += offset
	}
	return r
}

// The headers by which cloud-init tells what it has been given.
const (
	shebang           = "#!"
	cloudConfigHeader = "#cloud-config"
	boothookHeader    = "#cloud-boothook"
	jinjaHeader       = "## template: jinja"
)

var buriedHeader = regexp.MustCompile(`\A(?:(?:#.*|---)?\n)+(?:#!|#cloud-config)`)

// How user data starts that is valid, and that no block can go into.
var closedHeaders = []struct{ header, cause, fix string }{
	{"#include", "only names other user data, which is fetched at boot", "patch the files that it names"},
	{"#cloud-config-archive", "is a cloud-config archive", "write it as a MIME document"},
	{"#cloud-config-jsonp", "is a JSON patch of a cloud-config", "write it as a cloud-config"},
	{"#part-handler", "is a part handler", "put it in a MIME document, beside the parts that it handles"},
	{"version: 1.", "is a list of tasks for EC2Launch", "write it as a <powershell> script"},
	{"[settings", "is Bottlerocket's settings", "add the CAs under settings.pki"},
}

// hasHeader compares as cloud-init does.
func hasHeader(text, header string) bool {
	text = strings.TrimSpace(text)
	return len(text) >= len(header) && strings.EqualFold(text[:len(header)], header)
}

// startsUnknown reports whether a substitution, or Jinja, may yet supply a header.
func startsUnknown(text string) bool {
	text = strings.TrimSpace(text)
	return strings.IndexFunc(text, splice.IsHole) == 0 || splice.HasJinja(text[:min(2, len(text))])
}

// headerEnd returns where the first line that is not blank ends.
func headerEnd(text string) int {
	return splice.LineEnd(text, len(text)-len(strings.TrimLeft(text, " \t\n")))
}

func afterHeader(text string) int { return min(headerEnd(text)+1, len(text)) }

// document patches user data as a whole.
func (p *patcher) document(text string) Result {
	switch {
	case IsMIME(text):
		return p.mime(text)
	case isIgnition(text):
		return p.ignition(text)
	case isWindows(text):
		return p.windows(text)
	}
	r := p.byHeader(text, role{installs: true})
	if p.removing() && len(r.Edits) > 0 && splice.Apply(text, r.Edits) == emptyScript {
		r.Edits = []splice.Edit{splice.Delete(0, len(text))}
	}
	return r
}

// byHeader patches text as what its first line says that it is.
func (p *patcher) byHeader(text string, as role) Result {
	for _, closed := range closedHeaders {
		if hasHeader(text, closed.header) {
			return p.cannot(closed.fix, "%s", closed.cause)
		}
	}
	switch {
	case hasHeader(text, jinjaHeader) && !hasHeader(text[afterHeader(text):], jinjaHeader):
		return p.byHeader(text[afterHeader(text):], as).within(afterHeader(text))
	case hasHeader(text, cloudConfigHeader):
		return p.cloudConfig(text, as)
	case hasHeader(text, boothookHeader):
		return p.boothook(text, as)
	case hasHeader(text, shebang):
		return p.script(text, as)
	case strings.TrimSpace(text) == "":
		return p.cannot("give it a script, if only the line #!/bin/sh", "is empty")
	case startsUnknown(text):
		return p.cannot("patch the text where it comes from, with kindling userdata", "starts with text that is not known here")
	case buriedHeader.MatchString(text):
		return p.cannot("move the header to the very start", "has no valid header on its first line, only further down, so it never runs")
	}
	return p.cannot("start it with a line such as #!/bin/bash, #cloud-config or <powershell>", "has no valid header, so it never runs")
}
