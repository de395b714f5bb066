// Package safefile writes files so that a reader, a crash or a full disk never
// meets half of one.
package safefile

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
)

// A File is something to be written.
type File struct {
	Path string
	Data []byte
	Mode fs.FileMode
}

// TempPattern matches what a killed process may leave behind.
const TempPattern = ".kindling-*.tmp"

// Disks commit many waiting writes at once, so this is far above the core count.
const parallelSyncs = 32

// Replace writes every file under a temporary name, and only then moves them
// into place. If one cannot be written, none is replaced.
func Replace(files ...File) error {
	temps := make([]string, len(files))
	defer func() {
		for _, temp := range temps {
			if temp != "" {
				_ = os.Remove(temp) // the error that brought us here is the one to tell
			}
		}
	}()
	var group errgroup.Group
	group.SetLimit(parallelSyncs)
	for i, file := range files {
		group.Go(func() error {
			if info, err := os.Lstat(file.Path); err == nil && info.IsDir() {
				return &fs.PathError{Op: "write", Path: file.Path, Err: errors.New("is a directory")}
			}
			f, err := os.CreateTemp(filepath.Dir(file.Path), TempPattern)
			if err != nil {
				return named(file.Path, err)
			}
			temps[i] = f.Name()
			return named(file.Path, fill(f, file))
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	dirs := map[string]bool{}
	for i, file := range files {
		if err := os.Rename(temps[i], file.Path); err != nil {
			return err
		}
		temps[i], dirs[filepath.Dir(file.Path)] = "", true
	}
	for dir := range dirs {
		if err := SyncDir(dir); err != nil {
			return err
		}
	}
	return nil
}

// fill widens the mode only after the write, so a secret is 0600 from creation.
func fill(f *os.File, file File) error {
	_, err := f.Write(file.Data)
	return errors.Join(err, f.Chmod(file.Mode), f.Sync(), f.Close())
}

// named makes an error speak of the file that was wanted, not the temporary one.
func named(path string, err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return &fs.PathError{Op: "write", Path: path, Err: pathErr.Err}
	}
	return err
}

// SyncDir makes the names in a directory durable.
func SyncDir(dir string) error {
	if runtime.GOOS == "windows" {
		return nil // there is no such call, and NTFS journals names by itself
	}
	f, err := os.Open(dir)
	if err != nil {
		return err
	}
	return errors.Join(f.Sync(), f.Close())
}

// Ignore adds to a directory's .gitignore the patterns that it lacks.
func Ignore(dir string, patterns ...string) error {
	path := filepath.Join(dir, ".gitignore")
	old, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	present := map[string]bool{}
	for line := range strings.Lines(string(old)) {
		present[strings.TrimSpace(line)] = true
	}
	missing := slices.DeleteFunc(slices.Clone(patterns), func(p string) bool { return present[p] })
	if present["*"] || len(missing) == 0 {
		return nil
	}
	text := string(old)
	if text != "" && !strings.HasSuffix(text, "\n") {
		text += "\n"
	}
	return Replace(File{path, []byte(text + strings.Join(missing, "\n") + "\n"), 0o644})
}
