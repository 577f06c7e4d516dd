package memory

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"belay/internal/audit"
	"belay/internal/chat"
	"belay/internal/plain"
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
		r.Rules, r.CallsFrom, r.CostFrom, r.Watch, r.Pruned, r.Audit = nil, 0, 0, "", 0, audit.Head{}
		r.Entries, err = scan[Entry](tx.own(transcriptsBucket, from.ID), nil)
		return err
	})
	if err != nil {
		return Session{}, err
	}
	err = r.commit(nil, func(tx txn) error {
		for i, e := range r.Entries {
			if err := put(tx.own(transcriptsBucket, r.ID), number(i), e); err != nil {
				return err
			}
		}
		return nil
	})
	return r.Session, err
}

// Held returns the folder for what is taken out of the project in a session.
func (s *Store) Held(id string) string { return filepath.Join(s.dir, "held", id) }

// Delete removes the session with its checkpoints. Their content goes with the
// next [Store.Sweep]. What it holds may be the only copy, and stays.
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

// Said returns what the user or the model said in a message, if anything.
func (e Entry) Said() string {
	if e.Role == chat.Assistant {
		return e.Text
	}
	return e.Typed
}

// A Hit is a session that a search found.
type Hit struct {
	Session
	// Excerpt is the place where the query's first word was first said.
	Excerpt string `json:"excerpt,omitempty"`
}

// Search returns a project's sessions, the latest first, in whose title and
// conversation all the words of a query occur. Tool output is not searched.
func (s *Store) Search(project, query string, most int) (hits []Hit, err error) {
	sessions, err := s.Sessions(project)
	words := strings.Fields(strings.ToLower(query))
	for _, session := range sessions {
		whole, err := s.Export(session.ID) // one at a time, so that others get their turn
		if err != nil && !errors.Is(err, ErrNotFound) {
			return nil, err
		}
		said := []string{}
		for _, e := range whole.Transcript {
			said = append(said, e.Said())
		}
		said = append(said, session.Title)
		hit, missing := Hit{Session: session}, slices.Clone(words)
		for _, text := range said {
			lower := strings.ToLower(text)
			missing = slices.DeleteFunc(missing, func(word string) bool {
				at := strings.Index(lower, word)
				if at >= 0 && word == words[0] {
					hit.Excerpt = plain.Brief(plain.Tail(text, len(lower)-at+60), 200)
				}
				return at >= 0
			})
		}
		if len(missing) == 0 {
			if hits = append(hits, hit); len(hits) == most {
				break
			}
		}
	}
	return hits, err
}
