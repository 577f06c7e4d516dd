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
	// Changed names the files that the turn changed.
	Changed []string `json:"changed,omitempty"`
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
		o.StopReason, o.Text, o.Err = chat.StopError, err.Error(), err
	}
	return o
}

// Event returns the done event that reports the outcome.
func (o Outcome) Event() chat.Event {
	return chat.Event{Type: chat.EventDone, SessionID: o.SessionID, Command: o.Command, StopReason: o.StopReason, Text: o.Text, Changed: o.Changed}
}
