package agent

import (
	"context"
	"errors"
	"strings"

	"belay/internal/audit"
	"belay/internal/debuglog"
	"belay/memory"
)

// A session does its long work in order, one piece at a time: its turns, and the tidying
// up when the user leaves it.

// enqueue runs work after all that was queued before, and returns a channel that is closed
// when it is over. The caller holds mu.
func (s *Session) enqueue(work func()) <-chan struct{} {
	earlier, done := s.drained, make(chan struct{})
	s.drained = done
	go func() {
		defer close(done)
		defer debuglog.Recover(nil)
		<-earlier
		work()
	}()
	return done
}

// queueTurn makes the session's next turn. Only one for a message takes more messages, and
// publishes its own outcome. The caller holds mu.
func (s *Session) queueTurn(ctx context.Context, work func(*turn, context.Context) (string, error), forMessage bool) *turn {
	ctx, cancel := s.cancellable(ctx)
	t := &turn{session: s, cancel: cancel, stopped: ctx.Err, listening: forMessage}
	s.turn, s.left = t, false
	t.done = s.enqueue(func() {
		defer cancel()
		text, err := t.run(ctx, work)
		t.outcome = NewOutcome(s.id, text, err)
		t.outcome.Changed, t.outcome.Notes, t.outcome.Unanswered = t.changed, t.pendingNotes(), s.TakeUnanswered()
		t.outcome.Check, t.outcome.Findings = t.checked, t.findings
		if t.env != nil {
			t.outcome.Text = t.env.Vault.Redact(t.outcome.Text)
		}

		// The session is idle before it says so, as a client may act on the event at once.
		s.mu.Lock()
		if s.turn == t {
			s.turn = nil
		}
		s.mu.Unlock()
		if forMessage {
			s.log.Publish(t.outcome.Event())
		}
	})
	return t
}

// cancellable returns a context that [Session.Cancel] ends too. The caller holds mu.
func (s *Session) cancellable(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(ctx)
	if s.agent.closed.Load() {
		cancel()
	}
	forget := context.AfterFunc(s.working, cancel)
	return ctx, func() { forget(); cancel() }
}

func (t *turn) wait() Outcome {
	<-t.done
	return t.outcome
}

// takeMessages empties the inbox. If last is set, later messages go to a new turn.
func (t *turn) takeMessages(last bool) (inputs []Input) {
	t.session.mu.Lock()
	defer t.session.mu.Unlock()
	inputs, t.inbox, t.listening = t.inbox, nil, t.listening && !last
	return inputs
}

// closeInboxIfEmpty reports whether the inbox is empty. If so, later messages go to a new turn.
func (t *turn) closeInboxIfEmpty() bool {
	t.session.mu.Lock()
	defer t.session.mu.Unlock()
	t.listening = len(t.inbox) > 0
	return !t.listening
}

// leave has the session give up all that runs for it, once its turn is over, unless the
// user comes back first.
func (s *Session) leave() (wait func() error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.left = true
	var err error
	done := s.enqueue(func() {
		s.mu.Lock()
		left := s.left
		s.mu.Unlock()
		if left {
			err = s.suspend()
		}
	})
	return func() error {
		<-done
		return err
	}
}

// cancelLeave takes back a leave that is still waiting.
func (s *Session) cancelLeave() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.left = false
}

// suspend stops the session's background commands, sandbox and MCP servers.
func (s *Session) suspend() (err error) {
	defer debuglog.Recover(&err)
	s.jobs.Close()
	s.jobWatchers.Wait()
	_ = s.record.Lock(context.Background()) // It fails only when its context ends.
	defer s.record.Unlock()
	unasked, warn := s.checkpoints.TakeUnasked(), s.project.options.Warn
	if unasked != nil && warn != nil {
		warn(strings.Join(unasked, "\n"))
	}
	s.resources.close()
	if !s.started || !s.record.Stored() {
		return nil
	}
	s.started = false

	err = s.record.Claim()
	if errors.Is(err, memory.ErrBusy) || errors.Is(err, memory.ErrNotFound) {
		return nil // Another process has gone on with it, or deleted it.
	}
	if err != nil {
		return err
	}
	defer s.release()
	s.record.Log("session_end", audit.Fields{"modelCalls": s.record.ModelCalls, "toolCalls": s.record.ToolCalls, "usage": s.record.Usage})
	return s.record.Commit()
}
