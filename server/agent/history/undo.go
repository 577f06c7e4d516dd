package history

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"belay/internal/audit"
	"belay/internal/chat"
	"belay/internal/plain"
	"belay/internal/snapshot"
	"belay/memory"
	"belay/server/agent/user"
)

// Undo takes back the changes in a scope, and says what became of each file.
func (h *History) Undo(ctx context.Context, scope Scope) (string, error) {
	picked, rest, err := h.pick(scope)
	switch {
	case err != nil:
		return "", err
	case picked == nil && h.record.Pruned >= max(scope.Turn, 1):
		return "", errors.New("what is left to undo was dropped, to keep the store within its quota")
	case picked == nil:
		return "There is nothing to undo.", nil
	}
	picked, confirmed := h.confirm(ctx, picked, scope.Force)
	if !confirmed {
		return "Nothing was undone.", ctx.Err()
	}
	r := h.takeBack(ctx, "undo", picked, &rest, scope)
	return r.outcome(h.commit(r, rest, r.note()))
}

// Rewind undoes a message and all that followed, in the files and in the conversation.
func (h *History) Rewind(ctx context.Context, scope Scope) (string, error) {
	turn := TurnName(scope.Turn, scope.Steer)
	from, found := h.record.Typed(scope.Turn, scope.Steer)
	if !found {
		return "", fmt.Errorf("the conversation has no turn %s: see /turns", turn)
	}
	scope.All = true
	picked, rest, err := h.pick(scope)
	if err != nil {
		return "", err
	}
	picked, confirmed := h.confirm(ctx, picked, scope.Force)
	if !confirmed {
		return "Nothing was rewound.", ctx.Err()
	}
	r := h.takeBack(ctx, "rewind", picked, &rest, scope)
	err = h.commit(r, rest)
	if err == nil {
		err = h.record.Rewind(from)
	}
	if err == nil && len(r.failed) > 0 { // After a clean rewind, the model recalls none of it.
		err = h.record.Commit(r.note())
	}
	r.lines = slices.Insert(r.lines, 0, fmt.Sprintf("Went back to before turn %s.", turn))
	return r.outcome(err)
}

// Redo reverses the last undo.
func (h *History) Redo(ctx context.Context) (string, error) {
	stored, err := h.store.History(h.sessionID)
	last := len(stored.Undos) - 1
	if err != nil || last < 0 {
		return "There is nothing to redo.", err
	}
	r := h.apply(ctx, "redo", stored.Undos[last].Changes())
	done, retry := r.partition(stored.Undos[last])
	for _, c := range done {
		stored.Add(c)
	}
	stored.Undos = slices.Insert(stored.Undos[:last], 0, retry) // It goes first, so that a conflict holds up no other redo.
	return r.outcome(h.commit(r, stored, r.note()))
}

// confirm asks where undo might take back more than the user expects, and returns
// what is to be undone.
func (h *History) confirm(ctx context.Context, picked memory.Undo, force bool) (_ memory.Undo, confirmed bool) {
	if force || picked == nil {
		return picked, true
	}
	ask := func(title, reason string, about memory.Undo) string {
		files := snapshot.Changed(h.workspace, about.Changes())
		answer, _ := h.user.Permit(ctx, user.Request{
			Ask: chat.Ask{Title: title, Detail: strings.Join(files, "\n"), Reason: "Belay asks because " + reason + "."},
			Why: fmt.Sprintf("%s (%s)", reason, plain.Brief(strings.Join(files, ", "), 500)), Lift: "--force",
		})
		return answer
	}
	head := h.workspace.Head(ctx)
	headMoved := slices.ContainsFunc(picked, func(c memory.Checkpoint) bool { return c.Head != head })
	if headMoved && ask("Undo the changes to these files", "git's HEAD has moved since the changes were made", picked) != chat.Allow {
		return nil, false
	}
	unsure, sure := picked.Part(func(c snapshot.Change) bool { return c.Unsure })
	if unsure == nil {
		return picked, true
	}
	switch ask("Undo the changes to these files too", "some files changed between turns or after a crash, and so perhaps by your hand", unsure) {
	case chat.Allow:
		return picked, true
	case chat.Deny: // They are the user's, so they leave the history.
		return sure, true
	}
	return nil, false
}

// takeBack undoes changes that have been picked from the history. Those that it cannot
// undo return there.
func (h *History) takeBack(ctx context.Context, verb string, picked memory.Undo, rest *memory.History, scope Scope) *report {
	r := h.apply(ctx, verb, snapshot.Invert(picked.Changes()))
	for _, c := range picked.Changes() {
		if c.Buffered && !r.touched[c.Path] && !h.workspace.HasEditor() && !scope.Force {
			r.fail(c.Path, errors.New(h.workspace.Name(c.Path)+": was edited in an editor and not saved; undo there, or pass --force to forget the edit"))
		}
	}
	if scope.All && h.record.Pruned >= max(scope.Turn, 1) {
		r.fail("", fmt.Errorf("the changes up to turn %d: they were dropped, to keep the store within its quota", h.record.Pruned))
	}
	done, retry := r.partition(picked)
	rest.Undos = append(rest.Undos, done)
	for _, c := range retry {
		rest.Add(c)
	}
	return r
}

func (h *History) commit(r *report, history memory.History, notes ...memory.Entry) error {
	h.record.Log("rollback", audit.Fields{"action": r.verb, "files": r.String()})
	return h.record.CommitHistory(history, notes...)
}
