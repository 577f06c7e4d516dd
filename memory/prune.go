package memory

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"belay/internal/snapshot"
)

// Prune counts what was put into blobs since the last call, and sweeps if the
// store may now be over its quota of bytes.
func (s *Store) Prune(blobs *Blobs, quota int64) error {
	written := blobs.written.Swap(0)
	if written == 0 {
		return nil
	}
	var size int64
	err := s.update(func(tx txn) error {
		size, _ = strconv.ParseInt(string(tx.bucket(metaBucket).Get([]byte("size"))), 10, 64)
		size += written
		return tx.setSize(size)
	})
	if err != nil || size <= quota {
		return err
	}
	return s.Sweep(quota)
}

func (tx txn) setSize(size int64) error {
	return tx.bucket(metaBucket).Put([]byte("size"), strconv.AppendInt(nil, size, 10))
}

// A reference is a record that keeps content from being swept: a checkpoint, an undo or a manifest.
type reference struct {
	time     time.Time
	manifest string
	changes  []snapshot.Change
	// drop deletes the record. It is nil for one that must stay.
	drop func(txn) error
}

// Sweep deletes the content that no record needs. If the rest is over the quota,
// it drops the oldest checkpoints until a fifth of the quota is free, but never
// the newest. While any session is claimed it does nothing, because that session may
// have put content that no record names yet.
func (s *Store) Sweep(quota int64) error {
	inUse := s.lockFile("blobs")
	if got, err := inUse.TryLock(); !got {
		return err
	}
	defer inUse.Unlock() //nolint:errcheck // it goes with the process

	var references []reference
	err := s.view(func(tx txn) (err error) {
		references, err = tx.blobReferences()
		return err
	})
	if err != nil {
		return err
	}
	blobs := s.Blobs()
	sizes := map[string]int64{}
	_ = filepath.WalkDir(blobs.dir, func(_ string, d fs.DirEntry, err error) error {
		if err == nil && !d.IsDir() {
			if info, err := d.Info(); err == nil {
				sizes[d.Name()] = roundToBlocks(info.Size())
			}
		}
		return nil
	})

	needed, size, dropped := selectWithin(references, blobs, sizes, quota)
	if len(dropped) > 0 {
		needed, size, dropped = selectWithin(references, blobs, sizes, quota/5*4)
	}
	err = s.update(func(tx txn) error {
		for _, ref := range dropped {
			if err := ref.drop(tx); err != nil {
				return err
			}
		}
		return tx.setSize(size)
	})
	if err != nil {
		return err
	}
	for name := range sizes {
		if !needed[name] {
			_ = os.Remove(blobs.path(name))
		}
	}
	return nil
}

// selectWithin keeps references, in their order, until their content would exceed the limit.
func selectWithin(references []reference, blobs *Blobs, sizes map[string]int64, limit int64) (needed map[string]bool, size int64, dropped []reference) {
	needed = map[string]bool{}
	full := false
	for _, ref := range references {
		hashes, err := snapshot.Needs(blobs, ref.manifest)
		for _, c := range ref.changes {
			hashes = append(hashes, c.Before.Hash, c.After.Hash)
		}
		slices.Sort(hashes)
		hashes = slices.DeleteFunc(slices.Compact(hashes), func(hash string) bool { return needed[hash] })
		var more int64
		for _, hash := range hashes {
			more += sizes[hash]
		}
		if ref.drop != nil && (full || err != nil || size+more > limit) {
			// A manifest only saves time, so one that does not fit costs no older checkpoint.
			dropped, full = append(dropped, ref), full || ref.manifest == ""
			continue
		}
		for _, hash := range hashes {
			needed[hash] = true
		}
		size += more
	}
	return needed, size, dropped
}

// blobReferences returns what must stay, and then the rest, the newest first.
func (tx txn) blobReferences() (all []reference, err error) {
	var checkpoints, others []reference
	err = tx.bucket(statesBucket).ForEach(func(key, data []byte) error {
		id := string(key)
		state, err := decode[State](data)
		if err != nil {
			return err
		}
		if state.Watch != "" {
			all = append(all, reference{manifest: state.Watch})
		}
		inEffect, err := scan[Checkpoint](tx.own(checkpointsBucket, id), nil)
		if err != nil {
			return err
		}
		for _, c := range inEffect {
			checkpoints = append(checkpoints, reference{time: c.Time, changes: c.Changes, drop: func(tx txn) error { return tx.dropCheckpoint(id, c.Turn) }})
		}
		return tx.own(undosBucket, id).ForEach(func(key, data []byte) error {
			undo, err := decode[Undo](data)
			if key := slices.Clone(key); len(undo) > 0 {
				checkpoints = append(checkpoints, reference{time: undo[len(undo)-1].Time, changes: undo.Changes(), drop: func(tx txn) error {
					return tx.own(undosBucket, id).Delete(key)
				}})
			}
			return err
		})
	})
	if err != nil {
		return nil, err
	}
	err = tx.bucket(projectsBucket).ForEach(func(key, data []byte) error {
		root := string(key)
		p, err := decode[project](data)
		if p.Manifest != "" {
			others = append(others, reference{time: p.Scanned, manifest: p.Manifest, drop: func(tx txn) error {
				return tx.changeProject(root, func(p *project) { p.Manifest = "" })
			}})
		}
		return err
	})

	newestFirst := func(a, b reference) int { return b.time.Compare(a.time) }
	slices.SortFunc(checkpoints, newestFirst)
	if len(checkpoints) > 0 {
		checkpoints[0].drop = nil
	}
	rest := slices.Concat(checkpoints, others)
	slices.SortStableFunc(rest, newestFirst)
	return append(all, rest...), err
}

func (tx txn) dropCheckpoint(id string, turn int) error {
	state, err := get[State](tx.bucket(statesBucket), []byte(id))
	if err != nil {
		return err
	}
	state.Pruned = max(state.Pruned, turn)
	if err := put(tx.bucket(statesBucket), []byte(id), state); err != nil {
		return err
	}
	return tx.own(checkpointsBucket, id).Delete(number(turn))
}
