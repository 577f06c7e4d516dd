package lsp

import (
	"cmp"
	"context"

	"belay/internal/chat"
	"belay/internal/plain"
	"belay/server/agent"
	"belay/server/agent/events"
)

// These requests choose a session, its mode and its model, and subscribe to its events.

type sessionParams struct {
	SessionID string `json:"sessionId"`
	From      int    `json:"from"`
	Mode      string `json:"mode"`
	Provider  string `json:"provider"`
	Model     string `json:"model"`
}

// onSession returns the handler of a request about a session, by default the current one.
func (s *server) onSession(do func(context.Context, *agent.Session, sessionParams) (any, error)) handler {
	return withOptionalParams(func(ctx context.Context, p sessionParams) (any, error) {
		session, err := s.agent.Session(p.SessionID)
		if err != nil {
			return nil, err
		}
		return do(ctx, session, p)
	})
}

// titleOf returns a session's title, or its id if it has none.
func (s *server) titleOf(id string) string {
	stored, _, _ := s.agent.Store.Find(id) // One that is not stored yet has no title.
	return cmp.Or(plain.Line(stored.Title), id)
}

func (s *server) subscribe(_ context.Context, session *agent.Session, p sessionParams) (any, error) {
	return later(func() (any, error) {
		return encodeOwnType(map[string]string{"sessionId": session.ID()}), s.follow(session, p.From)
	}), nil
}

// follow sends the client a session's events from a number on.
func (s *server) follow(session *agent.Session, from int) error {
	s.mu.Lock()
	left := s.followed
	s.followed = session
	s.mu.Unlock()
	if left != nil && left != session { // A rewind there must not bring it back on screen.
		_ = left.Subscribe(events.Now, s) // Only reading the past can fail.
	}
	defer s.announceSettings()
	return session.Subscribe(from, s)
}

// announceSettings tells a client that has subscribed what its session's next turn will use.
// The session's own events cannot, as a choice that was made in another session holds here too.
func (s *server) announceSettings() {
	s.announcing.Lock()
	defer s.announcing.Unlock()
	s.mu.Lock()
	session, model := s.followed, s.chosenModel
	s.mu.Unlock()
	if session == nil || session.Busy() {
		return
	}
	set, _, err := s.agent.Settings()
	if err == nil { // The next turn reports a bad setting.
		s.notify("belay/event", encodeOwnType(chat.Event{Type: chat.EventSettings, SessionID: session.ID(), Mode: string(set.Mode), Model: model}))
	}
}

func (s *server) useSession(_ context.Context, p sessionParams) (any, error) {
	return later(func() (any, error) {
		session, err := s.agent.Use(p.SessionID)
		if err != nil {
			return nil, err
		}
		return encodeOwnType(map[string]string{"sessionId": session.ID()}), s.follow(session, 0)
	}), nil
}

// setMode takes effect before the next message is read.
func (s *server) setMode(_ context.Context, session *agent.Session, p sessionParams) (any, error) {
	if p.Mode == "" {
		return nil, invalidParams("mode is missing")
	}
	defer s.announceSettings()
	mode, err := session.SetMode(p.Mode)
	return encodeOwnType(map[string]any{"mode": mode}), err
}

func (s *server) setModel(ctx context.Context, session *agent.Session, p sessionParams) (any, error) {
	if p.Provider == "" && p.Model == "" {
		return nil, invalidParams("give a model, a provider or both")
	}
	return later(func() (any, error) {
		defer s.announceSettings()
		name, err := session.SetModel(ctx, p.Provider, p.Model)
		return encodeOwnType(map[string]string{"model": name}), err
	}), nil
}
