package gate

import (
	"sync"

	"belay/internal/chat"
	"belay/internal/plain"
)

// maxLiveOutput bounds what one call may pour into a front end.
const maxLiveOutput = 256 << 10

// An output shows what a call writes as it comes. Calls that run side by side are shown
// one after another, so the output of each waits until its call has been shown.
type output struct {
	emit   func(chat.Event)
	callID string

	mu      sync.Mutex
	shown   bool
	waiting []chat.Event
	written int
}

func (o *output) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.written >= maxLiveOutput {
		return len(p), nil
	}
	e := chat.Event{Type: chat.EventToolOutput, CallID: o.callID, Text: plain.Head(string(p), maxLiveOutput-o.written)}
	o.written += len(p)
	if o.written >= maxLiveOutput {
		e.Text += "\n[The rest is not shown as it comes.]\n"
	}
	if o.shown {
		o.emit(e)
	} else {
		o.waiting = append(o.waiting, e)
	}
	return len(p), nil
}

func (o *output) show() {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.shown = true
	for _, e := range o.waiting {
		o.emit(e)
	}
}
