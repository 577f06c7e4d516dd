package history

import (
	"context"
	"slices"
	"strings"

	"belay/internal/chat"
	"belay/internal/snapshot"
	"belay/memory"
	"belay/server/agent/user"
)

// hasReviewInEditor reports whether the user is in an editor that has review, and shows any ask whole.
// Elsewhere an undo does what it can without asking, and names the rest.
func (h *History) hasReviewInEditor() bool { return h.workspace.CanSave() }

// settleConflicts returns picked with the changes to each file that was changed since in the
// same place replaced by one that can be undone. It does so unasked if only a formatter's work
// would go. If the user refuses, ok is false, and nothing is to be undone.
func (h *History) settleConflicts(ctx context.Context, verb string, picked memory.Undo, scope Scope) (_ memory.Undo, ok bool, err error) {
	conflicts, err := snapshot.Conflicts(h.workspace, picked.Changes(), h.blobs)
	if err != nil || conflicts == nil {
		return picked, err == nil, err
	}
	var forced, lossy []snapshot.Change
	var stuck []string
	for _, c := range conflicts {
		switch {
		case c.Stuck:
			stuck = append(stuck, h.workspace.Name(c.Change.Path))
		case !c.Lossy:
			forced = append(forced, c.Change)
		case h.hasReviewInEditor():
			forced, lossy = append(forced, c.Change), append(lossy, c.Change)
		}
	}
	if lossy != nil || stuck != nil && verb == "rewind" && h.hasReviewInEditor() {
		if ok, err := h.askToForce(ctx, lossy, stuck); !ok {
			return nil, false, err
		}
	}
	for _, change := range forced {
		same, others := picked.Part(func(c snapshot.Change) bool { return c.Path == change.Path })
		latest := same[len(same)-1]
		change.Steer = latest.Changes[len(latest.Changes)-1].Steer
		if scope.Others {
			change.By = snapshot.Others
		}
		latest.Changes = []snapshot.Change{change}
		merged := memory.History{Checkpoints: others}
		merged.Add(latest)
		picked = merged.Checkpoints
	}
	return picked, true, h.blobs.Sync()
}

func (h *History) askToForce(ctx context.Context, lossy []snapshot.Change, stuck []string) (bool, error) {
	diff, err := snapshot.Describe(h.workspace, snapshot.Invert(lossy), h.blobs, func(text string) string { return text })
	if err != nil {
		return false, err
	}
	var reasons []string
	if lossy != nil {
		reasons = append(reasons, "The same lines were changed since, and those changes would go too. Redo brings them back.")
	}
	if stuck != nil {
		reasons = append(reasons, "These files were changed since, and would stay as they are: "+listBriefly(stuck)+".")
	}
	answer, _ := h.user.Permit(ctx, user.Request{
		Ask: chat.Ask{Title: "Revert anyway", Detail: diff, Diff: lossy != nil, Reason: strings.Join(reasons, " ")},
		Why: "files were changed since (" + listBriefly(slices.Concat(snapshot.Changed(h.workspace, lossy), stuck)) + ")",
	})
	return answer == chat.Allow, ctx.Err()
}

// splitKept parts changes into those that the user has yet to keep, and the kept ones.
func (h *History) splitKept(picked memory.Undo) (unkept, kept memory.Undo, err error) {
	for _, c := range picked {
		in, out := c, c
		out.Changes = nil
		if len(c.Kept) > 0 {
			in.Changes, out.Changes, err = snapshot.SplitHunks(c.Changes, func(id string) bool { return !slices.Contains(c.Kept, id) }, h.blobs)
		}
		if err != nil {
			return nil, nil, err
		}
		if len(in.Changes) > 0 {
			unkept = append(unkept, in)
		}
		if len(out.Changes) > 0 {
			kept = append(kept, out)
		}
	}
	return unkept, kept, h.blobs.Sync()
}

// confirmKept asks before work that the user has kept is taken back.
func (h *History) confirmKept(ctx context.Context, kept memory.Undo, scope Scope) bool {
	return kept == nil || scope.Force || !h.hasReviewInEditor() ||
		h.ask(ctx, "Take back what you kept in these files", "you have reviewed and kept those changes", kept) == chat.Allow
}
