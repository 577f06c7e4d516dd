package history

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"belay/internal/audit"
	"belay/internal/chat"
	"belay/internal/plain"
	"belay/internal/snapshot"
	"belay/internal/workspace"
	"belay/memory"
	"belay/server/agent/user"
)

// ErrDeclined reports a rewind that the user did not confirm, and that changed nothing.
var ErrDeclined = errors.New("the rewind was not confirmed")

// Undo takes back the changes in a scope, and says what became of each file. Hunks that the
// user has kept stay, unless the scope names them or has nothing else.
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
	var spared memory.Undo
	if scope.Hunk == "" {
		unkept, kept, err := h.splitKept(picked)
		switch {
		case err != nil:
			return "", err
		case unkept != nil:
			picked, spared = unkept, kept
		case !h.confirmKept(ctx, kept, scope):
			return "Nothing was undone.", ctx.Err()
		}
	}
	for _, c := range spared {
		rest.Add(c)
	}
	places := h.placesOfHunks(scope)
	r, err := h.takeBack(ctx, "undo", picked, &rest, scope)
	if r == nil {
		return "Nothing was undone.", err
	}
	if places != nil && len(r.failed) == 0 {
		r.lines = append(r.lines, "That took back "+listBriefly(places)+".")
	}
	if spared != nil {
		r.lines = append(r.lines, "What you kept stays: "+listBriefly(snapshot.Changed(h.workspace, spared.Changes())))
	}
	return r.outcome(h.commit(r, rest, r.note()))
}

// placesOfHunks says where each hunk is that a scope names, in a file that has changed in place.
func (h *History) placesOfHunks(scope Scope) (places []string) {
	if scope.Hunk == "" {
		return nil
	}
	// A hunk that is picked alone may get another id, so all of them are listed. The undo reports any fault.
	pending, _, _ := h.Pending()
	if places = h.placesIn(pending, scope.Hunk); places != nil {
		return places
	}
	byTurn, _ := h.Review(Scope{All: true}) // It has the hunks that a later turn has merged with its own.
	return h.placesIn(byTurn, scope.Hunk)
}

func (h *History) placesIn(turns []TurnReview, joinedIDs string) (places []string) {
	named := strings.Split(joinedIDs, snapshot.HunkJoiner)
	isOther := func(id string) bool { return !slices.Contains(named, id) }
	for _, turn := range turns {
		for _, f := range turn.Files {
			for _, hunk := range f.Hunks {
				if f.Status == "modified" && !slices.ContainsFunc(strings.Split(hunk.ID, snapshot.HunkJoiner), isOther) {
					places = append(places, fmt.Sprintf("the hunk at %s:%d", h.workspace.Name(f.Path), hunk.Line+1))
				}
			}
		}
	}
	return places
}

// Rewind undoes a message and all that followed, in the files and in the conversation. If the
// user thinks better of it, the error is [ErrDeclined].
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
	_, kept, err := h.splitKept(picked)
	if err != nil || !h.confirmKept(ctx, kept, scope) {
		return "", cmp.Or(err, ctx.Err(), ErrDeclined)
	}
	r, err := h.takeBack(ctx, "rewind", picked, &rest, scope)
	if r == nil {
		return "", cmp.Or(err, ErrDeclined)
	}
	if r.diskFailed() { // The conversation stays, so that the same rewind can be run again.
		return r.outcome(h.commit(r, rest, r.note()))
	}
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
	place := 0 // What is left goes to the bottom, so that a conflict holds up no other redo.
	if r.diskFailed() {
		place = last
	}
	stored.Undos = slices.Insert(stored.Undos[:last], place, retry)
	return r.outcome(h.commit(r, stored, r.note()))
}

// confirmMovedHead asks before changes are undone that were made on another commit.
func (h *History) confirmMovedHead(ctx context.Context, picked memory.Undo, scope Scope) bool {
	if scope.Force || picked == nil {
		return true
	}
	head := h.workspace.Head(ctx)
	moved := slices.ContainsFunc(picked, func(c memory.Checkpoint) bool {
		return slices.ContainsFunc(c.Changes, func(change snapshot.Change) bool { return workspace.HeadMoved(c.Head, head, change.Path) })
	})
	return !moved || h.ask(ctx, "Undo the changes to these files", "git's HEAD has moved since the changes were made", picked) == chat.Allow
}

