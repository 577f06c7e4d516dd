package agent

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"belay/internal/chat"
	"belay/internal/config"
	"belay/internal/plain"
	"belay/internal/snapshot"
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
		case picked == nil && h.Pruned > 0:
			return "", errors.New("what is left to undo was dropped, to keep the store within its quota")
		case picked == nil:
			return "There is nothing to undo.", nil
		}
		picked, ok := inv.confirm(ctx, picked, scope.Force)
		if !ok {
			return "Nothing was undone.", ctx.Err()
		}
		r := inv.takeBack(ctx, h, history, picked, scope)
		return r.result("undo", r.commit(h, history, "undo", r.note("undo")))
	})
}

// rewind undoes a message and all that followed, in the files and the conversation.
func (inv *invocation) rewind(ctx context.Context) (string, error) {
	if inv.arg != "" {
		inv.arg = "turn " + inv.arg
	}
	scope, err := inv.parseScope()
	if err != nil || scope.Turn < 1 || scope.Path != "" || scope.Hunk != "" {
		return "", config.Errorf("give the number of the first turn to take back")
	}
	return inv.withHistory(ctx, func(h *held, history *memory.History) (string, error) {
		turn := turnName(scope.Turn, scope.Steer)
		from, ok := h.Typed(scope.Turn, scope.Steer)
		if !ok {
			return "", fmt.Errorf("the conversation has no turn %s: see /turns", turn)
		}
		scope.All = true
		picked, err := inv.pick(history, scope)
		if err != nil {
			return "", err
		}
		if picked, ok = inv.confirm(ctx, picked, scope.Force); !ok {
			return "Nothing was rewound.", ctx.Err()
		}
		r := inv.takeBack(ctx, h, history, picked, scope)
		if err = r.commit(h, history, "rewind"); err == nil {
			err = h.Rewind(from)
		}
		if err == nil && r.incomplete() { // after a clean rewind, the model recalls none of it
			err = h.commit(r.note("rewind"))
		}
		r.lines = slices.Insert(r.lines, 0, fmt.Sprintf("Went back to before turn %s.", turn))
		return r.result("rewind", err)
	})
}

// confirm asks where undo might take back more than the user expects, and returns
// what is to be undone.
func (inv *invocation) confirm(ctx context.Context, picked memory.Undo, force bool) (memory.Undo, bool) {
	if force || picked == nil {
		return picked, true
	}
	ask := func(title, reason string, changes []snapshot.Change) string {
		files := strings.Join(snapshot.Changed(inv.workspace, changes), "\n")
		answer, _ := inv.decide(ctx, chat.Ask{Title: title, Detail: files, Reason: "Belay asks because " + reason + ".", Options: allowOrDeny()},
			fmt.Sprintf("%s (%s)", reason, plain.Brief(strings.ReplaceAll(files, "\n", ", "), 500)), "--force")
		return answer
	}

	head := inv.workspace.Head(ctx)
	if slices.ContainsFunc(picked, func(c memory.Checkpoint) bool { return c.Head != head }) &&
		ask("Undo the changes to these files", "git's HEAD has moved since the changes were made", picked.Changes()) != chat.Allow {
		return nil, false
	}

	doubtful, sure := picked.Part(func(c snapshot.Change) bool { return c.Unsure })
	if doubtful == nil {
		return picked, true
	}
	switch ask("Undo the changes to these files too", "some files changed between turns or after a crash, and so perhaps by your hand", doubtful.Changes()) {
	case chat.Allow:
		return picked, true
	case chat.Deny: // they are the user's, and leave the history
		return sure, true
	}
	return nil, false
}

// takeBack undoes changes that have been picked from history. Those that it
// cannot undo return there.
func (inv *invocation) takeBack(ctx context.Context, h *held, history *memory.History, picked memory.Undo, scope Scope) *replayed {
	r := inv.replay(ctx, h, snapshot.Invert(picked.Changes()))
	for _, c := range picked.Changes() {
		if c.Buffered && !r.touched[c.Path] && !inv.workspace.HasEditor() && !scope.Force {
			r.fail(c.Path, errors.New(inv.workspace.Name(c.Path)+": was edited in an editor and not saved; undo there, or pass --force to forget the edit"))
		}
	}
	if scope.All && h.Pruned >= max(scope.Turn, 1) {
		r.fail("", fmt.Errorf("the changes up to turn %d: they were dropped, to keep the store within its quota", h.Pruned))
	}
	done, left := r.sort(picked)
	history.Undos = append(history.Undos, done)
	for _, c := range left {
		history.Add(c)
	}
	return r
}

func (inv *invocation) redo(ctx context.Context) (string, error) {
	return inv.withHistory(ctx, func(h *held, history *memory.History) (string, error) {
		last := len(history.Undos) - 1
		if last < 0 {
			return "There is nothing to redo.", nil
		}
		r := inv.replay(ctx, h, history.Undos[last].Changes())
		done, left := r.sort(history.Undos[last])
		for _, c := range done {
			history.Add(c)
		}
		history.Undos = slices.Insert(history.Undos[:last], 0, left) // a conflict holds up no other redo
		return r.result("redo", r.commit(h, history, "redo", r.note("redo")))
	})
}
