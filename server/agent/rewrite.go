package agent

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"belay/internal/chat"
	"belay/internal/plain"
	"belay/internal/policy"
	"belay/internal/snippet"
	"belay/internal/workspace"
	"belay/server/agent/record"
	"belay/server/agent/user"
	"belay/tools"
)

// A model needs no tool calling to edit a selection. It can be asked for the new text
// alone, and Belay makes of that a call of edit_file, which passes the gate. That is done
// at once for a small model, and for any other that shows code and calls nothing.

// errRewrite ends the loop so that the selection is rewritten instead.
var errRewrite = errors.New("the selection is to be rewritten")

// A pendingSelection is an instruction for the selection, which holds until the model makes a call.
type pendingSelection struct {
	instruction string
	toolCalls   int // the session's count when it was given
}

func (t *turn) setSelection(s *tools.Selection, instruction string) {
	if s == nil {
		return
	}
	t.env.Selection = new(*s)
	if strings.TrimSpace(s.Text[s.Span.Start:s.Span.End]) != "" && t.gate.Tools.Has("edit_file") && t.mode() != policy.Plan {
		t.selection = pendingSelection{instruction, t.record.ToolCalls}
	}
}

func (t *turn) selectionIsPending() bool {
	return t.selection.instruction != "" && t.selection.toolCalls == t.record.ToolCalls
}

// rewriteSelection has the model write the selection anew, and gives Belay's own words
// on what came of that as the reply.
func (t *turn) rewriteSelection(ctx context.Context) (string, error) {
	instruction := t.selection.instruction
	t.selection = pendingSelection{}
	text, err := t.replaceSelection(ctx, instruction)
	if err != nil {
		return "", err
	}
	t.user.Emit(chat.Event{Type: chat.EventText, Text: text})
	return text, t.record.Commit(record.Entry(chat.Assistant, text))
}

func (t *turn) replaceSelection(ctx context.Context, instruction string) (report string, err error) {
	const unchanged = "The selection was not changed."
	before, selected, after, err := t.env.Selected()
	if err != nil {
		return "", err
	}
	req, tooLong := t.prompt.Rewrite(instruction, before, selected, after)
	if tooLong != "" {
		return tooLong, nil
	}
	t.model.steps++
	reply, err := t.complete(ctx, req, func(e chat.Event) {
		if e.Type != chat.EventText { // The user is shown the diff instead.
			t.user.Emit(e)
		}
	})
	if err != nil {
		return "", err
	}

	replacement, found := snippet.Replacement(reply.Message.Text, selected)
	switch {
	case reply.Cut:
		return "The model's reply was cut off, so nothing was changed. Select less.", nil
	case !found:
		return strings.TrimSpace("The model gave no new text for the selection. " + t.env.Vault.Redact(reply.Message.Text)), nil
	case replacement == selected:
		return "The model left the selection as it is.", nil
	case !t.confirmShrinking(ctx, selected, replacement):
		return unchanged, nil
	}
	_, now, _, err := t.env.Selected()
	if err != nil {
		return "", err
	}
	if now != selected {
		return "You changed the selection meanwhile, so it was left alone. The model's text was:\n" + snippet.Fenced(t.env.Vault.Redact(replacement), ""), nil
	}

	args, _ := json.Marshal(map[string]string{"path": t.env.Workspace.Name(t.env.Selection.Path), "old_string": selected, "new_string": replacement})
	calls := []chat.Call{{ID: rand.Text()[:9], Name: "edit_file", Args: string(args)}}
	err = t.record.Commit(t.redacted(chat.Message{Role: chat.Assistant, Calls: calls}))
	if err == nil {
		err = t.gate.Run(ctx, calls, t.prompt.Budget(1))
	}
	if err != nil || t.record.Entries[len(t.record.Entries)-1].Failed {
		return unchanged, err
	}
	return "The selection is changed.", nil
}

// confirmShrinking asks about a replacement that is far shorter than a long selection, as
// a model may write only the part that it changed.
func (t *turn) confirmShrinking(ctx context.Context, selected, replacement string) bool {
	before, after := strings.Count(selected, "\n"), strings.Count(replacement, "\n")
	if before < 10 || 2*after >= before {
		return true
	}
	diff := workspace.Diff(t.env.Workspace.Name(t.env.Selection.Path), &selected, new(t.env.Vault.Redact(replacement)))
	_, err := t.user.Permit(ctx, user.Request{
		Ask: chat.Ask{Title: "Replace the selection", Detail: "The selection alone:\n" + diff, Diff: true},
		Why: fmt.Sprintf("the model's text has %s in place of %d, and may have left some out", plain.Count(after, "line"), before),
	})
	return err == nil
}
