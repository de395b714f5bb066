package cli

import (
	"bytes"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"

	"github.com/rogpeppe/go-internal/diff"

	"github.com/kindling-tls/kindling/diag"
	"github.com/kindling-tls/kindling/internal/problem"
	"github.com/kindling-tls/kindling/internal/safefile"
	"github.com/kindling-tls/kindling/internal/userdata"
)

var hunkHeader = regexp.MustCompile(`(?m)^@@ .*\n`)

type patchedFile struct {
	path, name string
	before     []byte
	userdata.Report
}

func (f patchedFile) changed() bool { return !bytes.Equal(f.before, f.Data) }

func (p *patching) writes() bool { return !p.check && !p.diff }

func (p *patching) toStdout() bool {
	return p.writes() && !p.inPlace && (p.output == "" || p.output == "-")
}

func (p *patching) checkUsage(paths []string) error {
	readers := slices.DeleteFunc(slices.Concat(paths, p.cas, []string{p.spec}), func(path string) bool { return path != "-" })
	switch {
	case p.node != "" && p.spec == "":
		return usageError("--node needs --spec")
	case len(readers) > 1:
		return usageError("only one input can be stdin")
	case slices.Contains(paths, "-") && (p.inPlace || len(paths) > 1 && p.writes()):
		return usageError("stdin has no file to be written back to; give it alone, without --in-place")
	case len(paths) > 1 && p.toStdout():
		return usageError("several files need --in-place, -o FOLDER, --check or --diff")
	}
	return nil
}

// each patches the files in memory.
func (p *patching) each(paths []string, patch func(name string, data []byte) userdata.Report) error {
	for _, path := range paths {
		name, data, err := p.read(path)
		if err != nil { // it has been reported, and the others may have faults too
			continue
		}
		f := patchedFile{path, name, data, patch(name, data)}
		p.files = append(p.files, f)
		p.diags.Add(f.Diags...)
	}
	if p.failure == nil && p.diags.Has(diag.Error) {
		return errInput
	}
	return p.failure
}

// finish hands over all of the results or none. The fix is for having found nothing.
func (p *patching) finish(fix string) error {
	if !p.remove && !p.diags.Has(diag.Error) && !slices.ContainsFunc(p.files, func(f patchedFile) bool { return len(f.Done) > 0 }) {
		p.diags.Add(problem.NothingToPatch.At(diag.Pos{File: p.files[0].name}, "no user data was found that can be patched").Fix("%s", fix))
	}
	if err := p.judge(nil); err != nil {
		return err
	}
	var err error
	switch {
	case p.toStdout():
		err = p.print(p.files[0].Data)
	case p.writes():
		err = p.write()
	case p.diff:
		err = p.printDiffs()
	}
	if err != nil {
		return err
	}

	for _, f := range p.files {
		for _, line := range f.Done {
			p.progress("%s", line)
		}
		p.progress("%s: %s", f.name, p.verdict(f))
	}
	if p.check && slices.ContainsFunc(p.files, patchedFile.changed) {
		return errInput
	}
	return nil
}

func (p *patching) verdict(f patchedFile) string {
	switch {
	case f.changed() && !p.writes():
		return "would change"
	case f.changed() && p.remove:
		return "restored"
	case f.changed():
		return "patched"
	case len(f.Done) > 0:
		return "already patched"
	}
	return "unchanged"
}

// printDiffs shows encoded user data decoded. A diff ends up in logs, so one that
// would show keys only says which lines change.
func (p *patching) printDiffs() error {
	for _, f := range p.files {
		changes := diff.Diff(f.name, userdata.Readable(f.before), f.name, userdata.Readable(f.Data))
		if (p.keys || f.HadKeys) && len(changes) > 0 {
			changes = fmt.Appendf(nil, "--- %s\n+++ %[1]s\n%s", f.name, bytes.Join(hunkHeader.FindAll(changes, -1), nil))
			p.progress("%s: the changed lines hold private keys, and are not shown", f.name)
		}
		if err := p.print(changes); err != nil {
			return err
		}
	}
	return nil
}

func (p *patching) write() error {
	info, err := os.Stat(p.output)
	toFolder := !p.inPlace && (len(p.files) > 1 || err == nil && info.IsDir() || os.IsPathSeparator(p.output[len(p.output)-1]))
	var files []safefile.File
	for _, f := range p.files {
		file := safefile.File{Path: p.output, Data: f.Data}
		switch {
		case p.inPlace && !f.changed():
			continue
		case p.inPlace:
			file.Path = f.path
		case toFolder && f.path == "-":
			return usageError("stdin has no name; give -o a file")
		case toFolder:
			file.Path = filepath.Join(p.output, filepath.Base(f.path))
		}
		if info, err := os.Stat(file.Path); err == nil && !info.Mode().IsRegular() && !info.IsDir() {
			return usageError(file.Path + " is not a regular file; leave out -o and --in-place to write to stdout")
		}
		if target, err := filepath.EvalSymlinks(file.Path); err == nil { // or a link would become a copy
			file.Path = target
		}
		if slices.ContainsFunc(p.sources, func(input string) bool { return safefile.Same(input, file.Path) }) {
			return usageError(file.Path + " is one of the inputs, and would be written over")
		}
		if slices.ContainsFunc(files, func(other safefile.File) bool { return other.Path == file.Path && !bytes.Equal(other.Data, file.Data) }) {
			return usageError("two templates would be written to " + file.Path + "; use --in-place, or patch them one at a time")
		}
		file.Mode = p.mode(file.Path, f.path)
		files = append(files, file)
	}
	if toFolder {
		if err := os.MkdirAll(p.output, 0o755); err != nil {
			return err
		}
	}
	return safefile.Replace(files...)
}

// mode is that of the file that is replaced, or else of the input. Keys are for their owner alone.
func (p *patching) mode(output, input string) fs.FileMode {
	mode := fs.FileMode(0o600)
	if info, err := os.Stat(output); err == nil {
		mode = info.Mode().Perm()
	} else if info, err := os.Stat(input); err == nil && input != "-" {
		mode |= info.Mode().Perm()
	}
	if p.keys {
		return mode & 0o700
	}
	return mode
}
