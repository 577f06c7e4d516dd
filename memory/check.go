package memory

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"belay/internal/plain"
)

// lostKey is the key in the meta bucket of the hashes that a salvage could not bring back.
const lostKey = "lost"

// Check reads every page and record of the database, and tries a commit. It returns
// the number of sessions. For a fault that [Store.Salvage] can deal with, the error is [ErrDamaged].
func (s *Store) Check() (sessions int, err error) {
	unlock, err := s.lock()
	if err != nil {
		return 0, err
	}
	file, err := os.ReadFile(s.path())
	unlock()
	if err == nil {
		err = s.checkFile(file)
	}
	if err != nil && !errors.Is(err, os.ErrNotExist) {
		return 0, err
	}
	// Now that the pages are known to be sound, bbolt can safely check their order and its free list.
	err = s.update(func(tx txn) (err error) {
		sessions = tx.bucket(sessionsBucket).Stats().KeyN
		for fault := range tx.Check() {
			err = s.damaged(fault)
		}
		// The commit must write a new root page, or both headers would lead to the only one.
		return errors.Join(err, tx.setSize(sizeKey, tx.size(sizeKey)))
	})
	return sessions, err
}

func (s *Store) checkFile(file []byte) error {
	db, _ := readTrees(file)
	if err := s.refuseNewer(db.bucket(metaBucket).values["format"]); err != nil {
		return err
	}
	dropUnreadable(db)
	if damaged, _ := db.count(); damaged > 0 {
		return s.damaged("some of its pages or records are unreadable")
	}
	losses := s.mendSessions(db)
	if losses != nil {
		return s.damaged(losses[0])
	}
	return nil
}

// A Loss is content that a record needs, and of which the store has no sound copy.
type Loss struct {
	// Known reports that a salvage has tried already to bring it back.
	Known bool

	ref   reference
	blobs map[digest]bool
}

func (l Loss) String() string {
	ref := l.ref
	switch {
	case ref.session == "":
		return fmt.Sprintf("the snapshot of %s lacks the content of %s", ref.project, plain.Count(len(l.blobs), "file"))
	case ref.manifest != "":
		return fmt.Sprintf("the snapshot from before the last command of session %.8s lacks the content of %s", ref.session, plain.Count(len(l.blobs), "file"))
	}
	paths := map[string]bool{}
	for _, c := range ref.changes {
		for _, hash := range []string{c.Before.Hash, c.After.Hash} {
			if d, ok := parseHash(hash); ok && l.blobs[d] {
				paths[c.Path] = true
			}
		}
	}
	verb := "undo"
	if ref.isUndo {
		verb = "redo"
	}
	return fmt.Sprintf("turn %d of session %.8s cannot %s %s", ref.turn, ref.session, verb, plain.Brief(strings.Join(slices.Sorted(maps.Keys(paths)), ", "), 300))
}

// CheckContent reads all the content that records need, and returns what is missing or damaged.
func (s *Store) CheckContent() ([]Loss, error) {
	if err := s.prepare(); err != nil {
		return nil, err
	}
	inUse := s.lockFile("blobs") // It keeps a sweep from dropping records meanwhile.
	if err := inUse.RLock(); err != nil {
		return nil, err
	}
	defer inUse.Unlock() //nolint:errcheck // it goes with the process
	return s.findLosses()
}

func (s *Store) findLosses() (losses []Loss, err error) {
	references, err := s.references()
	if err != nil {
		return nil, err
	}
	known := map[string]bool{}
	err = s.view(func(tx txn) error {
		for hash := range strings.FieldsSeq(string(tx.bucket(metaBucket).Get([]byte(lostKey)))) {
			known[hash] = true
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	blobs, sound := s.Blobs(), map[digest]bool{}
	for _, ref := range references {
		loss := Loss{Known: true, ref: ref, blobs: map[digest]bool{}}
		digests, unlisted := ref.needs(blobs)
		for _, d := range digests {
			if !sound[d] {
				_, err := blobs.Get(d.String())
				sound[d] = err == nil
			}
			if !sound[d] || unlisted != nil {
				loss.blobs[d], loss.Known = true, loss.Known && known[d.String()]
			}
		}
		if len(loss.blobs) > 0 {
			losses = append(losses, loss)
		}
	}
	return losses, nil
}
