package agent

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"regexp"
	"sync"

	"belay/internal/audit"
	"belay/internal/chat"
	"belay/internal/plain"
)

var errLimit = errors.New("stopped by a limit")

// A limit is a reason not to call the model again.
type limit struct {
	event string
	text  string
	// summary reports that the model may still say where things stand.
	summary bool
	// renew grants as much again. A limit without it is final.
	renew func()
}

// limitReached is checked before each model call, and is the only place that
// knows the limits.
func (t *turn) limitReached() *limit {
	s := t.stored
	switch {
	case t.overspent():
		return &limit{"cost_limit_hit", fmt.Sprintf("The session has cost $%.2f (max-cost-usd is %g).", s.Usage.CostUSD, t.set.MaxCostUSD),
			false, func() { s.CostFrom = s.Usage.CostUSD }}
	case t.repeats.circling():
		return &limit{"iteration_cap_hit", "The model keeps making the same call, with the same result.", false, nil}
	case t.callsLeft() <= 0:
		return &limit{"iteration_cap_hit", fmt.Sprintf("The session has made %s (max-tool-calls is %d).", plain.Count(s.ToolCalls, "tool call"), t.set.MaxToolCalls),
			true, func() { s.CallsFrom = s.ToolCalls }}
	case t.steps >= t.set.MaxTurns:
		return &limit{"iteration_cap_hit", fmt.Sprintf("This message has taken %s (max-turns).", plain.Count(t.steps, "model call")),
			true, func() { t.steps = 0 }}
	}
	return nil
}

// spent returns the cost that counts against the limit.
func (t *turn) spent() float64 { return t.stored.Usage.CostUSD - t.stored.CostFrom }

func (t *turn) overspent() bool { return t.spent() > 0 && t.spent() >= t.set.MaxCostUSD }

func (t *turn) callsLeft() int { return t.stored.CallsFrom + t.set.MaxToolCalls - t.stored.ToolCalls }

// goPast offers to go on past each limit that has been reached, and returns the
// one at which to stop, if any.
func (t *turn) goPast(ctx context.Context) *limit {
	for l := t.limitReached(); l != nil; l = t.limitReached() {
		var answer chat.Answer
		if l.renew != nil { // a failed ask has no answer, and so stops
			answer, _ = t.Ask(ctx, chat.Ask{Title: "Go on past the limit", Reason: l.text, Options: allowOrDeny()})
		}
		t.stored.record(l.event, audit.Fields{"limit": l.text, "continued": answer.Option == chat.Allow})
		if answer.Option != chat.Allow {
			return l
		}
		l.renew()
	}
	return nil
}

func (t *turn) stopAt(ctx context.Context, l *limit) (string, error) {
	if err := ctx.Err(); err != nil {
		return "", err
	}
	t.notice("Stopped. %s", l.text)
	if !l.summary {
		return l.text, errLimit
	}
	if err := t.stored.commit(note(l.text + " Call no more tools. Say what is done and what is left.")); err != nil {
		return "", err
	}
	reply, err := t.callModel(ctx, true)
	if err != nil && ctx.Err() == nil {
		t.notice("There is no summary: %v", err)
	}
	return cmp.Or(reply.Message.Text, l.text), cmp.Or(ctx.Err(), errLimit)
}

// The loop guard warns at these counts, and stops a model that goes on.
const (
	repeatsBeforeWarning = 3  // of one call in a row
	staleBeforeWarning   = 20 // of calls in a row that were all made before
)

// repeats notices a model that is going round in circles, of one call or of several.
// A call counts as the same only if its result is too.
type repeats struct {
	known        map[[sha256.Size]byte]bool
	last         [sha256.Size]byte
	count, stale int
	warned       bool // of stale calls, in a request that has been sent
}

var timings = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\d+\.\d+|\d+ ?[mµn]?s\b`) })

// watch counts a call, and returns a warning to add to its result, if one is due.
func (r *repeats) watch(call chat.Call, result string, failed bool) string {
	if failed { // a test that fails in the same way still takes another time
		result = timings().ReplaceAllString(result, "")
	}
	if r.known == nil {
		r.known = map[[sha256.Size]byte]bool{}
	}
	this := sha256.Sum256([]byte(call.Name + "\x00" + call.Args + "\x00" + result))
	if r.count++; this != r.last {
		r.last, r.count = this, 1
	}
	if r.stale++; !r.known[this] {
		r.known[this], r.stale, r.warned = true, 0, false
	}
	switch {
	case r.count >= repeatsBeforeWarning:
		return "\n[You have made this call three times in a row, with the same result. Do something else, or the turn will be stopped.]"
	case r.stale >= staleBeforeWarning:
		return "\n[You keep making calls that you have made before, with the same results. Do something new, or the turn will be stopped.]"
	}
	return ""
}

// sent notes that the model is being sent its results so far.
func (r *repeats) sent() { r.warned = r.stale >= staleBeforeWarning }

// circling reports whether the model has gone on after a warning.
func (r *repeats) circling() bool {
	return r.count > repeatsBeforeWarning || r.warned && r.stale > staleBeforeWarning
}
