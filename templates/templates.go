// Package templates holds the text of the units, drop-ins and scripts that
// kindling writes. Decisions are made elsewhere, and values arrive here quoted.
package templates

import (
	"embed"
	"io/fs"
)

//go:embed *.tmpl
var files embed.FS

// FS returns the templates, in the syntax of text/template. They are here to be
// read: their names and fields may change in any release.
func FS() fs.FS { return files }
