package agent

import (
	"cmp"
	"context"
	"errors"

	"belay/internal/audit"
	"belay/internal/chat"
	"belay/internal/config"
	"belay/internal/plain"
	"belay/internal/policy"
	"belay/internal/snapshot"
)

// converse is the work of an ordinary turn.
func (t *turn) converse(ctx context.Context) Outcome {
	if err := t.catchUp(ctx, t.user, t.stored); err != nil {
		return outcome(t.session.id, "", err)
	}
	var text string
	err := t.begin(ctx)
	if err == nil {
		text, err = t.loop(ctx)
	}
	return t.end(ctx, text, err)
}

// begin puts the turn on record, and gets ready for its commands.
func (t *turn) begin(ctx context.Context) (err error) {
	t.stored.Turns++
	t.recorder, t.staged = t.newRecorder(ctx, t.user, t.stored), map[string]string{}
	t.recorder.unattended, t.env.Journal = t.set.Mode == policy.Skip, t.recorder.journal

	t.Emit(chat.Event{Type: chat.EventStart, Turn: t.stored.Turns, Model: t.model.String(), Mode: string(t.set.Mode), Sandbox: t.sandbox.String()})
	for _, warning := range t.model.Warnings() {
		t.noticeOnce(warning)
	}
	if !t.model.Priced() {
		t.noticeOnce("The price of this model is not known, so the cost limit is blind. Set price-in and price-out to restore it.")
	}
	if !t.session.started {
		t.session.started = true
		t.stored.record("session_start", audit.Fields{"project": t.workspace.Root(), "secretVariables": t.vault.Variables()})
	}
	t.stored.record("config", audit.Fields{
		"turn": t.stored.Turns, "model": t.model.String(), "mode": t.set.Mode, "sandbox": t.sandbox.String(),
		"network": t.set.Network, "tools": t.set.Tools, "allow": t.set.Allow,
	})

	t.workspace.Refresh(ctx)
	// The project's secrets must be known before any text is stored.
	if err := t.recorder.tracker.FirstScan(ctx); err != nil {
		return err
	}
	if err := t.guard(ctx); err != nil {
		return err
	}
	if t.guides = t.standingGuides(); len(t.stored.Entries) == 0 {
		t.stored.Guides = "" // so that all of them are news
		t.stored.Guides = t.news(t.guides)
		if t.stored.Notes, err = t.recall(); err != nil {
			return err
		}
	}
	if t.environment = t.describeEnvironment(); t.stored.Environment == "" {
		if err := t.introduce(ctx); err != nil {
			return err
		}
	}
	if t.specs = t.tools.Specs(t.offer()); t.room() < t.capacity()/4 {
		return config.Errorf("a window of %d tokens has little room beside the tools: raise max-context-tokens, or name fewer tools", t.window())
	}

	if t.session.jobs.Running() > 0 { // they have not stopped to wait for us
		if err := t.awaitSnapshot(ctx); err != nil {
			return err
		}
		return t.recorder.watch()
	}
	if t.set.Mode != policy.Plan && t.tools.Has("run_bash") {
		t.sandbox.Warm(t.env.View)
		t.startSnapshot(ctx)
	}
	return nil
}

// end leaves the session ready for its next turn, however this one went.
func (t *turn) end(ctx context.Context, text string, err error) Outcome {
	late := t.inbox.close()
	if err != nil && !errors.Is(err, errLimit) {
		t.stored.record("session_abort", audit.Fields{"reason": err.Error()})
	}
	if t.stored.Watch != "" && t.first != nil {
		t.afterCommand(ctx, nil)
	}
	if len(t.recorder.unstored) > 0 {
		err = cmp.Or(err, t.recorder.keep(nil))
	}
	tidied := t.stored.closeOpenCalls("Not run: the turn was stopped first.")
	if tidied == nil && t.heard() {
		tidied = t.hear(late)
	}
	if !t.heard() {
		t.stored.Turns--
	}
	if len(t.stored.Entries) > 0 { // a session in which nothing was said is not kept
		err = cmp.Or(err, tidied, t.stored.commit())
	}

	o := outcome(t.session.id, text, err)
	o.Text, o.Changed = t.vault.Redact(o.Text), snapshot.Changed(t.workspace, t.recorder.checkpoint.Changes)
	o.Notes, o.Unanswered = t.notes, t.unanswered
	if o.StopReason != chat.StopDone && len(o.Changed) > 0 {
		t.notice("The turn stopped after changing %s. Undo takes that back.", plain.Count(len(o.Changed), "file"))
	}
	return o
}

// heard reports whether the turn's first message is in the transcript.
func (t *turn) heard() bool {
	entries := t.stored.Entries
	return len(entries) > 0 && entries[len(entries)-1].Turn == t.stored.Turns
}
