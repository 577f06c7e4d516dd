package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"belay/internal/config"
	"belay/internal/plain"
	"belay/internal/snapshot"
	"belay/internal/workspace"
	"belay/memory"
)

// A Scope picks some of a session's changes. The zero Scope is the last turn that
// has any; with a Path or a Hunk, the last that has that.
type Scope struct {
	Turn int
	// All takes in every turn from Turn on.
	All bool
	// Steer leaves out what Turn changed before its steering message of that number.
	Steer int
	// Path narrows it to a file or a folder, and Hunk to the hunk with that id.
	Path, Hunk string
	// Force undoes without asking, even if git's HEAD has moved.
	Force bool
}

// parseScope reads `[all] [turn N[.M]] [hunk ID] [force] [PATH]` over the input's own scope.
func (inv *invocation) parseScope() (scope Scope, err error) {
	scope = inv.scope
	for rest := inv.arg; rest != ""; {
		word, after := nextWord(rest)
		switch strings.ToLower(strings.TrimPrefix(word, "--")) {
		case "all":
			scope.All = true
		case "force":
			scope.Force = true
		case "hunk":
			if scope.Hunk, after = nextWord(after); scope.Hunk == "" {
				return scope, config.Errorf("hunk takes an id: see /changes")
			}
		case "turn":
			word, after = nextWord(after)
			turn, steer, _ := strings.Cut(word, ".")
			if scope.Turn, err = strconv.Atoi(turn); err == nil && steer != "" {
				scope.Steer, err = strconv.Atoi(steer)
			}
			if err != nil || scope.Turn < 1 {
				return scope, config.Errorf("turn takes a number: see /turns")
			}
		default:
			scope.Path, after = rest, ""
		}
		rest = after
	}
	return scope, nil
}

// pick takes the changes in a scope out of history.
func (a *Agent) pick(history *memory.History, scope Scope) (picked memory.Undo, err error) {
	if scope.Path != "" {
		if scope.Path, err = a.workspace.ResolveFolder(scope.Path); err != nil {
			return nil, err
		}
	}
	for i, c := range slices.Backward(history.Checkpoints) {
		if c.Turn < scope.Turn || !scope.All && (picked != nil || scope.Turn != 0 && c.Turn != scope.Turn) {
			continue
		}
		var rest []snapshot.Change
		if scope.Hunk != "" {
			if c.Changes, rest, err = snapshot.SplitHunk(c.Changes, scope.Hunk, a.blobs); err != nil {
				return nil, err
			}
		} else {
			in, out := memory.Undo{c}.Part(func(change snapshot.Change) bool {
				return (scope.Path == "" || workspace.Within(change.Path, scope.Path)) && (c.Turn != scope.Turn || change.Steer >= scope.Steer)
			})
			c.Changes, rest = in.Changes(), out.Changes()
		}
		if history.Checkpoints[i].Changes = rest; len(snapshot.Condense(c.Changes)) > 0 {
			picked = slices.Insert(picked, 0, c)
		}
	}
	if picked == nil && (scope.Path != "" || scope.Hunk != "" || scope.Turn != 0 && !scope.All) {
		return nil, errors.New("the session has no such change: see /changes")
	}
	return picked, a.blobs.Sync()
}

// history returns the subject's history as it stands. One that is at work is read
// without being claimed.
func (inv *invocation) history(ctx context.Context) (memory.History, error) {
	s, state, err := inv.subject()
	if _, unseen := inv.ui.(nobody); err == nil && state.Watch != "" && !unseen { // catching up may have to ask
		_, err = inv.change(ctx, func(h *held) (string, error) { return "", inv.catchUp(ctx, inv.user, h) })
	}
	if err != nil && !errors.Is(err, memory.ErrBusy) {
		return memory.History{}, err
	}
	return inv.store.History(s.ID)
}

func (inv *invocation) diff(ctx context.Context) (string, error) {
	scope, err := inv.parseScope()
	if err != nil {
		return "", err
	}
	history, err := inv.history(ctx)
	if err != nil {
		return "", err
	}
	picked, err := inv.pick(&history, scope)
	if err != nil {
		return "", err
	}
	vault, err := inv.redactor(ctx)
	if err != nil {
		return "", err
	}
	diff, err := snapshot.Describe(inv.workspace, picked.Changes(), inv.blobs, vault.Redact)
	return cmp.Or(diff, "There are no changes."), err
}

// A TurnReview is what one turn changed and is still in effect.
type TurnReview struct {
	Turn  int                   `json:"turn"`
	Time  time.Time             `json:"time"`
	Files []snapshot.FileReview `json:"files"`
}

// Review returns the changes in a scope of a session, by turn, file and hunk.
func (a *Agent) Review(ctx context.Context, sessionID string, scope Scope) ([]TurnReview, error) {
	return a.invocation(sessionID, nobody{}).review(ctx, scope)
}

func (inv *invocation) review(ctx context.Context, scope Scope) ([]TurnReview, error) {
	history, err := inv.history(ctx)
	if err != nil {
		return nil, err
	}
	picked, err := inv.pick(&history, scope)
	if err != nil {
		return nil, err
	}
	turns := []TurnReview{}
	for _, c := range picked {
		files, err := snapshot.Review(inv.workspace, c.Changes, inv.blobs)
		if err != nil {
			return nil, err
		}
		for _, f := range files {
			for i := range f.Hunks {
				f.Hunks[i].Kept = slices.Contains(c.Kept, f.Hunks[i].ID)
			}
		}
		turns = append(turns, TurnReview{c.Turn, c.Time, files})
	}
	return turns, nil
}

// Keep marks the hunks in a scope as reviewed. They can still be undone.
func (a *Agent) Keep(ctx context.Context, sessionID string, scope Scope) error {
	inv := a.invocation(sessionID, nobody{})
	hunk := scope.Hunk
	if hunk != "" {
		scope = Scope{All: true}
	}
	turns, err := inv.review(ctx, scope)
	if err != nil {
		return err
	}
	_, err = inv.change(ctx, func(h *held) (string, error) {
		history, err := a.store.History(h.ID)
		found := hunk == ""
		for _, turn := range turns {
			i := slices.IndexFunc(history.Checkpoints, func(c memory.Checkpoint) bool { return c.Turn == turn.Turn })
			for _, f := range turn.Files {
				for _, have := range f.Hunks {
					if i >= 0 && (hunk == "" || hunk == have.ID) {
						history.Checkpoints[i].Kept, found = append(history.Checkpoints[i].Kept, have.ID), true
					}
				}
			}
		}
		if err != nil || !found {
			return "", cmp.Or(err, fmt.Errorf("the session has no hunk %s", hunk))
		}
		return "", h.CommitHistory(history)
	})
	return err
}

func (inv *invocation) changes(ctx context.Context) (string, error) {
	turns, err := inv.review(ctx, Scope{All: true})
	var lines []string
	for _, turn := range turns {
		lines = append(lines, fmt.Sprint("turn ", turn.Turn))
		for _, f := range turn.Files {
			lines = append(lines, fmt.Sprintf("  %s %s", f.Status, inv.workspace.Name(f.Path)))
			for _, h := range f.Hunks {
				if f.Status == "modified" {
					lines = append(lines, fmt.Sprintf("    hunk %s at line %d: %s", h.ID, h.Line+1, plain.Count(h.Lines, "line")))
				}
			}
		}
	}
	return cmp.Or(strings.Join(lines, "\n"), "There are no changes."), err
}
