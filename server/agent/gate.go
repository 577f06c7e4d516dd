package agent

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"belay/internal/audit"
	"belay/internal/chat"
	"belay/internal/policy"
	"belay/internal/workspace"
	"belay/memory"
	"belay/tools"
)

// A step is one call on its way through the gate.
type step struct {
	call   chat.Call
	action tools.Action
	result tools.Result
	err    error // why the call did not run, or what went wrong when it did

	// A step that runs beside others is shown to the user when its turn comes. Until
	// then its output waits.
	done    chan struct{}
	shown   bool
	waiting []string
}

// gate is the one way from a model's calls to their effects. It hands each result to
// keep, in the order of the calls. A fault on the way is the call's result.
//
// Calls that only read and need no ask run side by side, and any other alone.
func (t *turn) gate(ctx context.Context, calls []chat.Call, keep func(memory.Entry) error) error {
	readers := t.newReaders(ctx, keep)
	defer readers.abandon()
	for _, call := range calls {
		call = t.repair(call)
		reads := t.tools.ReadOnly(call.Name)
		if err := readers.makeRoom(reads); err != nil {
			return err
		}
		if ctx.Err() != nil || t.callsLeft() <= 0 {
			break
		}

		s := t.declare(call) // validate, and learn the effects
		if reads && s.err == nil && t.needsNoAsk(s.action) {
			s.err = t.permit(ctx, call, s.action) // policy, audit
			readers.start(s)
			continue
		}
		if err := readers.finish(); err != nil {
			return err
		}
		t.show(s)
		if s.err == nil {
			s.err = t.permit(ctx, call, s.action) // policy, ask, audit
		}
		if s.err == nil {
			s.result, s.err = t.perform(ctx, s) // checkpoint, run
		}
		if err := keep(t.deliver(s)); err != nil { // redact, cap, wrap
			return err
		}
	}
	return cmp.Or(readers.finish(), ctx.Err())
}

// repair mends a call whose meaning is plain, and puts that on record.
func (t *turn) repair(call chat.Call) chat.Call {
	repaired, repairs := t.tools.Repair(call)
	if repairs != nil {
		t.stored.record("call_repaired", audit.Fields{"call": call.ID, "tool": call.Name, "arguments": call.Args, "repairs": strings.Join(repairs, "; ")})
	}
	return repaired
}

// declare has the tool check a call and say what it would do.
func (t *turn) declare(call chat.Call) *step {
	t.stored.ToolCalls++
	action, err := t.tools.Prepare(t.env, call)
	if outside, ok := errors.AsType[*workspace.OutsideError](err); ok {
		action, err = tools.Action{Effects: policy.Effects{Outside: outside.Path}}, nil // for the policy to refuse
	}
	if err != nil {
		action = tools.Action{}
		t.stored.record("validation_error", audit.Fields{"call": call.ID, "tool": call.Name, "arguments": call.Args, "error": err.Error()})
	}
	if action.Path != "" {
		t.inHand = append(t.inHand, action.Path)
	}
	for _, edit := range action.Effects.Edits {
		if path, err := t.workspace.Resolve(edit.Path); err == nil {
			t.inHand = append(t.inHand, path)
		}
	}
	return &step{call: call, action: action, err: err}
}

// show tells the user of a call, and of its output so far.
func (t *turn) show(s *step) {
	t.Emit(chat.Event{Type: chat.EventToolCall, CallID: s.call.ID, Tool: s.call.Name, Text: cmp.Or(s.action.Title, s.call.Name), Path: s.action.Path})
	s.shown = true
	for _, text := range s.waiting {
		t.showOutput(s, text)
	}
}

func (t *turn) showOutput(s *step, text string) {
	if s.shown {
		t.Emit(chat.Event{Type: chat.EventToolOutput, CallID: s.call.ID, Text: text})
	} else {
		s.waiting = append(s.waiting, text)
	}
}

// perform runs an action so that it can be undone. An edit records itself
// through the journal; a command or a server has to be watched.
func (t *turn) perform(ctx context.Context, s *step) (tools.Result, error) {
	switch {
	case s.action.Effects.Command != nil:
		return t.runCommand(ctx, s.call, s.action)
	case s.action.Effects.Remote != nil:
		return t.watched(ctx, s.call, nil, s.action.Run)
	}
	result, err := s.action.Run(ctx)
	for _, edit := range s.action.Effects.Edits {
		t.session.edited[edit.Path] = t.session.edited[edit.Path] || err == nil
	}
	result.Text += t.checkBackground(ctx)
	if n := result.Note; n.Pending {
		t.notes = append(t.notes, n)
		t.notice("Note %s is pending until you keep it: %s", n.ID, n.Content)
	}
	return result, err
}

// checkBackground records what background commands have changed, if any are at work,
// and returns what the model should know of that.
func (t *turn) checkBackground(ctx context.Context) string {
	if t.stored.Watch == "" || t.first == nil {
		return ""
	}
	return t.afterCommand(ctx, nil)
}

// deliver shows the user a result, and returns it as the model may have it.
func (t *turn) deliver(s *step) memory.Entry {
	call, action, result := s.call, s.action, s.result
	if s.err != nil {
		action, result = tools.Action{}, tools.Result{Text: s.err.Error(), Failed: true}
	}
	whole := t.vault.Redact(result.Text)
	text := clip(whole, t.env.Budget) // in this order, so that no cut splits a secret
	if text == whole {
		t.env.Seen.Add(len(t.stored.Entries), result.Saw)
	}
	t.Emit(chat.Event{Type: chat.EventToolResult, CallID: call.ID, Tool: call.Name, Text: text, Failed: result.Failed, Diff: action.Diff, Edits: action.Edits})
	t.unfinished.watch(s)
	if result.Waited {
		t.repeats = repeats{}
	}
	warning := t.repeats.watch(call, text, result.Failed)
	t.stored.HasRead = t.stored.HasRead || t.tools.Informs(call.Name)
	if result.Source != "" {
		text = t.external(cmp.Or(result.Kind, "web"), result.Source, text)
	}
	entry := t.stored.result(call, text+warning, result.Failed)
	entry.Images, entry.Pinned = result.Images, result.Pinned
	return entry
}
