package snapshot

import (
	"bytes"
	"encoding/gob"
	"fmt"
	"slices"
	"strings"
)

// A manifest is a snapshot in stored form: all its items, or how it differs from
// a manifest that has them all. With one, a later process can find what a command
// changed before a crash, and need not read unchanged files again.
type manifest struct {
	Parent string
	Roots  []string // the folders that were scanned; older manifests lack them
	Items  []item
	Gone   []string
}

// manifestState tracks how a tracker's snapshot differs from its stored manifests.
type manifestState struct {
	hash    string          // the manifest of the current snapshot, if it has been saved
	full    string          // the latest manifest that lists every item
	roots   []string        // the folders that hash covers
	touched map[string]bool // the paths that differ from full
}

func (m *manifestState) touch(path string) {
	if m.touched == nil {
		m.touched = map[string]bool{}
	}
	m.hash, m.touched[path] = "", true
}

// Save stores the latest snapshot's manifest, and returns its hash.
func (t *Tracker) Save() (hash string, err error) {
	state := &t.manifest
	if state.hash != "" && slices.Equal(state.roots, t.ws.Roots()) {
		return state.hash, nil
	}
	m := manifest{Roots: t.ws.Roots()}
	if state.full == "" || len(state.touched) > 100+len(t.base)/8 {
		for _, it := range t.base {
			m.Items = append(m.Items, it)
		}
	} else {
		m.Parent = state.full
		for path := range state.touched {
			if it, ok := t.base[path]; ok {
				m.Items = append(m.Items, it)
			} else {
				m.Gone = append(m.Gone, path)
			}
		}
	}

	var data bytes.Buffer
	if err := gob.NewEncoder(&data).Encode(m); err != nil {
		return "", err
	}
	state.roots = m.Roots
	state.hash, err = t.blobs.Put(data.Bytes())
	if err == nil && m.Parent == "" {
		state.full, state.touched = state.hash, nil
	}
	return state.hash, err
}

// Load reads a stored manifest, as what the project may still look like.
func (t *Tracker) Load(hash string) error {
	m, err := readManifest(t.blobs, hash)
	if err != nil {
		return err
	}
	if m.Parent == "" {
		t.base, t.unlisted, t.manifest = make(map[string]item, len(m.Items)), map[string]item{}, manifestState{full: hash}
	} else if err := t.Load(m.Parent); err != nil {
		return err
	}
	for _, it := range m.Items {
		it.Made = it.Made && !it.Mode.IsDir() // a folder's stamp does not show what the user has since put deep in it
		t.put(it)
		if m.Parent != "" {
			t.manifest.touch(it.Path)
		}
	}
	for _, path := range m.Gone {
		t.remove(path)
		t.manifest.touch(path)
	}
	t.manifest.hash, t.manifest.roots = hash, m.Roots
	return nil
}

// Recheck makes the next snapshot store again any content that is missing from the blobs.
func (t *Tracker) Recheck() {
	for path, it := range t.base {
		if it.Hash != "" && !strings.HasPrefix(it.Hash, gitPrefix) && !t.blobs.Has(it.Hash) {
			it.Fresh = true
			t.base[path] = it
		}
	}
}

func readManifest(blobs Blobs, hash string) (m manifest, err error) {
	data, err := blobs.Get(hash)
	if err == nil {
		err = gob.NewDecoder(bytes.NewReader(data)).Decode(&m)
	}
	if err != nil {
		return m, fmt.Errorf("reading the list of the project's files: %w", err)
	}
	return m, nil
}

// Needs returns the hashes of all the content that a manifest relies on.
func Needs(blobs Blobs, hash string) (hashes []string, err error) {
	for hash != "" {
		m, err := readManifest(blobs, hash)
		if err != nil {
			return nil, err
		}
		hashes, hash = append(hashes, hash), m.Parent
		for _, it := range m.Items {
			hashes = append(hashes, it.Hash)
		}
	}
	return hashes, nil
}
