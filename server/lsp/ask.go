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
func (s *server) Ask(ctx context.Context, ask chat.Ask) (chat.Answer, error) {
	if s.client.full {
		return s.askFull(ctx, ask)
	}
	if len(ask.Options) == 0 {
		return chat.Answer{}, nil // LSP has no way to type an answer
	}
	p := &protocol.ShowMessageRequestParams{Type: protocol.MessageTypeInfo, Message: showLinkTargets(s.takeNotices() + askText(ask))}
	if s.client.neovim { // it ends the message with a colon
		p.Message += "\n\nAnswer"
	}
	for _, option := range ask.Options {
		p.Actions = append(p.Actions, protocol.MessageActionItem{Title: option})
	}
	var chosen protocol.MessageActionItem
	err := s.call(ctx, "window/showMessageRequest", p, &chosen)
	if errors.Is(err, jsonrpc2.ErrMethodNotFound) {
		return s.askByCodeAction(ctx, ask)
	}
	return chat.Answer{Option: chosen.Title}, err
}

func askText(ask chat.Ask) string {
	parts := slices.DeleteFunc([]string{ask.Title, ask.Detail, ask.Reason}, func(s string) bool { return s == "" })
	for i := range parts {
		parts[i] = strings.TrimSuffix(parts[i], "\n")
	}
	return strings.Join(parts, "\n\n")
}

// askByCodeAction offers an ask's options until [server.answerAsk] or a cancel withdraws it.
func (s *server) askByCodeAction(ctx context.Context, ask chat.Ask) (chat.Answer, error) {
	s.mu.Lock()
	s.asks = append(s.asks, ask)
	s.mu.Unlock()
	s.show(protocol.MessageTypeWarning, "Answer with a code action: "+askText(ask))
	<-ctx.Done()
	s.mu.Lock()
	defer s.mu.Unlock()
	s.asks = slices.DeleteFunc(s.asks, func(other chat.Ask) bool { return other.ID == ask.ID })
	return chat.Answer{}, ctx.Err()
}

func (s *server) answerAsk(_ context.Context, a argument, _ caller) (any, error) {
	session, err := s.agent.Session(a.SessionID)
	if err == nil {
		err = session.Answer(a.Ask, chat.Answer{Option: a.Option})
	}
	if err != nil {
		return nil, invalidParams("%v", err)
	}
	return nil, nil
}

func (s *server) showAsk(ctx context.Context, a argument, _ caller) (any, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	i := slices.IndexFunc(s.asks, func(ask chat.Ask) bool { return ask.ID == a.Ask })
	if i < 0 {
		return nil, invalidParams("that ask is no longer open")
	}
	return s.showFile(ctx, "belay-ask-*.diff", askText(s.asks[i])), nil
}
