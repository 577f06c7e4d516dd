package history

import (
	"fmt"
	"slices"
	"time"

	"belay/internal/snapshot"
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

// Diff returns the changes in a scope as a unified diff, without their secrets.
func (h *History) Diff(scope Scope, redact func(string) string) (string, error) {
	picked, _, err := h.pick(scope)
	if err != nil {
		return "", err
	}
	return snapshot.Describe(h.workspace, picked.Changes(), h.blobs, redact)
}

// Keep marks the hunks in a scope as reviewed. They can still be undone.
func (h *History) Keep(scope Scope) error {
	wanted := scope.Hunk
	if wanted != "" {
		scope = Scope{All: true}
	}
	turns, err := h.Review(scope)
	if err != nil {
		return err
	}
	kept := map[int][]string{} // The ids of hunks, by turn.
	for _, turn := range turns {
		for _, f := range turn.Files {
			for _, hunk := range f.Hunks {
				if wanted == "" || wanted == hunk.ID {
					kept[turn.Turn] = append(kept[turn.Turn], hunk.ID)
				}
			}
		}
	}
	if wanted != "" && len(kept) == 0 {
		return fmt.Errorf("the session has no hunk %s", wanted)
	}
	stored, err := h.store.History(h.sessionID)
	if err != nil {
		return err
	}
	for i, c := range stored.Checkpoints {
		stored.Checkpoints[i].Kept = slices.Concat(c.Kept, kept[c.Turn])
	}
	return h.record.CommitHistory(stored)
}
