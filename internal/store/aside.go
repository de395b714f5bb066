package store

import (
	"fmt"
	"os"
	"path"
	"strings"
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
	for i, base := 2, folder; ; i++ {
		if _, err := os.Lstat(s.rawPath(folder)); err != nil {
			break
		}
		folder = fmt.Sprint(base, "-", i)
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
