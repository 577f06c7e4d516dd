package memory

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"belay/internal/secrets"
	"belay/internal/workspace"
)

// The scopes of a note.
const (
	ScopeUser    = "user"    // for all the user's projects
	ScopeProject = "project" // for one project, and its other worktrees
)

// maxNoteLength is the length of the longest note, in characters.
const maxNoteLength = 500

// A Note is a lasting fact or preference, which later sessions are given.
type Note struct {
	ID      string `json:"id"`
	Scope   string `json:"scope"`
	Project string `json:"project,omitempty"`
	Content string `json:"content"`
	// Pending reports that the model wrote it after reading untrusted text, which may
	// have dictated it. No session sees it until the user keeps it.
	Pending bool `json:"pending"`
	// Replaces is the id of the note that this pending one corrects, which stays until this is kept.
	Replaces string `json:"replaces,omitempty"`
	// Origin is "user", or the id of the session that wrote it.
	Origin  string    `json:"origin"`
	Created time.Time `json:"created"`
}

// Notes are the notes that apply in one project.
type Notes struct {
	store  *Store
	family string
	vault  *secrets.Vault
}

// Notes returns the notes of the user and of a project. The vault keeps secrets
// out of them.
func (s *Store) Notes(project string, vault *secrets.Vault) Notes {
	return Notes{s, workspace.MainWorktree(project), vault}
}

// All returns the notes, pending ones too, the oldest first.
func (n Notes) All() (all []Note, err error) {
	err = n.store.view(func(tx txn) error {
		all, err = n.read(tx)
		return err
	})
	return all, err
}

// Kept returns the notes that a session may see.
func (n Notes) Kept() ([]Note, error) {
	all, err := n.All()
	return slices.DeleteFunc(all, func(note Note) bool { return note.Pending }), err
}

func (n Notes) read(tx txn) ([]Note, error) {
	all, err := scan[Note](tx.bucket(notesBucket), nil)
	all = slices.DeleteFunc(all, func(note Note) bool { return note.Scope == ScopeProject && note.Project != n.family })
	slices.SortFunc(all, func(a, b Note) int { return a.Created.Compare(b.Created) })
	return all, err
}

// Add stores a note's scope, content, origin and pending mark, and returns it as
// stored. If there is one like it already, that is returned instead.
func (n Notes) Add(note Note) (stored Note, err error) {
	err = n.store.update(func(tx txn) error {
		note.ID, note.Created = newID(4), time.Now().UTC()
		stored, err = n.write(tx, note)
		return err
	})
	return stored, err
}

// Correct adds a note in place of the one of its scope that says old. A pending
// correction leaves a kept note as it is, until the user keeps the correction.
func (n Notes) Correct(old string, note Note) (stored Note, err error) {
	err = n.store.update(func(tx txn) error {
		all, err := n.read(tx)
		if err != nil {
			return err
		}
		replaced := noteSaying(all, note.Scope, old)
		if replaced.ID == "" {
			return fmt.Errorf("no %s note says %q: give the whole text of the one to replace", note.Scope, old)
		}
		note.ID, note.Created, note.Replaces = newID(4), time.Now().UTC(), replaced.ID
		if replaced.Pending {
			note.Replaces = replaced.Replaces
			if _, err := n.remove(tx, replaced.ID); err != nil {
				return err
			}
		}
		stored, err = n.write(tx, note)
		return err
	})
	return stored, err
}

// Change edits the note whose id starts with prefix.
func (n Notes) Change(prefix string, edit func(*Note)) (note Note, err error) {
	err = n.store.update(func(tx txn) error {
		note, err = n.remove(tx, prefix)
		if err == nil {
			edit(&note)
			note, err = n.write(tx, note)
		}
		return err
	})
	return note, err
}

// Accept keeps a pending note.
func (n Notes) Accept(prefix string) (Note, error) {
	return n.Change(prefix, func(note *Note) { note.Pending = false })
}

// Delete removes the note whose id starts with prefix.
func (n Notes) Delete(prefix string) (note Note, err error) {
	err = n.store.update(func(tx txn) error {
		note, err = n.remove(tx, prefix)
		return err
	})
	return note, err
}

func (n Notes) remove(tx txn, prefix string) (Note, error) {
	b := tx.bucket(notesBucket)
	id, err := keyWithPrefix(b, "note", prefix)
	if err != nil {
		return Note{}, err
	}
	note, err := get[Note](b, id)
	if err == nil && note.Scope == ScopeProject && note.Project != n.family {
		err = fmt.Errorf("note %s belongs to %s", note.ID, note.Project)
	}
	if err != nil {
		return Note{}, err
	}
	return note, b.Delete([]byte(note.ID))
}

func (n Notes) write(tx txn, note Note) (Note, error) {
	note.Content, note.Project = strings.Join(strings.Fields(note.Content), " "), ""
	switch {
	case note.Scope != ScopeUser && note.Scope != ScopeProject:
		return Note{}, fmt.Errorf("a note's scope is user or project, not %q", note.Scope)
	case note.Content == "":
		return Note{}, errors.New("the note is empty")
	case utf8.RuneCountInString(note.Content) > maxNoteLength:
		return Note{}, fmt.Errorf("a note has at most %d characters", maxNoteLength)
	case secrets.HasPlaceholder(n.vault.Redact(note.Content)):
		return Note{}, errors.New("a note may hold no secret")
	case note.Scope == ScopeProject:
		note.Project = n.family
	}
	if note.Replaces != "" && !note.Pending {
		_, _ = n.remove(tx, note.Replaces) // It may have been deleted meanwhile.
		note.Replaces = ""
	}
	return n.putUnique(tx, note)
}

// noteSaying returns the note of a scope that says something, or the zero Note if there is none.
func noteSaying(notes []Note, scope, content string) Note {
	for _, note := range notes {
		if note.says(scope, content) {
			return note
		}
	}
	return Note{}
}

// says compares a note with a text, but for case, spacing and a full stop.
func (n Note) says(scope, content string) bool {
	content = strings.Join(strings.Fields(content), " ")
	return n.Scope == scope && strings.EqualFold(strings.TrimSuffix(n.Content, "."), strings.TrimSuffix(content, "."))
}

// putUnique stores a note, or merges it into one that says the same, and returns what is stored.
func (n Notes) putUnique(tx txn, note Note) (Note, error) {
	all, err := n.read(tx)
	if err != nil {
		return Note{}, err
	}
	for _, old := range all {
		if old.says(note.Scope, note.Content) {
			old.Pending = old.Pending && note.Pending
			if !old.Pending {
				old.Replaces = ""
			}
			note = old
		}
	}
	return note, put(tx.bucket(notesBucket), []byte(note.ID), note)
}
