// Package store is the folder that keeps a cluster's identities. It knows files,
// and nothing of what is in them.
//
// A commit first saves all its files in one journal, with one rename, and then
// spreads them out. Readers see the journal on top of the folder, so a commit
// has happened wholly or not at all, wherever its process was killed.
package store

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/kindling-tls/kindling/internal/keyring"
	"github.com/kindling-tls/kindling/internal/problem"
	"github.com/kindling-tls/kindling/internal/source"
)

const (
	// Format is the version of the store's layout.
	Format = 1

	manifestFile = "store.json"
	journalFile  = ".journal"
	lockFile     = ".lock"
)

type manifest struct {
	Format int `json:"format"`
	// Cluster is the name in the certificates. Running members insist on it, so it
	// stays when the spec's changes.
	Cluster string `json:"cluster"`
	// Authorities holds each CA's fingerprint, so that a lost CA is missed.
	Authorities map[string]string `json:"authorities"`
	// Recipients are those for whom the keys are encrypted.
	Recipients []string `json:"recipients,omitempty"`
}

// files maps slash-separated paths in the store to their contents; nil for none.
type files map[string][]byte

// A Store is a view of the folder, and the changes staged on it.
type Store struct {
	dir      string
	manifest manifest
	journal  files // of a commit that was cut short
	staged   files
	keyring  keyring.Keyring
	// failed is the first error in staging, which the commit returns.
	failed error
	listed []string

	mutex sync.Mutex
	seen  files // what was read, with nil for what was absent
}

// View calls read while no commit is under way. It writes nothing, not even a
// lock file, and calls read again if a first commit got in between.
func View(dir string, keys keyring.Keyring, read func(*Store)) error {
	for {
		unlock, locked, err := lockShared(dir)
		if err != nil {
			return err
		}
		s := &Store{dir: dir, keyring: keys, staged: files{}, seen: files{}}
		if err = s.open(); err == nil {
			read(s)
		}
		unlock()
		if _, statErr := os.Stat(s.Path(lockFile)); locked || statErr != nil {
			return err
		}
	}
}

func (s *Store) open() error {
	if err := s.readJournal(); err != nil {
		return err
	}
	data, found, err := s.Get(manifestFile)
	restore := fmt.Sprintf("restore it from a backup or from git; only if no machine uses this store, move %s away to start over", s.dir)
	switch {
	case err != nil:
		return err
	case !found:
		s.manifest = manifest{Format: Format, Authorities: map[string]string{}}
		if strays, _ := s.List(); len(strays) > 0 {
			return &problem.Fault{Cause: fmt.Sprintf("%s is missing, though %s is there", s.Path(manifestFile), s.Path(strays[0])), Fix: restore}
		}
		s.putManifest()
	case json.Unmarshal([]byte(source.Decode(data)), &s.manifest) != nil || s.manifest.Format < 1 || s.manifest.Authorities == nil:
		return &problem.Fault{Cause: s.Path(manifestFile) + " is damaged", Fix: restore}
	case s.manifest.Format > Format:
		return &problem.Fault{
			Cause: fmt.Sprintf("%s has format %d, and this kindling knows only %d", s.dir, s.manifest.Format, Format),
			Fix:   "upgrade kindling",
		}
	}
	return nil
}

func (s *Store) readJournal() error {
	s.journal = nil
	data, err := os.ReadFile(s.Path(journalFile))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	valid := json.Unmarshal(data, &s.journal) == nil
	for name := range s.journal {
		valid = valid && filepath.IsLocal(name)
	}
	if !valid {
		return &problem.Fault{Cause: s.Path(journalFile) + " is damaged", Fix: "delete it; no config was made from what it held"}
	}
	return nil
}

// Path returns where a file of the store is on disk.
func (s *Store) Path(name string) string { return s.rawPath(s.onDisk(name)) }

func (s *Store) rawPath(name string) string { return filepath.Join(s.dir, filepath.FromSlash(name)) }

// Get reads a file, as staged if it is. It may be called from several goroutines.
func (s *Store) Get(name string) (data []byte, found bool, err error) {
	kept := s.onDisk(name)
	data, staged := s.staged[kept]
	if !staged {
		if data, err = s.current(kept); err != nil {
			return nil, false, err
		}
		s.mutex.Lock()
		s.seen[kept] = data
		s.mutex.Unlock()
	}
	if data != nil && kept != name {
		data, err = s.keyring.Open(s.Path(name), data)
	}
	return data, data != nil, err
}

// current returns nil for a file that is absent, and never for one that is there.
func (s *Store) current(name string) ([]byte, error) {
	if data, pending := s.journal[name]; pending {
		return data, nil
	}
	data, err := source.ReadFile(s.rawPath(name))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return data, err
}

// Put stages a file for [Store.Commit].
func (s *Store) Put(name string, data []byte) {
	if s.sealed(name) {
		var err error
		data, err = s.keyring.Seal(data)
		s.failed = cmp.Or(s.failed, err)
	}
	s.staged[s.onDisk(name)] = data
}

// Delete stages a file's removal.
func (s *Store) Delete(name string) { s.staged[s.onDisk(name)] = nil }

// Authority returns the fingerprint recorded for a CA, or "".
func (s *Store) Authority(name string) string { return s.manifest.Authorities[name] }

// Cluster returns the cluster's name as the store first saw it.
func (s *Store) Cluster(now string) string {
	if s.manifest.Cluster == "" {
		s.manifest.Cluster = now
		s.putManifest()
	}
	return s.manifest.Cluster
}

// SetAuthority stages a CA's fingerprint.
func (s *Store) SetAuthority(name, fingerprint string) {
	s.manifest.Authorities[name] = fingerprint
	s.putManifest()
}

func (s *Store) putManifest() {
	data, _ := json.MarshalIndent(s.manifest, "", "  ") // strings and numbers always encode
	s.Put(manifestFile, append(data, '\n'))
}

// unchanged reports whether every file that was read is still the same.
func (s *Store) unchanged() (bool, error) {
	if s.listed != nil {
		if now, err := s.scan(); err != nil || !slices.Equal(now, s.listed) {
			return false, err
		}
	}
	for name, then := range s.seen {
		if now, err := s.current(name); err != nil || !bytes.Equal(now, then) {
			return false, err
		}
	}
	return true, nil
}
