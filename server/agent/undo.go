package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"belay/internal/audit"
	"belay/internal/chat"
	"belay/internal/config"
	"belay/internal/plain"
	"belay/internal/workspace"
	"belay/memory"
)

// withHistory runs f on the subject's history, once no command can add to it.
func (inv *invocation) withHistory(ctx context.Context, f func(*held, *memory.History) (string, error)) (string, error) {
	return inv.change(ctx, func(h *held) (string, error) {
		if n := h.session.jobs.Running(); n > 0 {
			inv.notice("Stopping %s.", plain.Count(n, "background command"))
			h.session.jobs.Close()
		}
		if err := inv.catchUp(ctx, inv.user, h); err != nil {
			return "", err
		}
		history, err := inv.store.History(h.ID)
		if err != nil {
			return "", err
		}
		return f(h, &history)
	})
}

func (inv *invocation) undo(ctx context.Context) (string, error) {
	scope, err := inv.parseScope()
	if err != nil {
		return "", err
	}
	return inv.withHistory(ctx, func(h *held, history *memory.History) (string, error) {
		picked, err := inv.pick(history, scope)
		switch {
		case err != nil:
			return "", err
		case picked == nil && h.Pruned:
			return "", errors.New("what is left to undo was dropped, to keep the store within its quota")
		case picked == nil:
			return "There is nothing to undo.", nil
		}
		picked, ok := inv.confirm(ctx, history, picked, scope.Force)
		if !ok {
			return "Nothing was undone.", ctx.Err()
		}
		r := inv.takeBack(ctx, history, picked)
		return r.settle(h, history, "undo")
	})
}

// rewind undoes a turn and all that followed, in the files and the conversation.
func (inv *invocation) rewind(ctx context.Context) (string, error) {
	if inv.arg != "" {
		inv.arg = "turn " + inv.arg
	}
	scope, err := inv.parseScope()
	turn := scope.Turn
	if err != nil || turn < 1 || scope.Path != "" || scope.Hunk != "" {
		return "", config.Errorf("give the number of the first turn to take back")
	}
	return inv.withHistory(ctx, func(h *held, history *memory.History) (string, error) {
		if !slices.ContainsFunc(h.Entries, func(e memory.Entry) bool { return e.Turn == turn && e.Typed != "" && !e.Rewound }) {
			return "", fmt.Errorf("the conversation has no turn %d: see /turns", turn)
		}
		picked, err := inv.pick(history, Scope{Turn: turn, All: true})
		if err != nil {
			return "", err
		}
		picked, ok := inv.confirm(ctx, history, picked, scope.Force)
		if !ok {
			return "Nothing was rewound.", ctx.Err()
		}
		r := inv.takeBack(ctx, history, picked)
		if err := h.Rewind(turn); err != nil {
			return "", err
		}
		report, err := r.settle(h, history, "rewind")
		return fmt.Sprintf("Went back to before turn %d.\n%s", turn, report), err
	})
}

// confirm asks where undo might take back more than the user expects, and returns
// what is to be undone.
func (inv *invocation) confirm(ctx context.Context, history *memory.History, picked memory.Undo, force bool) (memory.Undo, bool) {
	if force || picked == nil {
		return picked, true
	}
	ask := func(title, reason string, changes []workspace.Change) string {
		files := strings.Join(inv.workspace.Changed(changes), "\n")
		answer, _ := inv.decide(ctx, chat.Ask{Title: title, Detail: files, Reason: "Belay asks because " + reason + ".", Options: allowOrDeny()},
			fmt.Sprintf("%s (%s)", reason, plain.Brief(strings.ReplaceAll(files, "\n", ", "), 500)), "--force")
		return answer
	}

	head := inv.workspace.Head(ctx)
	if slices.ContainsFunc(picked, func(c memory.Checkpoint) bool { return c.Head != head }) &&
		ask("Undo the changes to these files", "git's HEAD has moved since the changes were made", picked.Changes()) != chat.Allow {
		return nil, false
	}

	unsure := func(c workspace.Change) bool { return c.Unsure }
	_, doubtful := part(picked, func(c workspace.Change) bool { return !unsure(c) })
	if doubtful == nil {
		return picked, true
	}
	switch ask("Undo the changes to these files too", "some files changed between turns or after a crash, and so perhaps by your hand", doubtful.Changes()) {
	case chat.Allow:
		return picked, true
	case chat.Deny: // they are the user's, and leave the history
		_, sure := part(picked, unsure)
		return sure, true
	}
	for _, c := range picked {
		history.Add(c)
	}
	return nil, false
}

