package history

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"belay/internal/gitpatch"
	"belay/internal/secrets"
	"belay/internal/snapshot"
	"belay/memory"
)

// A TurnReview is what one turn changed and is still in effect.
type TurnReview struct {
	Turn  int                   `json:"turn"`
	Time  time.Time             `json:"time"`
	Files []snapshot.FileReview `json:"files"`
}

// Review returns the changes in a scope, by turn, file and hunk.
func (h *History) Review(scope Scope) ([]TurnReview, error) {
	picked, _, err := h.pick(scope)
	if err != nil {
		return nil, err
	}
	var turns []TurnReview
	for _, c := range picked {
		files, err := snapshot.Review(h.workspace, c.Changes, h.blobs)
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

// Pending returns what awaits review, as the files now stand: see [snapshot.Pending]. It also
// reports whether there is an undo to reverse.
func (h *History) Pending() (reviews []TurnReview, canRedo bool, err error) {
	stored, err := h.store.History(h.sessionID)
	if err != nil {
		return nil, false, err
	}
	own, _ := memory.Undo(stored.Checkpoints).Part(func(c snapshot.Change) bool { return c.By != snapshot.Others })
	var turns []snapshot.Turn
	for _, c := range own {
		turns = append(turns, snapshot.Turn{Changes: c.Changes, Kept: c.Kept})
	}
	files, err := snapshot.Pending(h.workspace, turns, h.blobs)
	for i := range files {
		if files[i] != nil {
			reviews = append(reviews, TurnReview{own[i].Turn, own[i].Time, files[i]})
		}
	}
	return reviews, slices.ContainsFunc(stored.Undos, func(u memory.Undo) bool { return len(u) > 0 }), err
}

// Diff returns the changes in a scope as a unified diff, without their secrets.
func (h *History) Diff(scope Scope, vault *secrets.Vault) (string, error) {
	changes, err := h.pickToShow(scope, vault)
	if err != nil {
		return "", err
	}
	return snapshot.Describe(h.workspace, changes, h.blobs, vault.Redact)
}

// Patch is [History.Diff] for git apply.
func (h *History) Patch(scope Scope, vault *secrets.Vault) (*gitpatch.Patch, error) {
	changes, err := h.pickToShow(scope, vault)
	if err != nil {
		return nil, err
	}
	return snapshot.Patch(h.workspace, changes, h.blobs, vault.Redact)
}

// pickToShow returns the changes in a scope. It teaches the vault the secrets of the whole
// history, as one turn may copy a secret and another remove it from its dotenv file.
func (h *History) pickToShow(scope Scope, vault *secrets.Vault) ([]snapshot.Change, error) {
	picked, rest, err := h.pick(scope)
	if err != nil {
		return nil, err
	}
	for _, turns := range append(rest.Undos, picked, rest.Checkpoints) {
		snapshot.LearnSecrets(vault, turns.Changes(), h.blobs)
	}
	return picked.Changes(), nil
}

// Keep marks the hunks in a scope as reviewed. An undo then leaves them, unless it is about them alone.
func (h *History) Keep(scope Scope) error {
	wanted := strings.FieldsFunc(scope.Hunk, func(r rune) bool { return string(r) == snapshot.HunkJoiner })
	if len(wanted) > 0 {
		scope = Scope{All: true}
	}
	turns, err := h.Review(scope)
	if err != nil {
		return err
	}
	stored, err := h.store.History(h.sessionID)
	if err != nil {
		return err
	}
	found := len(wanted) == 0
	for _, turn := range turns {
		i := slices.IndexFunc(stored.Checkpoints, func(c memory.Checkpoint) bool { return c.Turn == turn.Turn })
		for _, f := range turn.Files {
			for _, hunk := range f.Hunks {
				if len(wanted) == 0 || slices.Contains(wanted, hunk.ID) {
					found = true
					h.keep(&stored.Checkpoints[i], f.Path, hunk)
				}
			}
		}
	}
	if !found {
		return fmt.Errorf("the session has no hunk %s", strings.Join(wanted, ", "))
	}
	return h.record.CommitHistory(stored)
}

func (h *History) keep(c *memory.Checkpoint, path string, hunk snapshot.Hunk) {
	if !hunk.Kept {
		c.Kept = append(c.Kept, hunk.ID)
	}
	// A later edit beside the hunk would merge with it, and make a new one that is not kept.
	if c.Turn == h.record.Turns && (h.record.InTurn || h.record.Watch != "") {
		c.Seal(path)
	}
}
