package memory

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// maxLooseBlobs is the number of loose files past which a sweep packs them.
const maxLooseBlobs = 1000

// An inventory is all that is in blobs/. It holds only while no session is claimed.
type inventory struct {
	*Blobs
	loose map[digest]bool
	temps []string
	// sizes has the room that one copy of each blob takes.
	sizes map[digest]int64
}

func (b *Blobs) takeInventory() (*inventory, error) {
	inv := &inventory{Blobs: b, loose: map[digest]bool{}, sizes: map[digest]int64{}}
	err := filepath.WalkDir(b.dir, func(path string, file fs.DirEntry, err error) error {
		if err != nil || file.IsDir() {
			return err
		}
		stem, suffix, _ := strings.Cut(file.Name(), ".")
		d, isBlob := parseHash(stem)
		switch {
		case isBlob && suffix == "":
			info, err := file.Info()
			if err != nil {
				return err
			}
			inv.loose[d], inv.sizes[d] = true, roundToBlocks(info.Size())
		case isBlob || strings.HasSuffix(path, tempSuffix):
			inv.temps = append(inv.temps, path)
		}
		return nil
	})
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	if err := b.packs.refresh(); err != nil {
		return nil, err
	}
	for _, p := range b.packs.packs {
		for _, entry := range p.entries {
			if entry.inBounds() {
				inv.sizes[entry.digest] = int64(entry.length) + int64(packEntrySize)
			}
		}
	}
	return inv, nil
}

// keepOnly leaves one sound copy of each blob that is needed, and nothing else. What
// can simply be deleted goes first, which makes room on a full disk for the rest.
func (inv *inventory) keepOnly(needed map[digest]bool) error {
	for _, path := range inv.temps {
		_ = os.Remove(path) // The next sweep tries again, as with each removal here.
	}
	for d := range inv.loose {
		if !needed[d] {
			_ = os.Remove(inv.loosePath(d))
			delete(inv.loose, d)
		}
	}

	r := repacker{packs: &inv.packs, batch: map[digest][]byte{}, kept: map[digest]bool{}}
	var mixed []*pack
	for _, p := range slices.Collect(maps.Values(inv.packs.packs)) {
		isNeeded := func(e packEntry) bool { return needed[e.digest] }
		isSpare := func(e packEntry) bool { return !needed[e.digest] || len(inv.packs.copiesOf(e.digest)) > 1 }
		switch {
		case !slices.ContainsFunc(p.entries, isNeeded):
			_ = os.Remove(p.path)
		case slices.ContainsFunc(p.entries, isSpare):
			mixed = append(mixed, p)
		}
	}
	for _, p := range mixed {
		var digests []digest
		for _, entry := range p.entries {
			if needed[entry.digest] {
				digests = append(digests, entry.digest)
			}
		}
		if err := r.move(p.path, digests, inv.find); err != nil {
			return err
		}
	}
	if err := r.flush(); err != nil {
		return err
	}

	if err := inv.packs.sync(); err != nil {
		return err
	}
	for d := range inv.loose {
		_, err := inv.packs.read(d)
		if err == nil {
			_ = os.Remove(inv.loosePath(d))
		} else if len(inv.loose) > maxLooseBlobs {
			if err := r.move(inv.loosePath(d), []digest{d}, inv.readLoose); err != nil {
				return err
			}
		}
	}
	return r.flush()
}

// A repacker moves blobs into new packs, and removes their old files once those are durable.
type repacker struct {
	packs      *packIndex
	batch      map[digest][]byte
	batchBytes int
	kept       map[digest]bool // the blobs that are in the batch or in a new pack
	emptied    []string
}

// move takes blobs out of a file. If one of them has no sound copy, the file stays as it is,
// since it may be all that is left of that content.
func (r *repacker) move(path string, digests []digest, read func(digest) ([]byte, error)) error {
	blobs := map[digest][]byte{}
	for _, d := range digests {
		if r.kept[d] {
			continue
		}
		blob, err := read(d)
		if isLost(err) {
			return nil
		}
		if err != nil {
			return err
		}
		blobs[d] = blob
	}
	for d, blob := range blobs {
		r.batch[d], r.kept[d] = blob, true
		r.batchBytes += len(blob)
	}
	r.emptied = append(r.emptied, path)
	if r.batchBytes < maxBatchBytes {
		return nil
	}
	return r.flush()
}

func (r *repacker) flush() error {
	if len(r.batch) > 0 {
		if _, err := r.packs.write(r.batch); err != nil {
			return err
		}
	}
	for _, path := range r.emptied {
		_ = os.Remove(path)
	}
	r.batch, r.batchBytes, r.emptied = map[digest][]byte{}, 0, nil
	return nil
}
