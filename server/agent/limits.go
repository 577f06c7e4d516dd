package agent

import (
	"cmp"
	"context"
	"fmt"

	"belay/internal/audit"
	"belay/internal/chat"
	"belay/internal/plain"
	"belay/server/agent/record"
	"belay/server/agent/user"
)

// A limit is a reason not to call the model again.
type limit struct {
	event string // its name in the audit log
	text  string
	// allowsReport reports that the model may still say where things stand.
	allowsReport bool
	// raise grants as much again. A limit without it is final.
	raise func()
	// cut is set if the limit is the model's own, and has cut its answer short.
	cut Cut
}

// A Cut says why a model's answer is not whole.
type Cut string

// The causes.
const (
	CutByLength Cut = "length"
	CutByFilter Cut = "filter"
)

func (l *limit) Error() string { return l.text }

// limitReached returns the limit, if any, that forbids a model call after so many steps.
func (l *loop) limitReached(steps int) *limit {
	r, set := l.record, l.prompt.Settings
	switch {
	case r.Unpriced >= set.MaxUnpricedTokens:
		text := fmt.Sprintf("The session has used %d tokens at a price that is not known (max-unpriced-tokens is %d).", r.Unpriced, set.MaxUnpricedTokens)
		return &limit{event: "cost_limit_hit", text: text, raise: func() { r.Unpriced = 0 }}
	case l.overspent():
		text := fmt.Sprintf("The session has cost $%.2f (max-cost-usd is %g).", l.spent()+r.CostFrom, set.MaxCostUSD)
		return &limit{event: "cost_limit_hit", text: text, raise: func() { r.CostFrom = r.Usage.CostUSD }}
	case l.gate.LoopGuard.Circling():
		return &limit{event: "iteration_cap_hit", text: "The model keeps making the same call, with the same result."}
	case l.gate.CallsLeft() <= 0:
		text := fmt.Sprintf("The session has made %s (max-tool-calls is %d).", plain.Count(r.ToolCalls, "tool call"), set.MaxToolCalls)
		return &limit{event: "iteration_cap_hit", text: text, allowsReport: true, raise: func() { r.CallsFrom = r.ToolCalls }}
	case steps >= set.MaxTurns:
		text := fmt.Sprintf("This message has taken %s (max-turns).", plain.Count(steps, "model call"))
		return &limit{event: "iteration_cap_hit", text: text, allowsReport: true, raise: func() { l.model.steps = 0 }}
	}
	return nil
}

// spent returns the cost that counts against the limit.
func (l *loop) spent() float64 {
	own := l.record.Usage.CostUSD - l.record.CostFrom
	if l.spentElsewhere == nil {
		return own
	}
	return own + l.spentElsewhere()
}

// overspent reports whether the session has reached its limit of cost, or of tokens with no known cost.
func (l *loop) overspent() bool {
	set := l.prompt.Settings
	return l.spent() > 0 && l.spent() >= set.MaxCostUSD || l.record.Unpriced >= set.MaxUnpricedTokens
}

// offerToRaiseLimits asks about each limit that has been reached, and returns the one at
// which to stop, if any.
func (t *turn) offerToRaiseLimits(ctx context.Context) *limit {
	for {
		reached := t.limitReached(t.model.steps)
		if reached == nil {
			return nil
		}
		var answer chat.Answer
		if reached.raise != nil { // An ask that fails has no answer, and so stops the turn.
			answer, _ = t.user.Ask(ctx, chat.Ask{Title: "Go on past the limit", Reason: reached.text, Options: user.AllowOrDeny(), Limit: true})
		}
		t.record.Log(reached.event, audit.Fields{"limit": reached.text, "continued": answer.Option == chat.Allow})
		if answer.Option != chat.Allow {
			return reached
		}
		reached.raise()
	}
}

// stopAt ends a turn at a limit, with the model's report if the limit allows one.
func (t *turn) stopAt(ctx context.Context, reached *limit) (string, error) {
	if err := ctx.Err(); err != nil {
		return "", err
	}
	t.user.Notify("Stopped. %s", reached.text)
	if !reached.allowsReport {
		return reached.text, reached
	}
	report, err := t.askForReport(ctx, reached.text+" Call no more tools. Say what is done and what is left.")
	if err != nil && ctx.Err() == nil {
		t.user.Notify("There is no summary: %v", err)
	}
	return cmp.Or(report, reached.text), cmp.Or[error](ctx.Err(), reached)
}

// askForReport makes a last model call, in which there are no tools.
func (l *loop) askForReport(ctx context.Context, order string) (string, error) {
	if err := l.record.Commit(record.Note(order)); err != nil {
		return "", err
	}
	reply, err := l.nextReply(ctx, true)
	return reply.Message.Text, err
}
