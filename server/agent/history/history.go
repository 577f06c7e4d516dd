// Package history shows what a session has changed, and takes it back: review, keep, undo,
// redo and rewind. It works on stored checkpoints, and does not know how they were made.
package history

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"belay/internal/filetree"
	"belay/internal/snapshot"
	"belay/internal/workspace"
	"belay/memory"
	"belay/server/agent/record"
	"belay/server/agent/user"
)

// A History is the changes of one session. Its methods that change anything need the
// session's lock and claim. Review and Diff need neither.
type History struct {
	sessionID string
	workspace *workspace.Workspace
	store     *memory.Store
	blobs     *memory.Blobs
	record    *record.Record
	user      *user.User
}

// New returns the history of a session.
func New(sessionID string, ws *workspace.Workspace, store *memory.Store, blobs *memory.Blobs, rec *record.Record, u *user.User) *History {
	return &History{sessionID: sessionID, workspace: ws, store: store, blobs: blobs, record: rec, user: u}
}

// A Scope picks some of a session's changes. The zero Scope is the last turn that
// has any. With a Path or a Hunk, it is the last turn that has that.
type Scope struct {
	Turn int
	// All takes in every turn from Turn on.
	All bool
	// Steer leaves out what Turn changed before its steering message of that number.
	Steer int
	// Path narrows it to a file or a folder, and Hunk to the hunk with that id, or to
	// several with [snapshot.HunkJoiner] between.
	Path, Hunk string
	// Others picks what anyone but the agent changed while its commands ran.
	Others bool
	// Force undoes without asking, even if git's HEAD has moved.
	Force bool
}

// TurnName is 3 for the message that began turn 3, and 3.1 for the first that steered it.
func TurnName(turn, steer int) string {
	if steer == 0 {
		return fmt.Sprint(turn)
	}
	return fmt.Sprint(turn, ".", steer)
}

// pick returns the changes in a scope, and the stored history without them.
func (h *History) pick(scope Scope) (picked memory.Undo, rest memory.History, err error) {
	rest, err = h.store.History(h.sessionID)
	if err == nil && scope.Path != "" {
		scope.Path, err = h.workspace.ResolveFolder(scope.Path)
	}
	if err != nil {
		return nil, rest, err
	}
	for i, c := range slices.Backward(rest.Checkpoints) {
		if c.Turn < scope.Turn || !scope.All && (picked != nil || scope.Turn != 0 && c.Turn != scope.Turn) {
			continue
		}
		c.Changes, rest.Checkpoints[i].Changes, err = h.split(c, scope)
		if err != nil {
			return nil, rest, err
		}
		if len(snapshot.Condense(c.Changes)) > 0 {
			picked = slices.Insert(picked, 0, c)
		}
	}
	if picked == nil && (scope.Path != "" || scope.Hunk != "" || scope.Turn != 0 && !scope.All) {
		return nil, rest, errors.New("the session has no such change: see /changes")
	}
	return picked, rest, h.blobs.Sync()
}

// split sorts a checkpoint's changes into those in a scope and the others. The two sides of
// a rename go together, as one alone would leave the file under neither name, or under both.
func (h *History) split(c memory.Checkpoint, scope Scope) (inside, outside []snapshot.Change, err error) {
	candidates, others := memory.Undo{c}.Part(func(change snapshot.Change) bool {
		return (change.By == snapshot.Others) == scope.Others && (scope.Hunk != "" || c.Turn != scope.Turn || change.Steer >= scope.Steer)
	})
	inside, outside = candidates.Changes(), nil
	switch {
	case scope.Hunk != "":
		ids := strings.Split(scope.Hunk, snapshot.HunkJoiner)
		inside, outside, err = snapshot.SplitHunks(inside, func(id string) bool { return slices.Contains(ids, id) }, h.blobs)
	case scope.Path != "":
		in, out := candidates.Part(func(change snapshot.Change) bool { return filetree.Within(change.Path, scope.Path) })
		inside, outside = in.Changes(), out.Changes()
	}
	if len(inside) > 0 && len(outside) > 0 {
		inside, outside = withRenamedFiles(inside, outside, snapshot.Renames(candidates.Changes(), h.blobs))
	}
	return inside, append(others.Changes(), outside...), err
}

// withRenamedFiles completes renames: if one of a file's two names is inside, the changes to the other move there too.
func withRenamedFiles(inside, outside []snapshot.Change, renames map[string]string) (in, out []snapshot.Change) {
	picked, needed := map[string]bool{}, map[string]bool{}
	for _, c := range inside {
		picked[c.Path] = picked[c.Path] || c.Before == snapshot.State{} || c.After == snapshot.State{}
	}
	for from, to := range renames {
		if picked[from] || picked[to] {
			needed[from], needed[to] = true, true
		}
	}
	for _, c := range outside {
		if needed[c.Path] {
			inside = append(inside, c)
		} else {
			out = append(out, c)
		}
	}
	return inside, out
}
