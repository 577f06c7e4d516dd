package memory

import (
	"errors"
	"slices"
	"time"

	"belay/internal/snapshot"
)

// A Checkpoint is what one turn changed and is still in effect. Undo moves
// changes from here into an [Undo], and redo moves them back.
type Checkpoint struct {
	Turn    int               `json:"turn"`
	Time    time.Time         `json:"time"`
	Changes []snapshot.Change `json:"changes"`
	// Head is what git had checked out when the turn began.
	Head string `json:"head,omitempty"`
	// Kept are the hunks that the user has reviewed and keeps.
	Kept []string `json:"kept,omitempty"`
}

// Seal keeps the turn's later changes to a file from merging with the hunks that it has now.
func (c *Checkpoint) Seal(path string) {
	for i, change := range slices.Backward(c.Changes) {
		if change.Path == path && change.By != snapshot.Others {
			c.Changes[i].Sealed = true
			return
		}
	}
}

// An Undo is what one undo took back, by the turn that it came from.
type Undo []Checkpoint

// Changes returns the changes of all its turns, in order.
func (u Undo) Changes() (all []snapshot.Change) {
	for _, c := range u {
		all = append(all, c.Changes...)
	}
	return all
}

// Part partitions its changes into those that pass a test and the rest, turn by turn.
func (u Undo) Part(test func(snapshot.Change) bool) (yes, no Undo) {
	for _, c := range u {
		in, out := c, c
		in.Changes, out.Changes = nil, nil
		for _, change := range c.Changes {
			if test(change) {
				in.Changes = append(in.Changes, change)
			} else {
				out.Changes = append(out.Changes, change)
			}
		}
		if in.Changes != nil {
			yes = append(yes, in)
		}
		if out.Changes != nil {
			no = append(no, out)
		}
	}
	return yes, no
}

// History is a session's checkpoints, by turn, and its undos, the latest last.
type History struct {
	Checkpoints []Checkpoint
	Undos       []Undo
}

// Add puts changes back into their turn's checkpoint.
func (h *History) Add(c Checkpoint) {
	i, found := slices.BinarySearchFunc(h.Checkpoints, c.Turn, func(have Checkpoint, turn int) int { return have.Turn - turn })
	if found {
		h.Checkpoints[i].Changes = append(h.Checkpoints[i].Changes, c.Changes...)
	} else {
		h.Checkpoints = slices.Insert(h.Checkpoints, i, c)
	}
}

// History returns what can be undone and redone in a session.
func (s *Store) History(id string) (h History, err error) {
	err = s.view(func(tx txn) error {
		if tx.sessionBucket(checkpointsBucket, id) == nil {
			return nil
		}
		var err1, err2 error
		h.Checkpoints, err1 = scan[Checkpoint](tx.sessionBucket(checkpointsBucket, id), nil)
		h.Undos, err2 = scan[Undo](tx.sessionBucket(undosBucket, id), nil)
		return errors.Join(err1, err2)
	})
	return h, err
}

// CommitCheckpoint is [Run.Commit] with one turn's checkpoint.
func (r *Run) CommitCheckpoint(c Checkpoint) error {
	return r.commit(nil, func(tx txn) error { return tx.putCheckpoint(r.ID, c) })
}

// StageCheckpoint is [Run.Stage] for a checkpoint.
func (r *Run) StageCheckpoint(c Checkpoint) { r.stagedCheckpoint = &c }

// CommitHistory is [Run.Commit] with the whole history.
func (r *Run) CommitHistory(h History, entries ...Entry) error {
	return r.commit(entries, func(tx txn) error { return tx.putHistory(r.ID, h) })
}

func (tx txn) putCheckpoint(id string, c Checkpoint) error {
	if len(c.Changes) == 0 {
		return tx.sessionBucket(checkpointsBucket, id).Delete(numberKey(c.Turn))
	}
	return put(tx.sessionBucket(checkpointsBucket, id), numberKey(c.Turn), c)
}

func (tx txn) putHistory(id string, h History) error {
	for _, name := range []string{checkpointsBucket, undosBucket} {
		if err := tx.bucket(name).DeleteBucket([]byte(id)); err != nil {
			return err
		}
		if _, err := tx.bucket(name).CreateBucket([]byte(id)); err != nil {
			return err
		}
	}
	for _, c := range h.Checkpoints {
		if err := tx.putCheckpoint(id, c); err != nil {
			return err
		}
	}
	for i, u := range h.Undos {
		if len(u) > 0 {
			if err := put(tx.sessionBucket(undosBucket, id), numberKey(i), u); err != nil {
				return err
			}
		}
	}
	return nil
}
