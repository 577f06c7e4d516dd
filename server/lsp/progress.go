package lsp

import (
	"context"
	"fmt"
	"time"

	"go.lsp.dev/protocol"

	"belay/internal/chat"
	"belay/internal/plain"
)

// A progress shows one turn to a plain client, which can cancel the turn through it.
type progress struct {
	server *server
	ctx    context.Context
	cancel context.CancelFunc
	token  protocol.ProgressToken
	forget func() // set while the progress is shown
}

// Emit makes it a subscriber of the turn's session.
func (p *progress) Emit(e chat.Event) {
	switch {
	case e.Type == chat.EventStart:
		p.begin(bannerOf(e))
	case p.forget == nil:
	case e.Type == chat.EventToolCall, e.Type == chat.EventRetry:
		p.send(&protocol.WorkDoneProgressReport{Kind: "report", Message: new(showLinkTargets(plain.Line(e.Text)))})
	case e.Type == chat.EventDone && e.Command == "":
		p.forget()
		p.send(&protocol.WorkDoneProgressEnd{Kind: "end"})
		p.server, p.forget = nil, nil // The session's next turn has a progress of its own.
	}
}

func (p *progress) begin(message string) {
	s := p.server
	if s == nil {
		return
	}
	if p.token == nil && s.client.progress {
		// An editor that is slow to answer gets no progress, rather than a slow turn.
		ctx, cancel := context.WithTimeout(p.ctx, time.Second)
		defer cancel()
		token := protocol.String(fmt.Sprint("belay-", s.tokens.Add(1)))
		if s.call(ctx, "window/workDoneProgress/create", &protocol.WorkDoneProgressCreateParams{Token: token}, nil) == nil {
			p.token = token
		}
	}
	if p.token != nil {
		p.forget = s.cancellable(p.token, p.cancel)
		p.send(&protocol.WorkDoneProgressBegin{Kind: "begin", Title: "Belay", Cancellable: new(true), Message: new(showLinkTargets(plain.Line(message)))})
	}
}

func (p *progress) send(value any) {
	if raw, err := protocol.Marshal(value); err == nil {
		p.server.notify("$/progress", &protocol.ProgressParams{Token: p.token, Value: raw})
	}
}
