package snapshot

import (
	"bytes"
	"cmp"
	"context"
	"encoding/gob"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// A manifest is a snapshot in stored form. With one, a later process can find what a command
// changed before a crash, and need not read unchanged files again.
//
// It lists how the snapshot differs from that of its parent, if it has one. A full list is
// a chain of parts, so that it is never in memory all at once.
type manifest struct {
	Parent string
	Part   bool     // it is a part of a full list, which goes on in the parent
	Roots  []string // the folders that were scanned; older manifests lack them
	Items  []*item
	Gone   []string
}

// partSize is the number of items in a part.
const partSize = 512

// manifestState tracks how a tracker's snapshot differs from its stored manifests.
type manifestState struct {
	hash    string          // the manifest of the current snapshot, if it has been saved
	full    string          // the latest manifest that, with its parents, is a full list
	roots   []string        // the folders that hash covers
	touched map[string]bool // the paths that differ from full
}

func (m *manifestState) touch(path string) {
	m.hash = ""
	if m.full == "" {
		return
	}
	if m.touched == nil {
		m.touched = map[string]bool{}
	}
	m.touched[path] = true
}

// Save stores the latest snapshot's manifest, and returns its hash.
func (t *Tracker) Save() (hash string, err error) {
	state, roots := &t.manifest, t.ws.Roots()
	if state.hash != "" && slices.Equal(state.roots, roots) {
		return state.hash, nil
	}
	if state.full == "" || len(state.touched) > 100+len(t.base)/8 {
		hash, err = t.saveAll()
		if err == nil {
			*state = manifestState{hash: hash, full: hash, roots: roots}
		}
		return hash, err
	}
	m := manifest{Parent: state.full, Roots: roots}
	for path := range state.touched {
		if it, ok := t.base[path]; ok {
			m.Items = append(m.Items, it)
		} else {
			m.Gone = append(m.Gone, path)
		}
	}
	state.roots = roots
	state.hash, err = writeManifest(t.blobs, m)
	return state.hash, err
}

func (t *Tracker) saveAll() (hash string, err error) {
	items := slices.AppendSeq(make([]*item, 0, len(t.base)), maps.Values(t.base))
	slices.SortFunc(items, func(a, b *item) int { return strings.Compare(a.Path, b.Path) }) // Neighbours compress well.
	for {
		size := min(len(items), partSize)
		hash, err = writeManifest(t.blobs, manifest{Parent: hash, Part: true, Roots: t.ws.Roots(), Items: items[:size]})
		if items = items[size:]; err != nil || len(items) == 0 {
			return hash, err
		}
	}
}

// Load reads a stored manifest, as what the project may still look like.
func (t *Tracker) Load(hash string) error {
	return t.load(context.Background(), hash, func([]string) []string { return nil })
}

// load is [Tracker.Load] for content that may be lost: what missing returns is to be read
// again. If it fails, the latest snapshot stays.
func (t *Tracker) load(ctx context.Context, hash string, missing func(hashes []string) []string) error {
	loaded := &Tracker{base: make(map[string]*item, t.count), unlisted: map[string]*item{}}
	state := manifestState{hash: hash, touched: map[string]bool{}}
	for hash != "" {
		m, err := readManifest(t.blobs, hash)
		if err = cmp.Or(err, markLost(ctx, m.Items, missing), ctx.Err()); err != nil {
			return err
		}
		if hash == state.hash {
			state.roots = m.Roots
		}
		if state.full == "" && (m.Part || m.Parent == "") {
			state.full = hash
		}
		for _, it := range m.Items {
			if state.touched[it.Path] { // A later manifest has had its say.
				continue
			}
			if state.full == "" {
				state.touched[it.Path] = true
			}
			it.Made = it.Made && !it.Mode.IsDir() // A folder's stamp does not show what the user has since put deep in it.
			loaded.put(t.share(it))
		}
		for _, path := range m.Gone {
			state.touched[path] = true
		}
		hash = m.Parent
	}
	t.base, t.unlisted, t.manifest, t.hasSnapshot = loaded.base, loaded.unlisted, state, false
	return nil
}

// markLost has the items whose content is missing read again.
func markLost(ctx context.Context, items []*item, missing func(hashes []string) []string) error {
	return inParallel(ctx, items, func(_ context.Context, run []*item) error {
		var hashes []string
		for _, it := range run {
			if it.Hash != "" && !strings.HasPrefix(it.Hash, gitPrefix) {
				hashes = append(hashes, it.Hash)
			}
		}
		lost := missing(hashes)
		for _, it := range run {
			it.Fresh = it.Fresh || slices.Contains(lost, it.Hash)
		}
		return nil
	})
}

// share returns the latest scan's item in place of a manifest's, if the file has not changed.
func (t *Tracker) share(old *item) *item {
	it := t.find(old.Path)
	if it != nil && !it.hasStamp() && old.Mode.IsRegular() {
		it.Stamp = old.Stamp // This is a guess, which the next scan checks.
	}
	if it == nil || it.Kind != stored || it.Fresh || it.Hash != "" || !it.isSameAs(old) {
		return old
	}
	it.Hash = old.Hash
	return it
}

func writeManifest(blobs Blobs, m manifest) (hash string, err error) {
	var data bytes.Buffer
	if err := gob.NewEncoder(&data).Encode(m); err != nil {
		return "", err
	}
	return blobs.Put(data.Bytes())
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
