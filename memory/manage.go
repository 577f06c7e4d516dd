package memory

import (
	"errors"
	"os"
	"path/filepath"

	"belay/internal/audit"
)

// Fork begins a session with a copy of another's conversation and plan. What was
// changed, spent and allowed stays with the original.
func (s *Store) Fork(prefix string) (Session, error) {
	r, err := s.Create(NewSessionID(), "")
	if err != nil {
		return Session{}, err
	}
	defer r.Release()
	err = s.view(func(tx txn) error {
		from, state, err := tx.find(prefix)
		if err != nil {
			return err
		}
		r.Project, r.Parent, r.Title, r.Turns, r.Messages = from.Project, from.ID, from.Title, from.Turns, from.Messages
		r.State = state
		r.Rules, r.CallsFrom, r.CostFrom, r.Unpriced, r.Watch, r.Pruned, r.Audit = nil, 0, 0, 0, "", 0, audit.Head{}
		r.Entries, err = scan[Entry](tx.sessionBucket(transcriptsBucket, from.ID), nil)
		return err
	})
	if err != nil {
		return Session{}, err
	}
	err = r.commit(nil, func(tx txn) error { return tx.putEntries(r.ID, 0, r.Entries) })
	return r.Session, err
}

// QuarantineDir returns the folder for what is moved out of the project in a session.
func (s *Store) QuarantineDir(id string) string { return filepath.Join(s.dir, "held", id) }

// Delete removes the session with its checkpoints. Their content goes with the
// next [Store.Sweep]. Its quarantine stays, as that may hold the only copy of something.
func (r *Run) Delete() error {
	err := r.store.update(func(tx txn) error {
		id := []byte(r.ID)
		return errors.Join(
			tx.bucket(sessionsBucket).Delete(id), tx.bucket(statesBucket).Delete(id),
			tx.bucket(transcriptsBucket).DeleteBucket(id), tx.bucket(checkpointsBucket).DeleteBucket(id), tx.bucket(undosBucket).DeleteBucket(id))
	})
	if err != nil {
		return err
	}
	_ = os.Remove(r.lock.Path()) // whoever has it open will find no session
	return nil
}
