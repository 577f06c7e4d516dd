package agent

import (
	"context"
	"errors"
	"math"
	"strings"

	"belay/internal/audit"
	"belay/internal/chat"
	"belay/internal/secrets"
	"belay/memory"
	"belay/server/agent/prompt"
)

// A Model answers requests, and emits its reply as that comes.
type Model interface {
	prompt.Model
	Complete(ctx context.Context, req chat.Request, emit func(chat.Event)) (chat.Reply, error)
	// Priced reports whether replies can be expected to carry their true cost.
	Priced() bool
	// Warnings are what the user should know of it, each with its fix.
	Warnings() []string
	// Credentials are what it now signs in with, as variables.
	Credentials() []string
	// Models lists the models that its server has.
	Models(context.Context) ([]string, error)
	Close()
}

// A meteredModel is the model that a turn shares with its sub-agents.
type meteredModel struct {
	Model
	steps int // how often they have called it since the user last spoke
}

// complete is the only way to the model, so every call is audited and counted.
func (l *loop) complete(ctx context.Context, req chat.Request, emit func(chat.Event)) (reply chat.Reply, err error) {
	if err := ctx.Err(); err != nil {
		return reply, err
	}
	// The system prompt is stored when a session begins, and a secret may become known later.
	if vault := l.gate.Env.Vault; vault.Reveals(req.System) {
		req.System = vault.Redact(req.System)
	}
	req.TextCalls, req.Steady = l.prompt.TextCalls(), req.Steady || l.prompt.Small()
	req.CacheKey = l.record.ID
	req.MaxCostUSD = max(l.prompt.Settings.MaxCostUSD-l.spent(), math.SmallestNonzeroFloat64)
	l.record.Log("llm_request", audit.Fields{"messages": len(req.Messages), "textOnly": req.TextOnly})

	l.record.Unlocked(func() { reply, err = l.model.Complete(ctx, req, emit) })
	learnVariables(l.gate.Env.Vault, l.model.Credentials())
	if err != nil {
		l.record.Log("llm_call_error", audit.Fields{"error": err.Error()})
		return chat.Reply{}, modelError{err}
	}
	if reply.Counted {
		l.prompt.Calibrate(req, reply.Usage.In)
	}
	l.record.ModelCalls++
	l.record.Fill = memory.Fill{Tokens: reply.Usage.In + reply.Usage.Out, Window: l.prompt.Window()}
	l.record.Usage.Add(reply.Usage)
	if u := reply.Usage; reply.Unpriced {
		l.record.Unpriced += u.In - u.Cached + u.Cached/10 + u.Out
	}
	l.record.Log("llm_response", audit.Fields{"text": reply.Message.Text, "calls": len(reply.Message.Calls), "cut": reply.Cut, "usage": reply.Usage})
	l.user.Emit(chat.Event{Type: chat.EventUsage, Usage: new(l.record.Usage), Context: l.record.Fill.Tokens, Window: l.record.Fill.Window})
	return reply, nil
}

// learnVariables tells a vault of the secrets among some variables.
func learnVariables(vault *secrets.Vault, variables []string) {
	vault.Learn([]byte(strings.Join(variables, "\n")))
}

// summarise has the model answer a request for a summary, which the user is not shown.
func (t *turn) summarise(ctx context.Context, req chat.Request) (string, error) {
	if t.overspent() {
		return "", errors.New("the cost limit is reached")
	}
	reply, err := t.complete(ctx, req, func(chat.Event) {})
	return reply.Message.Text, err
}
