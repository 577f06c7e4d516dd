package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"belay/internal/audit"
	"belay/internal/secrets"
	"belay/internal/workspace"
	"belay/memory"
)

func (inv *invocation) diff(ctx context.Context) (string, error) {
	s, _, err := inv.subject()
	if err != nil {
		return "", err
	}
	history, err := inv.store.History(s.ID)
	if err != nil || len(history.Checkpoints) == 0 {
		return "There are no changes.", err
	}
	vault, err := inv.redactor(ctx)
	if err != nil {
		return "", err
	}
	diff, err := inv.workspace.Describe(history.Checkpoints[len(history.Checkpoints)-1].Changes, inv.blobs, vault.Redact)
	return cmp.Or(diff, "There are no changes."), err
}

// redactor returns a vault for work outside a turn.
func (a *Agent) redactor(ctx context.Context) (*secrets.Vault, error) {
	set, _, err := a.settings()
	if err != nil {
		return nil, err
	}
	vault, err := a.newVault(set)
	if err != nil {
		return nil, err
	}
	survey, err := a.workspace.Survey(ctx)
	for _, path := range survey.Dotenv {
		if f, err := a.workspace.ReadSaved(path); err == nil {
			vault.Learn([]byte(f.Text))
		}
	}
	return vault, err
}

func (inv *invocation) undo(ctx context.Context) (string, error) {
	return inv.change(func(h held) (string, error) {
		history, err := inv.store.History(h.ID)
		if err != nil || len(history.Checkpoints) == 0 {
			return "There is nothing to undo.", err
		}
		last := &history.Checkpoints[len(history.Checkpoints)-1]
		outcomes := inv.workspace.Replay(ctx, workspace.Invert(last.Changes), inv.blobs)
		undone := *last
		if undone.Changes, last.Changes = split(last.Changes, outcomes); len(undone.Changes) > 0 {
			history.Undos = append(history.Undos, memory.Undo{undone})
		}
		return inv.settle(h, history, "undo", outcomes)
	})
}

func (inv *invocation) redo(ctx context.Context) (string, error) {
	return inv.change(func(h held) (string, error) {
		history, err := inv.store.History(h.ID)
		if err != nil || len(history.Undos) == 0 {
			return "There is nothing to redo.", err
		}
		last := &history.Undos[len(history.Undos)-1]
		outcomes := inv.workspace.Replay(ctx, last.Changes(), inv.blobs)
		var left memory.Undo
		for _, part := range *last {
			redone := part
			if redone.Changes, part.Changes = split(part.Changes, outcomes); len(part.Changes) > 0 {
				left = append(left, part)
			}
			history.Add(redone)
		}
		*last = left
		return inv.settle(h, history, "redo", outcomes)
	})
}

// split parts the changes that were replayed from those that could not be.
func split(changes []workspace.Change, outcomes []workspace.Outcome) (done, left []workspace.Change) {
	for _, c := range changes {
		i, found := slices.BinarySearchFunc(outcomes, c.Path, func(o workspace.Outcome, path string) int { return strings.Compare(o.Path, path) })
		if found && outcomes[i].Err != nil {
			left = append(left, c)
		} else {
			done = append(done, c)
		}
	}
	return done, left
}

// settle stores the history after an undo or a redo, and tells the user and the
// model what became of each file. It fails if any was left as it is.
func (inv *invocation) settle(h held, history memory.History, verb string, outcomes []workspace.Outcome) (string, error) {
	var lines []string
	failed := false
	for _, o := range outcomes {
		switch {
		case o.Err != nil:
			lines, failed = append(lines, fmt.Sprintf("left alone %v", o.Err)), true
		case o.Unsaved:
			lines = append(lines, fmt.Sprintf("%s %s (in the editor, not saved)", o.Verb, inv.workspace.Name(o.Path)))
		case o.Verb != "":
			lines = append(lines, o.Verb+" "+inv.workspace.Name(o.Path))
		}
	}
	report := cmp.Or(strings.Join(lines, "\n"), "The files were that way already.")

	err := h.log.Record("rollback", audit.Fields{"action": verb, "files": audit.Excerpt(report)})
	if err == nil {
		h.Audit, err = h.log.Sync()
	}
	if err == nil {
		err = h.CommitHistory(history, note(fmt.Sprintf("The user ran %s on your changes:\n%s", verb, clip(report, 2000))))
	}
	if err == nil && failed {
		err = errors.New(verb + " could not do it all:\n" + report)
	}
	return report, err
}
