package events

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"sync"

	"belay/internal/chat"
	"belay/internal/debuglog"
	"belay/internal/plain"
)

// A Dialog shows an ask, and waits for the answer or for the end of ctx. With nobody
// there, it fails with [chat.ErrNoOne].
type Dialog func(context.Context, chat.Ask) (chat.Answer, error)

// Asks are the open asks of all sessions. Each is closed by its dialog or by
// [Asks.Answer], whichever comes first. They are safe for concurrent use.
type Asks struct {
	dialog Dialog

	mu   sync.Mutex
	last int                      // the latest id
	open map[int]chan chat.Answer // by id
}

// NewAsks returns asks that are shown in a dialog.
func NewAsks(dialog Dialog) *Asks {
	return &Asks{dialog: dialog, open: map[int]chan chat.Answer{}}
}

// Ask publishes an ask in a session's log, and waits for the answer.
func (a *Asks) Ask(ctx context.Context, log *Log, ask chat.Ask) (answer chat.Answer, err error) {
	ask = withNothingHidden(ask)
	answered := make(chan chat.Answer, 1)
	a.mu.Lock()
	a.last++
	ask.ID, ask.SessionID = a.last, log.sessionID
	a.open[ask.ID] = answered
	a.mu.Unlock()
	log.Publish(chat.Event{Type: chat.EventAsk, Ask: &ask, Text: ask.Title})

	dialogCtx, closeDialog := context.WithCancel(ctx)
	defer closeDialog()
	var dialog sync.WaitGroup
	var overtaken bool // Another answer came before the dialog's.
	dialog.Go(func() {
		defer func() { overtaken = a.Answer(ask.ID, answer) != nil }()
		defer debuglog.Recover(&err)
		answer, err = a.dialog(dialogCtx, ask)
	})
	first := <-answered
	closeDialog()
	dialog.Wait()

	if overtaken {
		answer, err = first, nil
	}
	if !slices.Contains(ask.Options, answer.Option) {
		answer.Option = ""
	}
	log.Publish(chat.Event{Type: chat.EventAnswered, Ask: &ask, Text: answer.Option})
	return answer, cmp.Or(ctx.Err(), err)
}

// Answer closes an ask. The first answer stands.
func (a *Asks) Answer(id int, answer chat.Answer) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	answered := a.open[id]
	if answered == nil {
		return errors.New("that ask is no longer open")
	}
	delete(a.open, id)
	answered <- answer
	return nil
}

// withNothingHidden returns an ask in whose text no character is hidden from the user.
func withNothingHidden(ask chat.Ask) chat.Ask {
	if ask.Diff { // A line's own ending hides nothing.
		ask.Detail = strings.ReplaceAll(ask.Detail, "\r\n", "\n")
	}
	ask.Title, ask.Reason, ask.Detail = plain.Line(ask.Title), plain.Exact(ask.Reason), plain.Exact(ask.Detail)
	ask.Options = append([]string{}, ask.Options...)
	for i, option := range ask.Options {
		ask.Options[i] = plain.Line(option)
	}
	return ask
}