// takeBack undoes changes that have been picked from history. Those that it
// cannot undo return there.
func (inv *invocation) takeBack(ctx context.Context, history *memory.History, picked memory.Undo) replayed {
	r := inv.replay(ctx, workspace.Invert(picked.Changes()))
	done, left := r.part(picked)
	history.Undos = append(history.Undos, done)
	for _, c := range left {
		history.Add(c)
	}
	return r
}

func (inv *invocation) redo(ctx context.Context) (string, error) {
	return inv.withHistory(ctx, func(h *held, history *memory.History) (string, error) {
		if len(history.Undos) == 0 {
			return "There is nothing to redo.", nil
		}
		last := &history.Undos[len(history.Undos)-1]
		r := inv.replay(ctx, last.Changes())
		var done memory.Undo
		done, *last = r.part(*last)
		for _, c := range done {
			history.Add(c)
		}
		return r.settle(h, history, "redo")
	})
}

// part sorts changes into those that pass a test and the rest, turn by turn.
func part(all memory.Undo, test func(workspace.Change) bool) (yes, no memory.Undo) {
	add := func(to memory.Undo, c memory.Checkpoint, drop func(workspace.Change) bool) memory.Undo {
		if c.Changes = slices.DeleteFunc(slices.Clone(c.Changes), drop); len(c.Changes) == 0 {
			return to
		}
		return append(to, c)
	}
	for _, c := range all {
		yes, no = add(yes, c, func(c workspace.Change) bool { return !test(c) }), add(no, c, test)
	}
	return yes, no
}

// replayed is what an undo or a redo did.
type replayed struct {
	report string
	failed map[string]error // by path
}

func (a *Agent) replay(ctx context.Context, changes []workspace.Change) replayed {
	r := replayed{failed: map[string]error{}}
	var lines []string
	for _, o := range a.workspace.Replay(ctx, changes, a.blobs) {
		switch name := a.workspace.Name(o.Path); {
		case o.Err != nil:
			r.failed[o.Path], r.failed[cmp.Or(o.From, o.Path)] = o.Err, o.Err
			lines = append(lines, "left alone "+o.Err.Error())
		case o.Unsaved:
			lines = append(lines, o.Verb+" "+name+" (in the editor, not saved)")
		case o.Verb != "":
			lines = append(lines, o.Verb+" "+name)
		}
	}
	r.report = cmp.Or(strings.Join(lines, "\n"), "No file had to change.")
	return r
}

// part returns the changes that were replayed, and those that are worth another try.
func (r replayed) part(all memory.Undo) (done, left memory.Undo) {
	done, left = part(all, func(c workspace.Change) bool { return r.failed[c.Path] == nil })
	_, left = part(left, func(c workspace.Change) bool { return errors.Is(r.failed[c.Path], workspace.ErrUnstored) })
	return done, left
}

// settle stores the history, and tells the model what became of each file. It
// fails if any was left as it is.
func (r replayed) settle(h *held, history *memory.History, verb string) (_ string, err error) {
	h.record("rollback", audit.Fields{"action": verb, "files": r.report})
	if h.Audit, err = h.log.Sync(); err != nil {
		return "", err
	}
	var told []memory.Entry
	if verb != "rewind" || len(r.failed) > 0 { // after a clean rewind, the model recalls none of it
		told = append(told, note("The user ran "+verb+" on your changes:\n"+wrap("attachment", clip(r.report, 2000))))
	}
	if err := h.CommitHistory(*history, told...); err != nil {
		return "", err
	}
	if len(r.failed) > 0 {
		return "", errors.New(verb + " could not do it all:\n" + r.report)
	}
	return r.report, nil
}
