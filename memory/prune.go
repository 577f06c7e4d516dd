package memory

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"belay/internal/plain"
	"belay/internal/snapshot"
)

// These keys of the meta bucket hold the size of blobs/, now and after the last sweep.
const (
	sizeKey  = "size"
	sweptKey = "swept"
)

// snapshotLifetime is how long after a project's last turn its snapshot is safe from pruning.
const snapshotLifetime = 24 * time.Hour

// Pruned is what a sweep gave up for the quota.
type Pruned struct {
	records []reference
	// size is what is left in blobs/.
	size, quota int64
}

// Notices returns what the user should be told, which is usually nothing.
func (p Pruned) Notices() (notices []string) {
	bySession := map[string][]reference{}
	for _, ref := range slices.Backward(p.records) {
		if ref.session != "" {
			bySession[ref.session] = append(bySession[ref.session], ref)
		}
	}
	var losses []string
	for _, id := range slices.Sorted(maps.Keys(bySession)) {
		refs := bySession[id]
		var turns []int
		for _, ref := range refs {
			turns = append(turns, ref.turn)
		}
		which := fmt.Sprint("turn ", turns[0])
		if slices.Min(turns) < slices.Max(turns) {
			which = fmt.Sprintf("turns %d to %d", slices.Min(turns), slices.Max(turns))
		}
		losses = append(losses, fmt.Sprintf("%s of session %.8s in %s", which, id, refs[0].project))
	}
	const most = 5
	if len(losses) > most {
		losses = append(losses[:most], "turns of "+plain.Count(len(losses)-most, "more session"))
	}
	if losses != nil {
		notices = append(notices, "Old checkpoints were pruned, to keep the store within store-quota-mb. These can no longer be undone or redone: "+strings.Join(losses, "; ")+".")
	}
	if p.size > p.quota {
		notices = append(notices, fmt.Sprintf("The store takes %d MB, which is over its quota of %d MB, because it keeps each project's last checkpoint "+
			"and the snapshots that are in use. Raise store-quota-mb, or delete sessions.", (p.size+1<<20-1)>>20, p.quota>>20))
	}
	return notices
}

// Prune counts what was put into blobs since the last call, and sweeps if the store may
// now be over its quota of bytes, or has many loose files to pack.
func (s *Store) Prune(blobs *Blobs, quota int64) (Pruned, error) {
	written, manyLoose := blobs.written.Swap(0), blobs.looseReads.Swap(0) > 5*maxLooseBlobs
	if written == 0 && !manyLoose {
		return Pruned{}, nil
	}
	var size, swept int64
	err := s.update(func(tx txn) error {
		size, swept = tx.size(sizeKey)+written, tx.size(sweptKey)
		return tx.setSize(sizeKey, size)
	})
	limit := quota
	if swept > quota { // What must stay does not fit, so a sweep after each turn would gain little.
		limit = swept + quota/10
	}
	if err != nil || size <= limit && !manyLoose {
		return Pruned{}, err
	}
	return s.Sweep(quota)
}

func (tx txn) size(key string) int64 {
	size, _ := strconv.ParseInt(string(tx.bucket(metaBucket).Get([]byte(key))), 10, 64) // A size that is missing is zero.
	return size
}

func (tx txn) setSize(key string, size int64) error {
	return tx.bucket(metaBucket).Put([]byte(key), strconv.AppendInt(nil, size, 10))
}

// A reference is a record that keeps content from being swept: a checkpoint, an undo, a
// watch, or a project's snapshot, which has no session.
type reference struct {
	project, session string
	turn             int
	time             time.Time
	manifest         string
	changes          []snapshot.Change
	isUndo           bool
	// pinned reports that the record stays whatever the quota. Otherwise drop deletes it.
	pinned bool
	drop   func(txn) error
}

// needs returns the blobs that the record relies on. Content that git holds is not among them.
func (ref reference) needs(blobs *Blobs) ([]digest, error) {
	hashes, err := snapshot.Needs(blobs, ref.manifest)
	hashes = append(hashes, ref.manifest)
	for _, c := range ref.changes {
		hashes = append(hashes, c.Before.Hash, c.After.Hash)
	}
	slices.Sort(hashes)
	var digests []digest
	for _, hash := range slices.Compact(hashes) {
		if d, ok := parseHash(hash); ok {
			digests = append(digests, d)
		}
	}
	return digests, err
}

