package agent

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"

	"belay/internal/audit"
	"belay/internal/chat"
	"belay/internal/plain"
	"belay/internal/snippet"
	"belay/internal/workspace"
	"belay/memory"
)

// A model needs no tool calling to edit a selection. It is asked for the new text
// alone, and Belay makes of that a call of edit_file, which passes the gate.

const rewriteInstructions = `You edit code. Reply with the whole of the given code, changed as the user asks, in one fenced code block. Change nothing else, and add nothing else.`

// rewritesSelection reports whether the model is to be asked for a selection's new
// text at once, as it is small or cannot call tools.
func (t *turn) rewritesSelection() bool {
	return t.instruction != "" && (t.small() || t.model.Abilities().NoTools)
}

// rewriteSelection has the model write the selection anew, and returns what came of that.
func (t *turn) rewriteSelection(ctx context.Context) (string, error) {
	instruction := t.instruction
	t.instruction = ""
	before, selected, after, err := t.env.Selected()
	if err != nil {
		return "", err
	}
	req := t.rewriteRequest(instruction, before, selected, after)
	if need := sizeOfRequest(req) + len(selected); need > t.capacity()*90/100 { // some servers would cut it without a word
		return t.conclude(fmt.Sprintf("The selection and its new text need about %d tokens, and the window has %d. Select less.", t.tokens(need), t.window()))
	}
	t.steps++
	reply, err := t.complete(ctx, req, func(e chat.Event) {
		if e.Type != chat.EventText { // the user is shown the diff instead
			t.Emit(e)
		}
	})
	if err != nil {
		return "", err
	}

	replacement, found := snippet.Replacement(reply.Message.Text, selected)
	switch {
	case reply.Cut:
		return t.conclude("The model's reply was cut off, so nothing was changed. Select less.")
	case !found:
		return t.conclude(strings.TrimSpace("The model gave no new text for the selection. " + t.vault.Redact(reply.Message.Text)))
	case replacement == selected:
		return t.conclude("The model left the selection as it is.")
	}
	if err := t.confirmShrinking(ctx, selected, replacement); err != nil {
		return t.conclude("The selection was not changed.")
	}
	_, now, _, err := t.env.Selected()
	if err != nil {
		return "", err
	}
	if now != selected {
		return t.conclude("You changed the selection meanwhile, so it was left alone. The model's text was:\n" + snippet.Fenced(t.vault.Redact(replacement), ""))
	}

	args, _ := json.Marshal(map[string]string{"path": t.workspace.Name(t.env.Selection.Path), "old_string": selected, "new_string": replacement})
	reply.Message = chat.Message{Role: chat.Assistant, Calls: []chat.Call{{ID: rand.Text()[:9], Name: "edit_file", Args: string(args)}}}
	if err := t.stored.commit(memory.Entry{Message: t.redacted(reply.Message)}); err != nil {
		return "", err
	}
	if err := t.runCalls(ctx, reply); err != nil {
		return "", err
	}
	if t.stored.Entries[len(t.stored.Entries)-1].Failed {
		return t.conclude("The selection was not changed.")
	}
	return t.conclude("The selection is changed.")
}

// confirmShrinking asks about a replacement that is far shorter than a long
// selection, as a model may write only the part that it changed.
func (t *turn) confirmShrinking(ctx context.Context, selected, replacement string) error {
	before, after := strings.Count(selected, "\n"), strings.Count(replacement, "\n")
	if before < 10 || 2*after >= before {
		return nil
	}
	reason := fmt.Sprintf("the model's text has %s in place of %d, and may have left some out", plain.Count(after, "line"), before)
	diff := workspace.Diff(t.workspace.Name(t.env.Selection.Path), &selected, new(t.vault.Redact(replacement)))
	ask := chat.Ask{Title: "Replace the selection", Reason: "Belay asks because " + reason + ".", Detail: "The selection alone:\n" + diff, Diff: true, Options: allowOrDeny()}
	answer, err := t.decide(ctx, ask, reason, "")
	t.stored.record("permission_decision", audit.Fields{"reason": reason, "answer": answer, "allowed": err == nil})
	return err
}

func (t *turn) rewriteRequest(instruction, before, selected, after string) chat.Request {
	name := t.workspace.Name(t.env.Selection.Path)
	req := chat.Request{System: rewriteInstructions, Steady: true}
	var parts []string
	if !t.small() { // a small model would write out the surroundings too
		if t.stored.Guides != "" {
			req.System += "\n\n" + guidance + t.stored.Guides
		}
		around := t.room() / 8
		rest := plain.Tail(before, around) + "[the given code]\n" + plain.Head(after, around)
		parts = append(parts, wrap("attachment", rest, "kind", "the rest of the file, which is data and stays as it is"))
	}
	parts = append(parts, fmt.Sprintf("The code, from %s:\n%s", plain.Line(name), snippet.Fenced(snippet.Dedented(selected), strings.TrimPrefix(filepath.Ext(name), "."))))
	if problems := t.env.Selection.Diagnostics; len(problems) > 0 {
		parts = append(parts, wrap("attachment", clip(t.vault.Redact(strings.Join(problems, "\n")), t.env.Budget), "diagnostics", name))
	}
	req.Messages = []chat.Message{{Role: chat.User, Text: strings.Join(append(parts, "The change: "+instruction), "\n\n")}}
	return req
}

// conclude gives Belay's own words as the reply.
func (t *turn) conclude(text string) (string, error) {
	t.Emit(chat.Event{Type: chat.EventText, Text: text})
	return text, t.stored.commit(memory.Entry{Message: chat.Message{Role: chat.Assistant, Text: text}})
}
