package memory

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"

	"belay/internal/policy"
	"belay/internal/snapshot"
)

// FolderIsGone reports whether a project's folder no longer exists. A link that was left
// in its place does not count, because a project is named by a path that is free of links.
func FolderIsGone(project string) bool {
	resolved, err := filepath.EvalSymlinks(project)
	return errors.Is(err, fs.ErrNotExist) || err == nil && resolved != project
}

// GoneProjects lists the folders that have sessions and no longer exist, the latest first.
func (s *Store) GoneProjects() (projects []string, err error) {
	sessions, err := s.Sessions("")
	seen := map[string]bool{}
	for _, session := range sessions {
		if !seen[session.Project] && FolderIsGone(session.Project) {
			projects = append(projects, session.Project)
		}
		seen[session.Project] = true
	}
	return projects, err
}

// MoveSession gives one session, with its checkpoints, to the project at another folder.
// It fails with [ErrBusy] if the session is claimed. The session's rules are dropped:
// nobody has said that this is the same project, and a command may do something else there.
func (s *Store) MoveSession(id, to string) error {
	session, _, err := s.Find(id)
	if err != nil || session.Project == to {
		return err
	}
	r, err := s.claim(session.ID)
	if err != nil {
		return err
	}
	defer r.Release()
	history, err := r.relocate(session.ID, to)
	if err != nil {
		return err
	}
	r.Rules = nil
	return s.update(func(tx txn) error { return tx.putRelocated(r, history) })
}

// Moved says what [Store.MoveProject] moved.
type Moved struct {
	Sessions, Notes int
	Rules           []policy.Rule
}

// MoveProject gives a project's sessions, checkpoints, notes and rules to the project at
// another folder, all or nothing. What that one has already stays. It fails with [ErrBusy]
// if any of the sessions is claimed, and with [ErrNotFound] if there is nothing to move.
func (s *Store) MoveProject(from, to string) (moved Moved, err error) {
	if from == "" || from == to {
		return moved, fmt.Errorf("%s is this project already: name the folder where it used to be", to)
	}
	sessions, err := s.Sessions(from)
	if err != nil {
		return moved, err
	}
	histories := map[*Run]History{}
	for _, session := range sessions {
		r, err := s.claim(session.ID)
		if err != nil {
			return moved, err
		}
		defer r.Release()
		histories[r], err = r.relocate(session.ID, to)
		if err != nil {
			return moved, err
		}
	}

	notes := s.Notes(to, nil)
	moved.Sessions = len(sessions)
	err = s.update(func(tx txn) error {
		for r, history := range histories {
			if err := tx.putRelocated(r, history); err != nil {
				return err
			}
		}
		var notesErr, rulesErr error
		moved.Notes, notesErr = notes.adopt(tx, from)
		moved.Rules, rulesErr = tx.moveRules(from, to)
		err := errors.Join(notesErr, rulesErr)
		if err == nil && moved.Sessions+moved.Notes+len(moved.Rules) == 0 {
			return fmt.Errorf("%w session, note or rule of %s", ErrNotFound, from)
		}
		return err
	})
	return moved, err
}

// relocate reads a claimed session into r as it will be in another folder, and returns its
// history likewise. It reads file content, so it must run outside any transaction.
func (r *Run) relocate(id, to string) (history History, err error) {
	r.Session, r.State, err = r.store.Find(id)
	if err != nil {
		return history, err
	}
	history, err = r.store.History(id)
	if err != nil {
		return history, err
	}
	move, blobs := snapshot.Relocation{From: r.Project, To: to}, r.store.Blobs()
	history.relocate(move, blobs)
	r.Project = to
	r.Watch, err = move.Manifest(r.Watch, blobs)
	return history, errors.Join(err, blobs.Sync())
}

func (h *History) relocate(move snapshot.Relocation, blobs *Blobs) {
	// A hunk that was kept and then undone has its id again once it is redone. So the
	// checkpoints come first here, and then the undos in the order in which redo takes them.
	all := []Undo{h.Checkpoints}
	for _, undo := range slices.Backward(h.Undos) {
		all = append(all, undo)
	}
	changesByTurn, hasKept, newIDs := map[int][]snapshot.Change{}, map[int]bool{}, map[string]string{}
	for _, c := range slices.Concat(all...) {
		changesByTurn[c.Turn] = append(changesByTurn[c.Turn], c.Changes...)
		hasKept[c.Turn] = hasKept[c.Turn] || len(c.Kept) > 0
		if hasKept[c.Turn] {
			maps.Copy(newIDs, move.HunkIDs(changesByTurn[c.Turn], blobs))
		}
	}
	for _, checkpoints := range all {
		for i, c := range checkpoints {
			checkpoints[i].Changes, checkpoints[i].Kept = move.Changes(c.Changes), nil
			for _, id := range c.Kept {
				if newID, ok := newIDs[id]; ok {
					checkpoints[i].Kept = append(checkpoints[i].Kept, newID)
				}
			}
		}
	}
}

func (tx txn) putRelocated(r *Run, history History) error {
	return errors.Join(tx.putSession(r.Session, r.State), tx.putHistory(r.ID, history))
}

// moveRules adds one project's rules to another's, and forgets the first project. Its
// manifest is not carried over, as that only saves the next snapshot some time.
func (tx txn) moveRules(from, to string) ([]policy.Rule, error) {
	old, err := get[project](tx.bucket(projectsBucket), []byte(from))
	if err != nil {
		return nil, err
	}
	err = tx.changeProject(to, func(p *project) {
		for _, rule := range old.Rules {
			if !slices.ContainsFunc(p.Rules, func(have policy.Rule) bool { return have.String() == rule.String() }) {
				p.Rules = append(p.Rules, rule)
			}
		}
	})
	return old.Rules, errors.Join(err, tx.bucket(projectsBucket).Delete([]byte(from)))
}

// adopt takes over the notes of the project at another folder, and counts them.
func (n Notes) adopt(tx txn, from string) (count int, err error) {
	all, err := scan[Note](tx.bucket(notesBucket), nil)
	if err != nil || from == n.family {
		return 0, err
	}
	for _, note := range all {
		if note.Project != from {
			continue
		}
		if err := tx.bucket(notesBucket).Delete([]byte(note.ID)); err != nil {
			return 0, err
		}
		note.Project = n.family
		if _, err := n.putUnique(tx, note); err != nil {
			return 0, err
		}
		count++
	}
	return count, nil
}
