package store

import (
	"fmt"
	"io/fs"
	"os"
	"path"
	"strings"
	"time"
)

// SetAside stages a copy of the store as it is into a folder within it, and then
// the removal of every file, so that the store starts anew for the keyring's
// recipients. It returns what could be read, and the folder; "" if there was nothing.
func (s *Store) SetAside(folder string) (readable map[string][]byte, aside string, err error) {
	if err := s.keyring.Prove(); err != nil {
		return nil, "", err
	}
	if s.listed, err = s.scan(); err != nil {
		return nil, "", err
	}
	readable = files{}
	for _, kept := range append([]string{manifestFile}, s.listed...) {
		data, err := s.current(kept)
		if s.seen[kept] = data; err != nil {
			return nil, "", err
		} else if data == nil {
			continue
		}
		s.staged[path.Join(folder, kept)], s.staged[kept], aside = data, nil, s.rawPath(folder)
		name, sealed := strings.CutSuffix(kept, sealedExt)
		if sealed {
			data, _ = s.keyring.Open(kept, data) // what cannot be opened counts as lost
		}
		if data != nil && Holds(name) {
			readable[name] = data
		}
	}
	s.manifest = manifest{Format: Format, Recipients: s.keyring.Recipients}
	return readable, aside, nil
}

// Asides lists the folders that hold earlier keys, which no change of recipients reaches.
func (s *Store) Asides() (folders []string) {
	names, _ := fs.Glob(os.DirFS(s.dir), asidePrefix+"*")
	for _, name := range names {
		folders = append(folders, s.rawPath(name))
	}
	return folders
}

const asidePrefix = "replaced-"

// Aside returns the name of a new folder for earlier keys.
func (s *Store) Aside(now time.Time) string {
	base := asidePrefix + now.UTC().Format("20060102-150405")
	for i, folder := 2, base; ; i, folder = i+1, fmt.Sprint(base, "-", i) {
		if _, err := os.Lstat(s.rawPath(folder)); err != nil {
			return folder
		}
	}
}
