package lsp

import (
	"context"
	"fmt"
	"strings"
	"time"

	"go.lsp.dev/protocol"

	"belay/internal/chat"
	"belay/internal/plain"
)

// A view shows the work on one request in the editor. It is the agent's front end.
type view struct {
	*server
	ctx    context.Context
	cancel context.CancelFunc
	// showOutcome reports that the final text must be shown as a message.
	showOutcome bool

	token       protocol.ProgressToken // nil if there is no progress to report to
	endProgress func()                 // nil until the progress has begun
	news        string                 // a change of model, mode or sandbox
	notices     string                 // those that are held back, a line each
}

// Emit sends an event, and what a plain client makes of it.
func (v *view) Emit(e chat.Event) {
	v.notify("belay/event", own(e))
	if v.client.full {
		return
	}
	switch e.Type {
	case chat.EventStart:
		banner := fmt.Sprintf("%s, %s mode, sandbox: %s", e.Model, e.Mode, e.Sandbox)
		v.beginProgress(banner)
		v.mu.Lock()
		if v.banner != banner {
			v.banner, v.news = banner, " ("+banner+")"
		}
		v.mu.Unlock()
	case chat.EventToolCall, chat.EventRetry:
		v.progress(&protocol.WorkDoneProgressReport{Kind: "report", Message: new(inert(plain.Line(e.Text)))})
	case chat.EventNotice:
		v.notice(e.Text)
	case chat.EventDone:
		if v.endProgress != nil {
			v.endProgress()
		}
		v.tell(e)
	}
}

// notice warns the user. Neovim takes no edit while a long message waits for a
// key, so there it comes with the next dialog or the outcome.
func (v *view) notice(text string) {
	if v.client.neovim {
		v.notices += plain.Prose(text) + "\n"
	} else {
		v.show(protocol.MessageTypeWarning, text)
	}
}

func (v *view) takeNotices() (text string) {
	text, v.notices = v.notices, ""
	return text
}

func (v *view) tell(done chat.Event) {
	if notices := v.takeNotices(); notices != "" {
		v.show(protocol.MessageTypeWarning, strings.TrimSpace(notices))
	}
	if !v.showOutcome {
		return
	}
	kind, text := protocol.MessageTypeInfo, done.Text
	switch done.StopReason {
	case chat.StopError:
		kind = protocol.MessageTypeError
	case chat.StopCancelled:
		text = "Cancelled."
	}
	v.mu.Lock()
	v.reply = text
	v.mu.Unlock()
	if v.client.helix && long(text) { // it cuts the rest off
		text = "(In full: code action.) " + text
	}
	v.show(kind, text+v.news)
}

func (v *view) beginProgress(message string) {
	if v.token == nil && v.client.progress {
		// An editor that is slow to answer gets no progress, rather than a slow turn.
		ctx, cancel := context.WithTimeout(v.ctx, time.Second)
		defer cancel()
		token := protocol.String(fmt.Sprint("belay-", v.nextSerial()))
		if v.call(ctx, "window/workDoneProgress/create", &protocol.WorkDoneProgressCreateParams{Token: token}, nil) == nil {
			v.token = token
		}
	}
	if v.token == nil {
		return
	}
	forget := v.cancellable(v.token, v.cancel)
	v.progress(&protocol.WorkDoneProgressBegin{Kind: "begin", Title: "Belay", Cancellable: new(true), Message: new(inert(plain.Line(message)))})
	v.endProgress = func() {
		forget()
		v.progress(&protocol.WorkDoneProgressEnd{Kind: "end"})
	}
}

func (v *view) progress(value any) {
	if raw, err := protocol.Marshal(value); err == nil && v.token != nil {
		v.notify("$/progress", &protocol.ProgressParams{Token: v.token, Value: raw})
	}
}

func (s *server) nextSerial() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.serial++
	return s.serial
}
