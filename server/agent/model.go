package agent

import (
	"context"
	"errors"
	"math"
	"slices"

	"belay/internal/audit"
	"belay/internal/chat"
	"belay/internal/model"
	"belay/memory"
)

// callModel gets the model's next reply, and commits it.
func (t *turn) callModel(ctx context.Context, textOnly bool) (chat.Reply, error) {
	t.steps++
	t.repeats.sent()
	reply, err := t.send(ctx, textOnly)
	if errors.Is(err, model.ErrOverflow) && t.compact(ctx, true) == nil { // its window is smaller than we knew
		reply, err = t.send(ctx, textOnly)
	}
	if textOnly {
		reply.Message.Calls = nil // some servers ignore tool_choice
	}
	if err != nil || isEmpty(reply.Message) {
		return reply, err
	}
	return reply, t.stored.commit(memory.Entry{Message: t.redacted(reply.Message)})
}

// redacted returns a reply with no secret, even one that the model worked out itself.
func (t *turn) redacted(m chat.Message) chat.Message {
	m.Text, m.Calls = t.vault.Redact(m.Text), slices.Clone(m.Calls)
	for i, call := range m.Calls {
		m.Calls[i].Args = t.vault.Redact(call.Args)
	}
	return m
}

func (t *turn) send(ctx context.Context, textOnly bool) (chat.Reply, error) {
	req, err := t.request(ctx, textOnly)
	if err != nil {
		return chat.Reply{}, err
	}
	return t.complete(ctx, req, t.Emit)
}

// complete is the only way to the model, so every call is audited and counted.
func (t *turn) complete(ctx context.Context, req chat.Request, emit func(chat.Event)) (chat.Reply, error) {
	if err := ctx.Err(); err != nil {
		return chat.Reply{}, err
	}
	t.stored.record("llm_request", audit.Fields{"messages": len(req.Messages), "textOnly": req.TextOnly})
	req.TextCalls, req.Steady = writesCalls(t.set, t.model), req.Steady || t.small()
	req.MaxCostUSD = max(t.set.MaxCostUSD-t.spent(), math.SmallestNonzeroFloat64)
	var reply chat.Reply
	var err error
	t.unlocked(func() {
		reply, err = t.model.Complete(ctx, req, func(e chat.Event) {
			t.lock.Lock()
			defer t.lock.Unlock()
			emit(e)
		})
	})
	if err != nil {
		t.stored.record("llm_call_error", audit.Fields{"error": err.Error()})
		return chat.Reply{}, err
	}
	if reply.Counted {
		t.calibrate(req, reply.Usage.In)
	}
	t.stored.ModelCalls++
	t.stored.Usage.Add(reply.Usage)
	t.stored.record("llm_response", audit.Fields{"text": reply.Message.Text, "calls": len(reply.Message.Calls), "cut": reply.Cut, "usage": reply.Usage})
	t.Emit(chat.Event{Type: chat.EventUsage, Usage: new(t.stored.Usage), Context: reply.Usage.In + reply.Usage.Out, Window: t.window()})
	return reply, nil
}
