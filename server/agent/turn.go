package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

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
	session *session
	ui      Frontend
	inbox   inbox
	cancel  context.CancelFunc
	done    chan struct{}
	outcome Outcome // set before done is closed

	// These are set when the turn begins.
	set     config.Settings
	stored  held
	model   Model
	vault   *secrets.Vault
	sandbox *sandbox.Sandbox
	tools   tools.Set
	env     *tools.Env

	checkpoint   memory.Checkpoint
	steps        int // model calls since the user last spoke
	repeats      repeats
	planApproved bool
	unanswered   bool
}

// run is a turn from beginning to end. Whatever goes wrong costs only the turn.
func (t *turn) run(ctx context.Context) (o Outcome) {
	defer func() {
		t.inbox.close()
		if r := recover(); r != nil {
			o = outcome(t.session.id, "", fmt.Errorf("internal error: %v", r))
		}
	}()
	if err := t.prepare(ctx); err != nil {
		return outcome(t.session.id, "", err)
	}
	defer t.stored.release()

	var text string
	err := t.begin(ctx)
	if err == nil {
		text, err = t.loop(ctx)
	}
	return t.end(text, err)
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

	t.mu.Lock()
	stored := s.stored
	t.mu.Unlock()
	if t.stored, err = t.hold(s.id, stored); err != nil {
		return err
	}
	t.env = &tools.Env{
		Workspace: t.workspace, Vault: t.vault, User: t, Budget: t.budget(), Plan: &t.stored.Plan,
		Journal: t.journal, Seen: s.seen,
		Sandbox: t.sandbox, Timeout: set.ToolTimeout, Jobs: &s.jobs, Live: io.Discard,
		Shell: shell.Options{Denied: set.DeniedPrograms, Roots: t.workspace.Roots(), Home: t.dirs.Home},
		Web:   t.web,
	}
	return nil
}

// begin puts the turn on record.
func (t *turn) begin(ctx context.Context) error {
	t.stored.Turns++
	t.checkpoint = memory.Checkpoint{Turn: t.stored.Turns, Time: time.Now().UTC()}
	t.Emit(chat.Event{Type: chat.EventStart, Model: t.model.String(), Mode: string(t.set.Mode), Sandbox: t.sandbox.String()})
	if !t.model.Priced() {
		t.noticeOnce("The price of this model is not known, so the cost limit is blind. Set price-in and price-out to restore it.")
	}
	if !t.session.started {
		t.session.started = true
		t.record("session_start", audit.Fields{"project": t.workspace.Root(), "secretVariables": t.vault.Variables()})
	}
	t.record("config", audit.Fields{
		"turn": t.stored.Turns, "model": t.model.String(), "mode": t.set.Mode, "sandbox": t.sandbox.String(),
		"network": t.set.Network, "tools": t.set.Tools, "allow": t.set.Allow,
	})

	// The project's secrets must be known before the user's text is stored.
	if err := t.inspect(ctx); err != nil {
		return err
	}
	if t.set.Mode != policy.Plan {
		t.sandbox.Warm(t.env.View)
	}
	return nil
}

// end leaves the session ready for its next turn, however this one went.
func (t *turn) end(text string, err error) Outcome {
	late := t.inbox.close()
	if err != nil && !errors.Is(err, errLimit) {
		t.record("session_abort", audit.Fields{"reason": err.Error()})
	}
	tidied := t.stored.closeOpenCalls("Not run: the turn was stopped first.")
	if tidied == nil && t.steps > 0 {
		tidied = t.hear(late)
	}
	err = cmp.Or(err, tidied, t.commit())

	o := outcome(t.session.id, text, err)
	o.Text, o.Changed, o.Unanswered = t.vault.Redact(o.Text), t.workspace.Changed(t.checkpoint.Changes), t.unanswered
	if o.StopReason != chat.StopDone && len(o.Changed) > 0 {
		t.notice("The turn stopped after changing %s. Undo takes that back.", plain.Count(len(o.Changed), "file"))
	}
	return o
}

// commit stores the session, with new entries for this turn.
func (t *turn) commit(entries ...memory.Entry) error {
	if err := t.stored.commit(entries...); err != nil {
		return err
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.session.stored = true
	return nil
}

// record writes to the audit log. A failure stays with the log, and so stops the
// next action or commit.
func (t *turn) record(event string, fields audit.Fields) {
	for name, v := range fields {
		if text, ok := v.(string); ok {
			fields[name] = audit.Excerpt(t.vault.Redact(text))
		}
	}
	_ = t.stored.log.Record(event, fields)
}

// Emit shows the user an event of this turn.
func (t *turn) Emit(e chat.Event) {
	e.SessionID = t.session.id
	t.ui.Emit(e)
}

// Ask puts a choice to the user, with nothing in its text hidden from them.
func (t *turn) Ask(ctx context.Context, ask chat.Ask) (chat.Answer, error) {
	if ask.Diff { // a line's own ending is no hidden character
		ask.Detail = strings.ReplaceAll(ask.Detail, "\r\n", "\n")
	}
	ask.Title, ask.Reason, ask.Detail = plain.Line(ask.Title), plain.Exact(ask.Reason), plain.Exact(ask.Detail)
	ask.Options = slices.Clone(ask.Options)
	for i, option := range ask.Options {
		ask.Options[i] = plain.Line(option)
	}
	answer, err := t.ui.Ask(ctx, ask)
	if !slices.Contains(ask.Options, answer.Option) {
		answer.Option = ""
	}
	return answer, cmp.Or(ctx.Err(), err)
}

func (t *turn) notice(format string, args ...any) {
	t.Emit(chat.Event{Type: chat.EventNotice, Text: fmt.Sprintf(format, args...)})
}

func (t *turn) noticeOnce(text string) {
	if !t.session.told[text] {
		t.session.told[text] = true
		t.notice("%s", text)
	}
}