func (h *History) ask(ctx context.Context, title, reason string, about memory.Undo) (answer string) {
	files := snapshot.Changed(h.workspace, about.Changes())
	answer, _ = h.user.Permit(ctx, user.Request{
		Ask: chat.Ask{Title: title, Detail: strings.Join(files, "\n"), Reason: "Belay asks because " + reason + "."},
		Why: fmt.Sprintf("%s (%s)", reason, listBriefly(files)), Lift: "--force",
	})
	return answer
}

func listBriefly(files []string) string { return plain.Brief(strings.Join(files, ", "), 500) }

// setAside takes the changes that are not surely the agent's alone out of those that were
// picked, and returns them to the history. It returns the files that both have changed.
func (h *History) setAside(ctx context.Context, picked memory.Undo, rest *memory.History, scope Scope) (own memory.Undo, mixed []snapshot.Change) {
	giveBack := func(part memory.Undo, asOthers bool) {
		for _, c := range part {
			for i := range c.Changes {
				if asOthers {
					c.Changes[i].By, c.Changes[i].Unsure = snapshot.Others, false
				}
			}
			rest.Add(c)
		}
	}
	// A hunk is undone even so, as the user has seen just what it holds.
	both, own := picked.Part(func(c snapshot.Change) bool { return c.By == snapshot.Both && scope.Hunk == "" })
	isMixed := map[string]bool{}
	for _, c := range both.Changes() {
		isMixed[c.Path] = true
	}
	sameFiles, own := own.Part(func(c snapshot.Change) bool { return isMixed[c.Path] }) // Half an undo would be worse than none.
	giveBack(sameFiles, false)
	giveBack(both, true)

	unsure, sure := own.Part(func(c snapshot.Change) bool { return c.Unsure })
	if !scope.Force && snapshot.Changed(h.workspace, unsure.Changes()) != nil {
		answer := h.ask(ctx, "Undo the changes to these files too", "Belay cannot tell whether you or a command changed some files", unsure)
		if answer != chat.Allow {
			own = sure
			giveBack(unsure, answer == chat.Deny)
		}
	}
	return own, both.Changes()
}

// explainAuthors tells the user of changes that undo leaves, or cannot vouch for.
func (h *History) explainAuthors(own memory.Undo, rest memory.History) {
	if slices.ContainsFunc(own.Changes(), func(c snapshot.Change) bool { return c.By == snapshot.Untraced && !c.Unsure }) {
		h.user.Notify("Belay could not see who changed files while a command or an MCP tool ran, so this may take back changes of your own from that time. Redo brings everything back.")
	}
	others, _ := memory.Undo(rest.Checkpoints).Part(func(c snapshot.Change) bool { return c.By == snapshot.Others })
	others = slices.DeleteFunc(others, func(c memory.Checkpoint) bool {
		return !slices.ContainsFunc(own, func(undone memory.Checkpoint) bool { return undone.Turn == c.Turn })
	})
	if files := snapshot.Changed(h.workspace, others.Changes()); files != nil {
		h.user.Notify("These files keep the changes that others made while commands ran: %s.", listBriefly(files))
	}
}

// takeBack undoes changes that have been picked from the history. Those that it cannot
// undo return there. There is no report if the user refuses, and then nothing has changed.
func (h *History) takeBack(ctx context.Context, verb string, picked memory.Undo, rest *memory.History, scope Scope) (*report, error) {
	if !h.confirmMovedHead(ctx, picked, scope) {
		return nil, ctx.Err()
	}
	if !scope.Others {
		h.explainAuthors(picked, *rest)
	}
	picked, mixed := h.setAside(ctx, picked, rest, scope)
	picked, ok, err := h.settleConflicts(ctx, verb, picked, scope)
	if !ok {
		return nil, err
	}
	r := h.apply(ctx, verb, snapshot.Invert(picked.Changes()))
	for _, name := range snapshot.Changed(h.workspace, mixed) {
		r.fail("", errors.New(name+": a command changed it, and then someone else did; see it with `diff --others`"))
	}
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
	return r, nil
}

func (h *History) commit(r *report, history memory.History, notes ...memory.Entry) error {
	h.record.Log("rollback", audit.Fields{"action": r.verb, "files": r.String()})
	return h.record.CommitHistory(history, notes...)
}
