package acp

import (
	"context"
	"errors"
	"maps"
	"slices"

	sdk "github.com/coder/acp-go-sdk"

	"belay/internal/config"
	"belay/memory"
	"belay/server/agent"
)

// DeleteSession stops a session and deletes it. As the protocol asks, one that does not
// exist counts as deleted.
func (s *server) DeleteSession(_ context.Context, p sdk.DeleteSessionRequest) (_ sdk.DeleteSessionResponse, err error) {
	defer finishRequest(&err)
	if p.SessionId == "" {
		return sdk.DeleteSessionResponse{}, config.Errorf("sessionId is empty")
	}
	if err := s.replace(p.SessionId, nil); err != nil {
		return sdk.DeleteSessionResponse{}, err
	}
	if err := s.deleteStored(string(p.SessionId)); err != nil {
		return sdk.DeleteSessionResponse{}, err
	}

	s.mu.Lock()
	others := slices.Collect(maps.Values(s.sessions))
	s.mu.Unlock()
	for _, open := range others {
		err = errors.Join(err, open.leaveDeleted(string(p.SessionId)))
	}
	return sdk.DeleteSessionResponse{}, err
}

func (s *server) deleteStored(id string) error {
	found, _, err := s.store.Find(id)
	if errors.Is(err, memory.ErrNotFound) || err == nil && found.ID != id { // the store takes the start of an id for the whole
		return nil
	}
	if err != nil {
		return err
	}
	notices, err := agent.DeleteSession(s.opts.Sources, id)
	for _, notice := range notices {
		if s.opts.Warn != nil {
			s.opts.Warn(notice)
		}
	}
	return err
}

// leaveDeleted begins a new session if the thread had gone on in the one with this id,
// as it does after /new, /resume or /fork.
func (s *session) leaveDeleted(id string) error {
	if s.agent.Current().ID() != id {
		return nil
	}
	s.notice("The session that this thread had gone on in was deleted, so it begins a new one.")
	_, err := s.agent.Use("")
	return err
}
