package agent

import (
	"context"
	"errors"

	"belay/internal/chat"
	"belay/memory"
)

// An Outcome is how a message or a chat command ended.
type Outcome struct {
	SessionID  string          `json:"sessionId"`
	StopReason chat.StopReason `json:"stopReason"`
	Text       string          `json:"text"`
	// Cause is as in [chat.Event].
	Cause string `json:"cause,omitempty"`
	// Changed names the files that the turn changed.
	Changed []string `json:"changed,omitempty"`
	// Check is the result of its check, and Findings are those of a review.
	Check    *chat.Check    `json:"check,omitempty"`
	Findings []chat.Finding `json:"findings,omitzero"`
	// Conflicts names the files that kept a task from being applied.
	Conflicts []string `json:"conflicts,omitempty"`
	// Notes are those that it wrote and that are pending: see [Session.OfferNotes].
	Notes []memory.Note `json:"pendingNotes,omitempty"`

	// Command names the chat command, if it was one.
	Command string `json:"-"`
	// Steered reports a message that joined a running turn, and shares its outcome.
	Steered bool `json:"-"`
	// Cut is set if the cause of [chat.StopLimit] is that the model's answer was cut off.
	Cut Cut `json:"-"`
	// Err is the cause of [chat.StopError].
	Err error `json:"-"`
	// Unanswered reports that something was denied for want of someone to ask.
	Unanswered bool `json:"-"`
}

// NewOutcome returns the outcome of work that ended with a text or an error.
func NewOutcome(sessionID, text string, err error) Outcome {
	o := Outcome{SessionID: sessionID, StopReason: chat.StopDone, Text: text}
	switch reached, atLimit := errors.AsType[*limit](err); {
	case atLimit:
		o.StopReason, o.Cut = chat.StopLimit, reached.cut
	case errors.Is(err, context.Canceled):
		o.StopReason = chat.StopCancelled
	case err != nil:
		o.StopReason, o.Cause, o.Text, o.Err = chat.StopError, causeOf(err), err.Error(), err
	}
	if conflict, ok := errors.AsType[*ConflictError](err); ok {
		o.Conflicts = conflict.Files
	}
	return o
}

// A modelError is a failure to find the model, or to get its reply.
type modelError struct{ error }

func (e modelError) Unwrap() error { return e.error }

// A settingsError is a fault that a turn found in the settings.
type settingsError struct{ error }

func (e settingsError) Unwrap() error { return e.error }

func causeOf(err error) string {
	switch {
	case errors.As(err, new(modelError)):
		return "model"
	case errors.As(err, new(settingsError)):
		return "settings"
	}
	return ""
}

// Event returns the done event that reports the outcome.
func (o Outcome) Event() chat.Event {
	return chat.Event{
		Type: chat.EventDone, SessionID: o.SessionID, Command: o.Command, StopReason: o.StopReason, Cause: o.Cause,
		Text: o.Text, Changed: o.Changed, Check: o.Check, Findings: o.Findings,
	}
}
