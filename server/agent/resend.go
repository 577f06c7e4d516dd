package agent

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"belay/internal/chat"
	"belay/internal/config"
	"belay/internal/policy"
	"belay/memory"
	"belay/server/agent/history"
)

// These methods start a turn from what has been said before, and wait for its outcome.

// resend takes back the message that an input replaces, with all that followed, and sends the input.
func (s *Session) resend(ctx context.Context, in Input) Outcome {
	_, err := s.rewind(ctx, *in.Replaces)
	if errors.Is(err, history.ErrDeclined) {
		err = context.Canceled
	}
	if err != nil {
		return s.refuse(err)
	}
	in.Replaces = nil
	return s.Send(ctx, in)()
}

// refuse publishes and returns the outcome of a message that starts no turn.
func (s *Session) refuse(err error) Outcome {
	refused := NewOutcome(s.id, "", err)
	if s.Busy() { // A client would take a done event for the end of the turn that runs.
		s.user.Notify("Not sent: %v.", err)
	} else {
		s.log.Publish(refused.Event())
	}
	return refused
}

// Retry tries the last message again. If its work stopped part-way, the model goes on from
// there. Otherwise the message is taken back, with its changes, and sent again.
func (s *Session) Retry(ctx context.Context) Outcome {
	s.mu.Lock()
	last, busy := s.lastSent, s.turn != nil
	s.mu.Unlock()
	switch {
	case busy:
		return s.refuse(errTurnRunning)
	case last.Text != "" && last.Replaces == nil: // It never reached the conversation.
		return s.Send(ctx, last)()
	case !s.record.Stored():
		return s.refuse(errNoMessage)
	}
	stored, err := s.project.Store.Export(s.id)
	entries := slices.DeleteFunc(stored.Transcript, func(e memory.Entry) bool { return e.Rewound })
	for i, e := range slices.Backward(entries) {
		if e.Typed == "" {
			continue
		}
		if e.AppliesTask { // Its words are no message, and the model would do the task again.
			return s.refuse(errors.New("the last turn applied a task, so there is no message to try again"))
		}
		if stoppedPartWay(entries[i+1:]) {
			return s.Send(ctx, Input{Text: "Go on where you stopped.", Until: last.Until})()
		}
		if at := (history.Scope{Turn: e.Turn, Steer: e.Steer}); last.Replaces == nil || *last.Replaces != at {
			last = Input{Text: e.Typed, Images: e.Images, Replaces: &at} // Attachments are not stored apart.
		}
		return s.resend(ctx, last)
	}
	return s.refuse(cmp.Or(err, errNoMessage))
}

var errNoMessage = errors.New("there is no message to try again")

// stoppedPartWay reports whether the entries after a message have work, but no final answer.
func stoppedPartWay(entries []memory.Entry) bool {
	for _, e := range slices.Backward(entries) {
		if e.Role == chat.Assistant {
			return len(e.Calls) > 0
		}
	}
	return false
}

// noteSent keeps a message for [Session.Retry]. Its Replaces says where it stands in the conversation, once it does.
func (s *Session) noteSent(in Input, at *history.Scope) {
	s.mu.Lock()
	defer s.mu.Unlock()
	in.Replaces = at
	s.lastSent = in
}

// ApprovePlan leaves plan mode, and has the model carry out its plan. With no mode named, the work
// is done in auto if the user was in that before, and otherwise in acceptEdits.
func (s *Session) ApprovePlan(ctx context.Context, mode string) Outcome {
	set, _, err := s.project.Settings()
	switch {
	case err != nil:
	case s.Busy():
		err = errTurnRunning
	case set.Mode != policy.Plan || !s.record.Stored():
		err = errors.New("there is no plan to approve: ask for one in plan mode first")
	default:
		set.Mode, err = s.SetMode(cmp.Or(mode, string(s.project.modeAfterPlan())))
		if set.Mode == policy.Plan {
			err = config.Errorf("the work needs a mode other than plan")
		}
	}
	if err != nil {
		return s.refuse(err)
	}
	return s.Send(ctx, Input{Text: "The plan is approved. Carry it out."})()
}
