package store

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"
	"strings"
)

// A file of this extension is a secret. With recipients, it is kept encrypted,
// under a name with ".age" added, and callers see no difference.
const (
	secretExt = ".key"
	sealedExt = ".age"
)

func (s *Store) sealed(name string) bool {
	return path.Ext(name) == secretExt && len(s.manifest.Recipients) > 0
}

// onDisk returns the name under which a file is kept.
func (s *Store) onDisk(name string) string {
	if s.sealed(name) {
		return name + sealedExt
	}
	return name
}

// NeedsReseal reports whether the store's keys are kept for other recipients than the keyring's.
func (s *Store) NeedsReseal() bool { return !slices.Equal(s.manifest.Recipients, s.keyring.Recipients) }

// Reseal stages every key for the keyring's recipients, and counts them.
func (s *Store) Reseal() (int, error) {
	if err := s.keyring.Prove(); err != nil {
		return 0, err
	}
	names, err := s.List()
	if err != nil {
		return 0, err
	}
	keys := files{}
	for _, name := range names {
		if path.Ext(name) == secretExt {
			if keys[name], _, err = s.Get(name); err != nil {
				return 0, err
			}
			s.Delete(name)
		}
	}
	s.manifest.Recipients = s.keyring.Recipients
	s.putManifest()
	maps.DeleteFunc(keys, func(_ string, data []byte) bool { return data == nil })
	for name, data := range keys {
		s.Put(name, data)
	}
	return len(keys), nil
}

// Folders are where the store keeps identities. It leaves anything else alone.
var Folders = []string{"etcd", "kubernetes", "salt", "puppet"}

// List returns the names of the identities' files, as [Store.Get] takes them.
func (s *Store) List() ([]string, error) {
	var err error
	if s.listed, err = s.scan(); err != nil {
		return nil, err
	}
	names := map[string]bool{}
	for _, name := range slices.Concat(s.listed, slices.Collect(maps.Keys(s.staged))) {
		if data, staged := s.staged[name]; (!staged || data != nil) && Holds(strings.TrimSuffix(name, sealedExt)) {
			names[strings.TrimSuffix(name, sealedExt)] = true
		}
	}
	return slices.Sorted(maps.Keys(names)), nil
}

// Holds reports whether a name is one that an identity's file could have.
func Holds(name string) bool {
	folder, _, _ := strings.Cut(name, "/")
	return fs.ValidPath(name) && !strings.ContainsAny(name, `\:`) && slices.Contains(Folders, folder) && slices.Contains([]string{".crt", ".pub", secretExt}, path.Ext(name))
}

// scan returns what the folders and the journal hold, and never nil.
func (s *Store) scan() ([]string, error) {
	found := map[string]bool{}
	for _, folder := range Folders {
		err := fs.WalkDir(os.DirFS(s.dir), folder, func(name string, entry fs.DirEntry, err error) error {
			if err == nil && !entry.IsDir() && !strings.HasPrefix(entry.Name(), ".") {
				found[name] = true
			}
			return err
		})
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
	}
	for name, data := range s.journal {
		found[name] = data != nil
	}
	maps.DeleteFunc(found, func(_ string, there bool) bool { return !there })
	return append([]string{}, slices.Sorted(maps.Keys(found))...), nil
}
