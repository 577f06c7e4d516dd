package lsp

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"sync"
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
}

// Emit sends an event, and what a plain client makes of it.
func (v *view) Emit(e chat.Event) {
	v.notify("belay/event", own(e))
	switch e.Type {
	case chat.EventStart:
		banner := fmt.Sprintf("%s, %s mode, sandbox: %s", e.Model, e.Mode, e.Sandbox)
		v.beginProgress(banner)
		v.mu.Lock()
		if v.banner != banner {
			v.banner, v.news = banner, "\n("+banner+")"
		}
		v.mu.Unlock()
	case chat.EventToolCall, chat.EventRetry:
		v.progress(&protocol.WorkDoneProgressReport{Kind: "report", Message: new(inert(plain.Line(e.Text)))})
	case chat.EventNotice:
		v.show(protocol.MessageTypeWarning, e.Text)
	case chat.EventDone:
		if v.endProgress != nil {
			v.endProgress()
		}
		v.tell(e)
	}
}

func (v *view) tell(done chat.Event) {
	switch {
	case !v.showOutcome:
	case done.StopReason == chat.StopError:
		v.show(protocol.MessageTypeError, done.Text)
	default:
		v.show(protocol.MessageTypeInfo, cmp.Or(done.Text, "Cancelled.")+v.news)
	}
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

func (s *server) show(kind protocol.MessageType, text string) {
	s.notify("window/showMessage", &protocol.ShowMessageParams{Type: kind, Message: inert(plain.Prose(text))})
}

var markdownLink = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?i)\](\(\s*[a-z][a-z0-9+.-]*:)`) })

// inert parts a Markdown link from its target, which VS Code would otherwise
// hide behind the label.
func inert(text string) string { return markdownLink().ReplaceAllString(text, "] $1") }
