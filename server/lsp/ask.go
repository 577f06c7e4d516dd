package lsp

import (
	"context"
	"errors"
	"slices"
	"strings"

	"go.lsp.dev/jsonrpc2"
	"go.lsp.dev/protocol"

	"belay/internal/chat"
)

// Ask raises a dialog. An editor that has none gets a message, and answers
// through code actions.
func (v *view) Ask(ctx context.Context, ask chat.Ask) (chat.Answer, error) {
	if v.client.full {
		return v.askFull(ctx, ask)
	}
	if len(ask.Options) == 0 {
		return chat.Answer{}, nil // LSP has no way to type an answer
	}
	p := &protocol.ShowMessageRequestParams{Type: protocol.MessageTypeInfo, Message: inert(v.takeNotices() + spellOut(ask))}
	if v.client.neovim { // it ends the message with a colon
		p.Message += "\n\nAnswer"
	}
	for _, option := range ask.Options {
		p.Actions = append(p.Actions, protocol.MessageActionItem{Title: option})
	}
	var chosen protocol.MessageActionItem
	err := v.call(ctx, "window/showMessageRequest", p, &chosen)
	if errors.Is(err, jsonrpc2.ErrMethodNotFound) {
		return v.askByCodeAction(ctx, ask)
	}
	return chat.Answer{Option: chosen.Title}, err
}

func spellOut(ask chat.Ask) string {
	parts := slices.DeleteFunc([]string{ask.Title, ask.Detail, ask.Reason}, func(s string) bool { return s == "" })
	for i := range parts {
		parts[i] = strings.TrimSuffix(parts[i], "\n")
	}
	return strings.Join(parts, "\n\n")
}

// A pendingAsk waits for a code action.
type pendingAsk struct {
	chat.Ask
	id     int
	answer chan string
}

func (s *server) askByCodeAction(ctx context.Context, ask chat.Ask) (chat.Answer, error) {
	p := &pendingAsk{Ask: ask, id: s.nextSerial(), answer: make(chan string, 1)}
	s.mu.Lock()
	s.asks = append(s.asks, p)
	s.mu.Unlock()
	defer func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.asks = slices.DeleteFunc(s.asks, func(q *pendingAsk) bool { return q == p })
	}()

	s.show(protocol.MessageTypeWarning, "Answer with a code action: "+spellOut(ask))
	select {
	case option := <-p.answer:
		return chat.Answer{Option: option}, nil
	case <-ctx.Done():
		return chat.Answer{}, ctx.Err()
	}
}

func (s *server) pendingAsk(id int) (*pendingAsk, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	i := slices.IndexFunc(s.asks, func(p *pendingAsk) bool { return p.id == id })
	if i < 0 {
		return nil, invalid("that ask is no longer open")
	}
	return s.asks[i], nil
}

func (s *server) answerAsk(_ context.Context, a argument, _ *view) (any, error) {
	p, err := s.pendingAsk(a.Ask)
	if err != nil {
		return nil, err
	}
	select {
	case p.answer <- a.Option:
	default: // the first answer stands
	}
	return nil, nil
}

func (s *server) showAsk(ctx context.Context, a argument, _ *view) (any, error) {
	p, err := s.pendingAsk(a.Ask)
	if err != nil {
		return nil, err
	}
	return s.showFile(ctx, "belay-ask-*.diff", spellOut(p.Ask)), nil
}
