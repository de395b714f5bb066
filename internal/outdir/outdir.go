// Package outdir writes configs into a folder, for their owner's eyes only.
package outdir

import (
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/kindling-tls/kindling/diag"
	"github.com/kindling-tls/kindling/internal/problem"
	"github.com/kindling-tls/kindling/internal/safefile"
	"github.com/kindling-tls/kindling/internal/spec"
	"github.com/kindling-tls/kindling/internal/store"
	"github.com/kindling-tls/kindling/translate"
)

func files(dir string, configs []translate.Config) (list []safefile.File) {
	for _, c := range configs {
		list = append(list, safefile.File{Path: filepath.Join(dir, c.Filename), Data: c.Data, Mode: 0o600})
		if c.Pointer != nil {
			list = append(list, safefile.File{Path: filepath.Join(dir, c.Node+".pointer.ign"), Data: c.Pointer, Mode: 0o600})
		}
	}
	return list
}

// Check is [Guard] for configs.
func Check(c *spec.Cluster, dir string, configs []translate.Config) diag.List {
	var names []string
	for _, file := range files(dir, configs) {
		names = append(names, filepath.Base(file.Path))
	}
	return Guard(c, dir, names...)
}

// Guard refuses to write into the store, or over the spec or a file that it names.
// The output is the named files in a folder or, without names, the path itself.
func Guard(c *spec.Cluster, path string, names ...string) (diags diag.List) {
	for _, input := range c.Inputs {
		if base := filepath.Base(input); safefile.Same(input, path) || slices.Contains(names, base) && safefile.Same(input, filepath.Join(path, base)) {
			diags.Add(problem.Collision.At(diag.Pos{File: input}, "the output would be written over this file").Fix("choose another place for it"))
		}
	}
	for _, folder := range append([]string{"store.json"}, store.Folders...) {
		for dir, _ := filepath.Abs(path); dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
			if safefile.Same(dir, filepath.Join(c.PKI.Dir.Value, folder)) {
				diags.Add(problem.Collision.At(diag.Pos{File: path}, "this is among the store's own files").Fix("choose another place for the output"))
			}
		}
	}
	return diags
}

// Stale lists the configs in a folder of kindling's own that a whole run did not write.
func Stale(dir string, configs []translate.Config) (names []string) {
	if ignored, _ := os.ReadFile(filepath.Join(dir, ".gitignore")); string(ignored) != "*\n" {
		return nil
	}
	written := map[string]bool{".gitignore": true}
	for _, file := range files(dir, configs) {
		written[filepath.Base(file.Path)] = true
	}
	present, _ := os.ReadDir(dir)
	for _, entry := range present {
		if !written[entry.Name()] {
			names = append(names, entry.Name())
		}
	}
	return names
}

// Write replaces all the configs or none, and keeps them out of git.
func Write(dir string, configs []translate.Config) error {
	return write(dir, files(dir, configs), true)
}

// WriteFiles is [Write] for files by name. Those that are not secret may be committed.
func WriteFiles(dir string, contents map[string][]byte, secret bool) error {
	var list []safefile.File
	for _, name := range slices.Sorted(maps.Keys(contents)) {
		list = append(list, safefile.File{Path: filepath.Join(dir, name), Data: contents[name], Mode: map[bool]os.FileMode{true: 0o600, false: 0o644}[secret]})
	}
	return write(dir, list, secret)
}

// write hides only its own files in a folder that holds other things too.
func write(dir string, list []safefile.File, secret bool) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	patterns := []string{"*"}
	if present, _ := os.ReadDir(dir); len(present) > 0 {
		patterns = []string{safefile.TempPattern}
		for _, file := range list {
			patterns = append(patterns, "/"+filepath.Base(file.Path))
		}
	}
	if !secret {
		patterns = nil
	}
	if err := safefile.Ignore(dir, patterns...); err != nil {
		return err
	}
	return safefile.Replace(list...)
}
