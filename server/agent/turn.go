package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"

	"belay/internal/audit"
	"belay/internal/chat"
	"belay/internal/config"
	"belay/internal/debuglog"
	"belay/internal/plain"
	"belay/internal/policy"
	"belay/internal/snippet"
	"belay/memory"
	"belay/sandbox"
	"belay/server/agent/gate"
	"belay/server/agent/history"
	"belay/server/agent/prompt"
	"belay/tools"
	"belay/tools/mcp"
)

// A turn is the work on one message, and on those that steer it.
type turn struct {
	session *Session
	cancel  context.CancelFunc
	stopped func() error // says whether it has been cancelled
	done    <-chan struct{}
	outcome Outcome // set before done is closed

	// These are guarded by the session's mu.
	inbox     []Input
	listening bool // it still takes messages

	// The rest needs the session's lock.
	settings  config.Settings
	env       *tools.Env
	skillTool tools.Set
	offers    []mcp.Offer // those of the MCP servers, from which the tools were made
	*loop
	gitStatus func() []string
	selection pendingSelection
	check     *check // nil if it has none
	changed   []string
	// critiqueOf names the changes that wait for a review, and findings are the last one's.
	critiqueOf *string
	findings   []chat.Finding
	checked    *chat.Check
}

// mode returns the mode in force.
func (t *turn) mode() policy.Mode { return t.session.project.modeOr(t.settings.Mode) }

// run does a turn's work with the session locked and claimed. Whatever goes wrong, even a
// panic, costs only the turn.
func (t *turn) run(ctx context.Context, work func(*turn, context.Context) (string, error)) (text string, err error) {
	s := t.session
	defer debuglog.Recover(&err)
	defer t.takeMessages(true)
	if err := ctx.Err(); err != nil && s.agent.closed.Load() {
		return "", err
	}
	s.record.LockForTurn()
	defer s.record.Unlock()

	t.gitStatus = sync.OnceValue(func() []string { return prompt.GitStatus(ctx, s.project.Workspace) })
	if !s.record.Stored() { // A new session will need it, and git can work meanwhile.
		var git sync.WaitGroup
		defer git.Wait()
		git.Go(func() {
			defer debuglog.Recover(nil)
			t.gitStatus()
		})
	}
	if err := t.prepare(ctx); err != nil {
		return "", err
	}

	s.project.Store.FillReserve()
	s.record.InTurn = true
	defer func() {
		s.record.InTurn = false
		s.log.TrimAll()
		if s.checkpoints.OwnsWatch() {
			s.catchUpWhenJobsEnd()
		}
		s.release()
		t.pruneStore()
	}()
	s.log.Begin(len(s.record.Entries))
	defer s.user.BeginTurn(ctx)()
	return work(t, ctx)
}

// pruneStore keeps the store within its quota, and tells the user what that cost.
func (t *turn) pruneStore() {
	s := t.session
	pruned, err := s.project.Store.Prune(s.project.blobs, t.settings.StoreQuota())
	for _, notice := range pruned.Notices() {
		s.user.Notify("%s", notice)
	}
	if err != nil {
		s.user.Notify("Could not prune the store: %v", err)
	}
}

// converse is the work of a turn for a message.
func (t *turn) converse(ctx context.Context) (text string, err error) {
	if err := t.session.checkpoints.CatchUp(ctx, true); err != nil {
		return "", err
	}
	defer func() { err = t.end(ctx, err) }()
	defer debuglog.Recover(&err)
	if err := t.begin(ctx); err != nil {
		return "", err
	}
	defer t.gate.CollectBackground(ctx)
	defer func() {
		if len(t.settings.Hooks) > 0 && t.hasMessage() && ctx.Err() == nil {
			t.gate.HooksAtEnd(ctx, NewOutcome("", text, err).StopReason, text, t.session.checkpoints.Changed())
		}
	}()

	for {
		text, err = t.loop.run(ctx)
		if errors.Is(err, errCritique) {
			text, err = t.critique(ctx)
		}
		if errors.Is(err, errRewrite) || err == nil && t.selectionIsPending() && snippet.ShowsCode(text) {
			text, err = t.rewriteSelection(ctx)
		}
		if err == nil {
			var passed bool
			passed, err = t.runCheck(ctx)
			if err == nil && !passed {
				continue
			}
		}
		if reached, ok := errors.AsType[*limit](err); ok && reached.cut != "" {
			if t.closeInboxIfEmpty() {
				return cmp.Or(text, reached.text), reached
			}
			continue
		} else if ok {
			return t.stopAt(ctx, reached)
		}
		if err != nil || t.closeInboxIfEmpty() {
			return text, err
		}
	}
}