// Sweep deletes the content that no record needs. If the rest is over the quota, it drops
// the snapshots of idle projects and then the oldest checkpoints, until a fifth of the quota is
// free. While any session is claimed it does nothing, because that session may have put
// content that no record names yet.
func (s *Store) Sweep(quota int64) (Pruned, error) {
	inUse := s.lockFile("blobs")
	got, err := inUse.TryLock()
	if !got {
		return Pruned{}, err
	}
	defer inUse.Unlock() //nolint:errcheck // it goes with the process

	references, err := s.references()
	if err != nil {
		return Pruned{}, err
	}
	inv, err := s.Blobs().takeInventory()
	if err != nil {
		return Pruned{}, err
	}
	kept, err := selectWithin(references, inv, quota, quota)
	if err == nil && len(kept.dropped) > 0 {
		kept, err = selectWithin(references, inv, quota/5*4, quota)
	}
	if err != nil {
		return Pruned{}, err
	}
	err = s.update(func(tx txn) error {
		for _, ref := range kept.dropped {
			if err := ref.drop(tx); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return Pruned{}, err
	}
	pruned := Pruned{kept.dropped, kept.size, quota}
	if err := inv.keepOnly(kept.needed); err != nil {
		return pruned, err // The old size stays on record, so the next turn tries again.
	}
	return pruned, s.update(func(tx txn) error {
		return errors.Join(tx.setSize(sizeKey, kept.size), tx.setSize(sweptKey, kept.size))
	})
}

// A selection is what a sweep keeps and drops.
type selection struct {
	needed  map[digest]bool
	size    int64
	dropped []reference
}

// selectWithin keeps references, in their order, until their content would exceed the limit.
// However much is pinned, the others may take a quarter of the quota.
func selectWithin(references []reference, inv *inventory, limit, quota int64) (selection, error) {
	kept := selection{needed: map[digest]bool{}}
	full := false
	for _, ref := range references {
		digests, err := ref.needs(inv.Blobs)
		if err != nil && !isLost(err) && ref.session != "" { // The watch may be readable later, and needs its content then.
			return kept, err
		}
		digests = slices.DeleteFunc(digests, func(d digest) bool { return kept.needed[d] })
		var more int64
		for _, d := range digests {
			more += inv.sizes[d]
		}
		if ref.pinned {
			limit = max(limit, kept.size+more+quota/4)
		} else if full || err != nil || kept.size+more > limit {
			kept.dropped, full = append(kept.dropped, ref), full || ref.session != ""
			continue
		}
		for _, d := range digests {
			kept.needed[d] = true
		}
		kept.size += more
	}
	return kept, nil
}

// references returns what is pinned, then the other checkpoints and undos, and then the other
// snapshots, which only save time. In each group the newest comes first.
func (s *Store) references() (all []reference, err error) {
	err = s.view(func(tx txn) error {
		all, err = tx.references()
		return err
	})
	slices.SortStableFunc(all, func(a, b reference) int { return cmp.Or(b.time.Compare(a.time), b.turn-a.turn) })
	// A project keeps its last checkpoint, and its last undo too if that is of a later turn.
	hasCheckpoint, hasUndo := map[string]bool{}, map[string]bool{}
	for i, ref := range all {
		switch {
		case ref.manifest != "" || hasCheckpoint[ref.project]:
		case !ref.isUndo:
			all[i].pinned, hasCheckpoint[ref.project] = true, true
		case !hasUndo[ref.project]:
			all[i].pinned, hasUndo[ref.project] = true, true
		}
	}
	group := func(ref reference) int {
		switch {
		case ref.pinned:
			return 0
		case ref.session != "":
			return 1
		}
		return 2
	}
	slices.SortStableFunc(all, func(a, b reference) int { return group(a) - group(b) })
	return all, err
}

func (tx txn) references() (all []reference, err error) {
	inUse := map[string]bool{} // by project
	err = tx.bucket(statesBucket).ForEach(func(key, _ []byte) error {
		session, err := get[Session](tx.bucket(sessionsBucket), key)
		if err != nil {
			return err
		}
		inUse[session.Project] = inUse[session.Project] || time.Since(session.Updated) < snapshotLifetime
		own, err := tx.sessionReferences(session.Project, string(key))
		all = append(all, own...)
		return err
	})
	if err != nil {
		return nil, err
	}
	err = tx.bucket(projectsBucket).ForEach(func(key, data []byte) error {
		root := string(key)
		p, err := decode[project](data)
		if p.Manifest != "" {
			all = append(all, reference{project: root, time: p.Scanned, manifest: p.Manifest, pinned: inUse[root], drop: func(tx txn) error {
				return tx.changeProject(root, func(p *project) { p.Manifest = "" })
			}})
		}
		return err
	})
	return all, err
}

func (tx txn) sessionReferences(project, id string) (all []reference, err error) {
	state, err := get[State](tx.bucket(statesBucket), []byte(id))
	if err != nil {
		return nil, err
	}
	if state.Watch != "" {
		all = append(all, reference{project: project, session: id, manifest: state.Watch, pinned: true})
	}
	inEffect, err := scan[Checkpoint](tx.sessionBucket(checkpointsBucket, id), nil)
	if err != nil {
		return nil, err
	}
	for _, c := range inEffect {
		all = append(all, reference{project: project, session: id, turn: c.Turn, time: c.Time, changes: c.Changes, drop: func(tx txn) error {
			return tx.dropCheckpoint(id, c.Turn)
		}})
	}
	err = tx.sessionBucket(undosBucket, id).ForEach(func(key, data []byte) error {
		undo, err := decode[Undo](data)
		if len(undo) == 0 {
			return err
		}
		key, last := slices.Clone(key), undo[len(undo)-1]
		all = append(all, reference{project: project, session: id, turn: last.Turn, time: last.Time, changes: undo.Changes(), isUndo: true, drop: func(tx txn) error {
			return tx.sessionBucket(undosBucket, id).Delete(key)
		}})
		return err
	})
	return all, err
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
	return tx.sessionBucket(checkpointsBucket, id).Delete(numberKey(turn))
}
