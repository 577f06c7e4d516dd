package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"

	"belay/internal/audit"
	"belay/internal/chat"
	"belay/internal/config"
	"belay/internal/plain"
	"belay/internal/policy"
	"belay/internal/policy/shell"
	"belay/internal/secrets"
	"belay/memory"
	"belay/sandbox"
	"belay/tools"
)

// A turn is the work on one message, and on those that steer it.
type turn struct {
	*Agent
	*user
	session *session
	inbox   inbox
	cancel  context.CancelFunc
	done    chan struct{}
	outcome Outcome // set before done is closed

	// These are set when the turn is prepared.
	set     config.Settings
	stored  *held
	model   Model
	vault   *secrets.Vault
	sandbox *sandbox.Sandbox
	tools   tools.Set
	env     *tools.Env

	// These are set when it begins.
	*recorder
	first  *firstSnapshot
	locked []string          // the oversized paths that are read-only to commands
	staged map[string]string // what git holds of each .env file

	steps        int // model calls since the user last spoke
	repeats      repeats
	planApproved bool
	notes        []memory.Note // written, and pending
}

// start makes a session's next turn, and returns the function that does its work.
// The caller holds the lock.
func (a *Agent) start(ctx context.Context, s *session, ui Frontend, work func(*turn, context.Context) Outcome) (*turn, func() Outcome) {
	ctx, cancel := context.WithCancel(ctx)
	t := &turn{Agent: a, user: &user{ui: ui, sessionID: s.id}, session: s, cancel: cancel, done: make(chan struct{})}
	previous := s.turn
	s.turn = t
	return t, func() Outcome {
		defer close(t.done)
		defer cancel()
		if previous != nil {
			<-previous.done // it is past taking messages, but may still hold the session
		}
		t.outcome = t.run(ctx, work)
		return t.outcome
	}
}

// run does a turn's work. Whatever goes wrong costs only the turn.
func (t *turn) run(ctx context.Context, work func(*turn, context.Context) Outcome) (o Outcome) {
	defer func() {
		t.inbox.close()
		if r := recover(); r != nil {
			o = outcome(t.session.id, "", fmt.Errorf("internal error: %v", r))
		}
	}()
	if err := t.prepare(ctx); err != nil {
		return outcome(t.session.id, "", err)
	}
	defer func() {
		t.stopSnapshot()
		if t.stored.Watch != "" && t.stored.Watch == t.session.watch.manifest {
			t.catchUpOnExit(t.session)
		}
		t.stored.release()
		if err := t.store.Prune(t.blobs, t.set.StoreQuota()); err != nil {
			t.notice("Could not prune the store: %v", err)
		}
	}()
	return work(t, ctx)
}

// prepare gathers what the turn needs, and claims the session.
func (t *turn) prepare(ctx context.Context) error {
	for _, root := range t.workspace.Roots() {
		if err := t.dirs.CheckProject(root); err != nil {
			return err
		}
	}
	set, notices, err := t.settings()
	if err != nil {
		return err
	}
	for _, n := range notices {
		t.noticeOnce(n)
	}
	if t.tools, err = tools.New(set.Tools); err != nil {
		return config.Errorf("tools: %w", err)
	}
	s := t.session
	if err := t.equip(ctx, s, set); err != nil {
		return err
	}
	t.set, t.model, t.vault, t.sandbox = set, s.model.value, s.vault.value, s.sandbox.value
	if err := t.vault.CheckPrompt(instructions); err != nil {
		return err
	}

	if t.stored, err = t.hold(ctx, s); err != nil {
		return err
	}
	t.stored.redact = t.vault.Redact
	t.env = &tools.Env{
		Workspace: t.workspace, Vault: t.vault, User: t.user, Plan: &t.stored.Plan, Seen: s.seen,
		Memory:  tools.Memory{Store: t.store, Notes: t.store.Notes(t.workspace.Root(), t.vault), Session: t.stored.Run},
		Sandbox: t.sandbox, Timeout: set.ToolTimeout, Jobs: &s.jobs, Live: io.Discard,
		Shell: shell.Options{Denied: set.DeniedPrograms, Roots: t.workspace.Roots(), Home: t.dirs.Home},
		Web:   t.web,
	}
	return nil
}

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
	t.unattended, t.env.Journal = t.set.Mode == policy.Skip, t.journal

	t.Emit(chat.Event{Type: chat.EventStart, Turn: t.stored.Turns, Model: t.model.String(), Mode: string(t.set.Mode), Sandbox: t.sandbox.String()})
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
	if err := t.tracker.Judge(ctx); err != nil {
		return err
	}
	if err := t.guard(ctx); err != nil {
		return err
	}
	if len(t.stored.Entries) == 0 {
		if t.stored.Notes, err = t.recall(); err != nil {
			return err
		}
	}
	if t.room() < t.window()*bytesPerToken/4 {
		return config.Errorf("a window of %d tokens has little room beside the tools: raise max-context-tokens, or name fewer tools", t.window())
	}

	if t.session.jobs.Running() > 0 { // they have not stopped to wait for us
		if err := t.awaitSnapshot(ctx); err != nil {
			return err
		}
		return t.watch()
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
	if len(t.unstored) > 0 {
		err = cmp.Or(err, t.keep(nil))
	}
	tidied := t.stored.closeOpenCalls("Not run: the turn was stopped first.")
	if tidied == nil && t.heard() {
		tidied = t.hear(late)
	}
	if !t.heard() {
		t.stored.Turns--
	}
	err = cmp.Or(err, tidied, t.stored.commit())

	o := outcome(t.session.id, text, err)
	o.Text, o.Changed = t.vault.Redact(o.Text), t.workspace.Changed(t.checkpoint.Changes)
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

func (t *turn) noticeOnce(text string) {
	if !t.session.told[text] {
		t.session.told[text] = true
		t.notice("%s", text)
	}
}