// compact is the work of a turn for [Session.Compact].
func (t *turn) compact(ctx context.Context) (string, error) {
	err := t.prompt.Compact(ctx, true)
	if errors.Is(err, prompt.ErrCannotCompact) {
		return "The context is as small as it gets.", t.record.CommitAll()
	}
	return "Compacted.", cmp.Or(err, t.record.CommitDeferred())
}

// begin puts the turn on record, and gets ready for its commands.
func (t *turn) begin(ctx context.Context) error {
	s, box := t.session, t.gate.Sandbox
	t.record.Turns++
	t.announce()

	s.checkpoints.Begin(ctx, box, func() bool { return t.mode() == policy.Skip })
	startsEarly := box.Kind() == sandbox.Docker // The others start within milliseconds, and many turns never need one.

	// A quick scan may miss oversized files, and a box that is up is replaced once they are found.
	scan := s.checkpoints.QuickScan
	if startsEarly || s.HasJobs() {
		scan = s.checkpoints.FullScan
	}
	err := scan(ctx) // The project's secrets must be known before any text is stored.
	if err == nil {
		err = t.gate.UpdateGuard(ctx)
	}
	if err == nil {
		err = t.prompt.Begin(ctx, t.gitStatus)
	}
	switch {
	case err != nil:
		return err
	case s.HasJobs(): // They go on changing files, so the project stays watched.
		if !box.Confined() {
			s.checkpoints.DistrustGit()
		}
		if err := s.checkpoints.AwaitSnapshot(ctx); err != nil {
			return err
		}
		return s.checkpoints.Watch()
	case t.mode() != policy.Plan && t.gate.Tools.Has("run_bash"):
		if startsEarly {
			box.Warm(t.gate.View(), false)
		}
		s.checkpoints.PrepareSnapshot(ctx)
	}
	return nil
}

// announce tells the user and the audit log what the turn works with.
func (t *turn) announce() {
	s, m, box := t.session, t.model.String(), t.gate.Sandbox.String()
	t.user.Emit(chat.Event{Type: chat.EventStart, Turn: t.record.Turns, Model: m, Mode: string(t.mode()), Sandbox: box})
	for _, warning := range t.model.Warnings() {
		t.user.NotifyOnce(warning)
	}
	if !t.model.Priced() {
		t.user.NotifyOnce(fmt.Sprintf("The price of this model is not known, so the session is limited to %d tokens instead. "+
			"To limit its cost, run `belay models refresh`, or set price-in and price-out.", t.settings.MaxUnpricedTokens))
	}
	if !s.started {
		if before := cmp.Or(t.record.Model, t.record.Rate.Model, m); before != m {
			t.user.Notify("This session last used %s, and now uses %s. To go back, use /model or --model.", before, m)
		}
		t.record.Log("session_start", audit.Fields{"project": s.project.Workspace.Root(), "secretVariables": t.env.Vault.Variables()})
	}
	s.started, t.record.Model = true, m
	t.record.Log("config", audit.Fields{
		"turn": t.record.Turns, "model": m, "mode": t.mode(), "sandbox": box,
		"network": t.settings.Network, "tools": t.settings.Tools, "allow": t.settings.Allow,
	})
}

