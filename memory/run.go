package memory

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/gofrs/flock"

	"belay/internal/chat"
)

// ErrBusy reports that a session is being run by someone else.
var ErrBusy = errors.New("is running elsewhere: wait for its turn to end, or cancel that")

// A Run is a session that this process has claimed, so that no other can change it.
// Its fields are the caller's to change; [Run.Commit] stores them.
type Run struct {
	Session
	State
	// Entries is the transcript.
	Entries []Entry

	store *Store
	lock  *flock.Flock
	inUse *flock.Flock // keeps [Store.Sweep] from content that is not on record yet

	// These wait for the next commit: a checkpoint, and so many of the last entries.
	stagedCheckpoint *Checkpoint
	stagedEntries    int
}

// NewSessionID returns a random id for [Store.Create].
func NewSessionID() string { return newID(8) }

// Create begins a session, which is stored with its first commit.
func (s *Store) Create(id, project string) (*Run, error) {
	r, err := s.claim(id)
	if err != nil {
		return nil, err
	}
	r.Session = Session{ID: id, Project: project, Created: time.Now().UTC()}
	return r, nil
}

// Claim takes a stored session until [Run.Release]. It never waits.
func (s *Store) Claim(id string) (*Run, error) {
	r, err := s.claim(id)
	if err != nil {
		return nil, err
	}
	err = s.view(func(tx txn) error {
		r.Session, r.State, err = tx.find(id)
		if err == nil {
			r.Entries, err = scan[Entry](tx.sessionBucket(transcriptsBucket, id), nil)
		}
		return err
	})
	if err != nil {
		r.Release()
		return nil, err
	}
	return r, nil
}

func (s *Store) claim(id string) (*Run, error) {
	if err := s.prepare(); err != nil {
		return nil, err
	}
	lock := s.lockFile(id)
	got, err := lock.TryLock()
	if err != nil {
		return nil, fmt.Errorf("claiming session %s: %w", id, err)
	}
	if !got {
		return nil, fmt.Errorf("session %s %w", id, ErrBusy)
	}
	r := &Run{store: s, lock: lock, inUse: s.lockFile("blobs")}
	if err := r.inUse.RLock(); err != nil {
		r.Release()
		return nil, err
	}
	return r, nil
}

// Release lets others claim the session. What is not committed is dropped.
func (r *Run) Release() { _, _ = r.inUse.Unlock(), r.lock.Unlock() }

// Commit appends entries to the latest turn and stores the session, all or
// nothing. It is durable when it returns.
func (r *Run) Commit(entries ...Entry) error {
	return r.commit(entries, func(txn) error { return nil })
}

// Stage appends an entry, and leaves it to the next commit, which saves a write to the disk.
func (r *Run) Stage(e Entry) {
	e.Turn = r.Turns
	r.Entries = append(r.Entries, e)
	r.stagedEntries++
}

// Staged reports whether anything waits for the next commit.
func (r *Run) Staged() bool { return r.stagedEntries > 0 || r.stagedCheckpoint != nil }

func (r *Run) commit(entries []Entry, also func(txn) error) error {
	stored := len(r.Entries) - r.stagedEntries
	entries = slices.Concat(r.Entries[stored:], entries)
	for i := range entries {
		entries[i].Turn = r.Turns
	}
	next := r.Session
	next.Messages += len(entries)
	if len(entries) > 0 || next.Updated.IsZero() {
		next.Updated = time.Now().UTC()
	}
	err := r.store.update(func(tx txn) error {
		for _, name := range sessionBuckets() {
			if _, err := tx.bucket(name).CreateBucketIfNotExists([]byte(r.ID)); err != nil {
				return err
			}
		}
		if err := tx.putEntries(r.ID, r.Messages, entries); err != nil {
			return err
		}
		if r.stagedCheckpoint != nil {
			if err := tx.putCheckpoint(r.ID, *r.stagedCheckpoint); err != nil {
				return err
			}
		}
		return errors.Join(tx.putSession(next, r.State), also(tx))
	})
	if err == nil {
		r.Session, r.Entries = next, append(r.Entries, entries[r.stagedEntries:]...)
		r.stagedEntries, r.stagedCheckpoint = 0, nil
	}
	return err
}

func (tx txn) putSession(s Session, state State) error {
	id := []byte(s.ID)
	return errors.Join(put(tx.bucket(sessionsBucket), id, s), put(tx.bucket(statesBucket), id, state))
}

// putEntries stores entries in a session's transcript, from an index on.
func (tx txn) putEntries(id string, from int, entries []Entry) error {
	transcript := tx.sessionBucket(transcriptsBucket, id)
	transcript.FillPercent = 1 // It only grows at its end.
	for i, e := range entries {
		if err := put(transcript, numberKey(from+i), e); err != nil {
			return err
		}
	}
	return nil
}

// Typed returns the index of the user's message that began or steered a turn, if
// it is still part of the conversation.
func (r *Run) Typed(turn, steer int) (index int, ok bool) {
	index = slices.IndexFunc(r.Entries, func(e Entry) bool { return e.Turn == turn && e.Steer == steer && e.Typed != "" && !e.Rewound })
	return index, index >= 0
}

// Steers counts the messages that have steered the latest turn.
func (r *Run) Steers() int {
	for _, e := range slices.Backward(r.Entries) {
		if e.Turn != r.Turns {
			break
		}
		if e.Typed != "" {
			return e.Steer
		}
	}
	return 0
}

// Rewind takes the conversation and the plan back to before the user's message at
// an index, and commits. The messages stay in the transcript, marked.
func (r *Run) Rewind(from int) error {
	r.Plan = r.Entries[from].Plan
	if from < r.Context.From {
		r.Context = Context{}
	} else if from < r.Context.Cleared { // The summary is of earlier messages, so it still holds.
		r.Context.Cleared = 0
	}
	return r.commit(nil, func(tx txn) error {
		for i := from; i < len(r.Entries); i++ {
			r.Entries[i].Rewound = true
		}
		return tx.putEntries(r.ID, from, r.Entries[from:])
	})
}

// OpenCalls returns the calls at the transcript's end that have no result, as a
// crash or a cancel leaves them.
func (r *Run) OpenCalls() []chat.Call {
	for i, e := range slices.Backward(r.Entries) {
		if e.Role != chat.Result {
			answered := len(r.Entries) - 1 - i // results are stored in the order of their calls
			return e.Calls[min(answered, len(e.Calls)):]
		}
	}
	return nil
}
