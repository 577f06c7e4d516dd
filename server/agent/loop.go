package agent

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"belay/internal/chat"
	"belay/internal/model"
	"belay/internal/snippet"
	"belay/memory"
)

// maxNudges bounds how often in a row a model that says nothing is asked again.
const maxNudges = 2

const (
	outOfCalls = "Not run: the session has reached its limit of tool calls."
	cutOff     = "Your reply was cut off. Do less in one reply."
)

// loop calls the model and runs its calls until it answers without any, and
// returns that answer. Each step is committed before the next begins.
func (t *turn) loop(ctx context.Context) (string, error) {
	for nudges := 0; ; {
		if err := t.hear(t.inbox.take()); err != nil {
			return "", err
		}
		if err := t.instruct(); err != nil {
			return "", err
		}
		if l := t.goPast(ctx); l != nil {
			return t.stopAt(ctx, l)
		}
		if t.rewritesSelection() {
			text, err := t.rewriteSelection(ctx)
			if err != nil || t.inbox.closeIfEmpty() {
				return text, err
			}
			continue
		}
		native := !writesCalls(t.set, t.model)
		reply, err := t.callModel(ctx, false)
		if errors.Is(err, model.ErrNoTools) && native && writesCalls(t.set, t.model) {
			t.notice("The model will write its calls as text, as %v.", err)
			continue
		}
		if err != nil {
			return "", err
		}

		if reply.Cut && t.overspent() { // the limit decides whether to go on
			if err := cmp.Or(t.runCalls(ctx, reply), t.stored.commit(note(cutOff))); err != nil {
				return "", err
			}
			continue
		}
		if isEmpty(reply.Message) {
			if nudges++; nudges > maxNudges {
				return "", errors.New("the model keeps sending empty replies: try again, or choose another model")
			}
			nudge := "Your reply was empty. If it was a call, check the tool's name and its JSON arguments. Go on with the task, or say that it is done."
			if reply.Cut {
				t.notice("The model's reply was cut off.")
				nudge = cutOff
			}
			if err := t.stored.commit(note(nudge)); err != nil {
				return "", err
			}
			continue
		}
		nudges = 0

		if err := t.runCalls(ctx, reply); err != nil {
			return "", err
		}
		if len(reply.Message.Calls) > 0 {
			t.instruction = ""
			continue
		}
		if t.instruction != "" && snippet.ShowsCode(reply.Message.Text) { // it showed code, and called nothing
			if reply.Message.Text, err = t.rewriteSelection(ctx); err != nil {
				return "", err
			}
		}
		if t.inbox.closeIfEmpty() {
			return reply.Message.Text, nil
		}
	}
}

func (t *turn) runCalls(ctx context.Context, reply chat.Reply) error {
	if reply.Cut {
		t.notice("The model's reply was cut off.")
		return t.stored.closeOpenCalls("Not run: your reply was cut off. Do less in one reply.")
	}
	t.env.Budget = t.budget(len(reply.Message.Calls))
	err := t.gate(ctx, reply.Message.Calls, func(result memory.Entry) error { return t.stored.commit(result) })
	if err != nil {
		return err
	}
	return t.stored.closeOpenCalls(outOfCalls)
}

func isEmpty(m chat.Message) bool { return len(m.Calls) == 0 && strings.TrimSpace(m.Text) == "" }