// beforeStep brings the conversation up to date for the next model call.
func (t *turn) beforeStep(ctx context.Context) error {
	err := t.followServers(ctx)
	if err == nil {
		err = t.record.CommitDeferred()
	}
	if err == nil {
		err = t.commitMessages(ctx, t.takeMessages(false))
	}
	if err == nil {
		err = t.prompt.Instruct(t.gate.TakeTouched())
	}
	if err != nil {
		return err
	}
	t.session.log.Trim(len(t.record.Entries))
	reached := t.offerToRaiseLimits(ctx)
	if reached != nil {
		return reached
	}
	if t.critiqueOf != nil {
		return errCritique
	}
	if t.selectionIsPending() && (t.prompt.Small() || t.model.Abilities().NoTools) {
		return errRewrite
	}
	return nil
}

// commitMessages adds the user's messages to the conversation.
func (t *turn) commitMessages(ctx context.Context, inputs []Input) error {
	for _, in := range inputs {
		steering, sent := t.hasMessage(), in
		var entry memory.Entry
		t.addExcerpts(ctx, &in)
		err := t.fetchFor(ctx, &in)
		if err == nil {
			entry, err = t.prompt.Entry(in)
		}
		if err != nil && steering { // The turn goes on without it.
			t.user.Notify("Not sent: %v.", err)
			continue
		}
		if err != nil {
			return err
		}

		t.model.steps, t.gate.LoopGuard = 0, gate.LoopGuard{}
		if !in.ByModel {
			t.gate.Excuse(policy.Terms(in.Text))
		}
		t.critiqueOf = cmp.Or(in.Critique, t.critiqueOf)
		if in.Until != "" {
			t.check = &check{Check: chat.Check{Command: in.Until}}
		}
		t.setSelection(in.Selection, entry.Typed)
		event := chat.Event{Type: chat.EventMessage, Turn: t.record.Turns, Text: entry.Typed, Images: entry.Images}
		if steering {
			entry.Steer = t.record.Steers() + 1
			event.Type, event.Steer = chat.EventSteered, entry.Steer
		}
		t.record.Title = cmp.Or(t.record.Title, plain.Brief(entry.Typed, 60))
		t.record.Log("user_message", audit.Fields{"text": cmp.Or(t.env.Vault.Redact(in.Expanded), entry.Typed), "images": len(in.Images)})
		if err := t.record.Commit(entry); err != nil {
			return err
		}
		t.session.noteSent(sent, &history.Scope{Turn: t.record.Turns, Steer: entry.Steer})
		t.user.Emit(event)
	}
	return nil
}

// hasMessage reports whether the turn's first message is in the transcript.
func (t *turn) hasMessage() bool {
	_, found := t.record.Typed(t.record.Turns, 0)
	return found
}

// end leaves the session ready for its next turn, however this one went.
func (t *turn) end(ctx context.Context, err error) error {
	late := t.takeMessages(true)
	if err != nil && !errors.As(err, new(*limit)) {
		t.record.Log("session_abort", audit.Fields{"reason": err.Error()})
	}
	changed, unrecorded := t.session.checkpoints.End()
	tidyErr := t.record.CloseOpenCalls("Not run: the turn was stopped first.")
	if tidyErr == nil && t.hasMessage() && len(late) > 0 {
		tidyErr = cmp.Or(t.record.CommitDeferred(), t.commitMessages(ctx, late))
	}
	if !t.hasMessage() {
		t.record.Turns--
	}
	if len(t.record.Entries) > 0 { // A session in which nothing was said is not kept.
		tidyErr = cmp.Or(tidyErr, t.record.CommitAll())
	}

	t.changed, err = changed, cmp.Or(err, unrecorded, tidyErr)
	t.checked = t.reportCheck()
	t.mentionWaitingTasks()
	if err != nil && len(changed) > 0 {
		t.user.Notify("The turn stopped after changing %s. Undo takes that back.", plain.Count(len(changed), "file"))
	}
	return err
}

func (t *turn) pendingNotes() []memory.Note {
	if t.loop == nil {
		return nil
	}
	return t.gate.PendingNotes
}
