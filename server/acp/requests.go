package acp

import (
	"context"
	"errors"
	"fmt"
	"time"

	sdk "github.com/coder/acp-go-sdk"

	"belay/internal/config"
	"belay/internal/plain"
	"belay/memory"
)

func (s *server) NewSession(ctx context.Context, p sdk.NewSessionRequest) (_ sdk.NewSessionResponse, err error) {
	defer finishRequest(&err)
	opened, err := s.open(ctx, sdk.ResumeSessionRequest{Cwd: p.Cwd, AdditionalDirectories: p.AdditionalDirectories, McpServers: p.McpServers})
	if err != nil {
		return sdk.NewSessionResponse{}, err
	}
	// Only a new session needs a model. A stored one can be read and undone without.
	if err := opened.missingModel(); err != nil {
		s.mu.Lock()
		s.refusedProject = opened.workspace.Root()
		s.mu.Unlock()
		return sdk.NewSessionResponse{}, errors.Join(err, s.replace(opened.id, nil))
	}
	return sdk.NewSessionResponse{SessionId: opened.id, Modes: opened.modes(), ConfigOptions: opened.optionsForResponse()}, nil
}

func (s *server) LoadSession(ctx context.Context, p sdk.LoadSessionRequest) (_ sdk.LoadSessionResponse, err error) {
	defer finishRequest(&err)
	opened, err := s.reopen(ctx, sdk.ResumeSessionRequest{
		SessionId: p.SessionId, Cwd: p.Cwd, AdditionalDirectories: p.AdditionalDirectories, McpServers: p.McpServers,
	})
	if err != nil {
		return sdk.LoadSessionResponse{}, err
	}
	defer opened.showTitle()
	err = opened.agent.Current().ShowPast(opened.view)
	return sdk.LoadSessionResponse{Modes: opened.modes(), ConfigOptions: opened.optionsForResponse()}, err
}

func (s *server) ResumeSession(ctx context.Context, p sdk.ResumeSessionRequest) (_ sdk.ResumeSessionResponse, err error) {
	defer finishRequest(&err)
	opened, err := s.reopen(ctx, p)
	if err != nil {
		return sdk.ResumeSessionResponse{}, err
	}
	return sdk.ResumeSessionResponse{Modes: opened.modes(), ConfigOptions: opened.optionsForResponse()}, nil
}

func (s *server) CloseSession(_ context.Context, p sdk.CloseSessionRequest) (_ sdk.CloseSessionResponse, err error) {
	defer finishRequest(&err)
	if _, err := s.session(p.SessionId); err != nil {
		return sdk.CloseSessionResponse{}, err
	}
	return sdk.CloseSessionResponse{}, s.replace(p.SessionId, nil)
}

func (s *server) ListSessions(_ context.Context, p sdk.ListSessionsRequest) (_ sdk.ListSessionsResponse, err error) {
	defer finishRequest(&err)
	var f folders
	var project string
	if p.Cwd != nil {
		if f, err = resolveFolders(*p.Cwd); err != nil {
			return sdk.ListSessionsResponse{}, err
		}
		project = f.real[0]
	}
	stored, err := s.store.Sessions(project)
	var list []sdk.SessionInfo
	for _, one := range stored {
		if !one.Archived {
			list = append(list, sdk.SessionInfo{
				SessionId: sdk.SessionId(one.ID), Cwd: f.clientPath(one.Project),
				Title: new(plain.Line(one.Title)), UpdatedAt: new(one.Updated.Format(time.RFC3339)),
			})
		}
	}
	return sdk.ListSessionsResponse{Sessions: list}, err
}

func (s *server) Prompt(ctx context.Context, p sdk.PromptRequest) (r sdk.PromptResponse, err error) {
	defer finishRequest(&err)
	open, err := s.session(p.SessionId)
	if err == nil {
		r.StopReason, err = open.prompt(ctx, p.Prompt)
	}
	return r, err
}

func (s *server) SetSessionMode(_ context.Context, p sdk.SetSessionModeRequest) (_ sdk.SetSessionModeResponse, err error) {
	defer finishRequest(&err)
	open, err := s.session(p.SessionId)
	if err == nil {
		err = open.setMode(string(p.ModeId))
	}
	return sdk.SetSessionModeResponse{}, err
}

func (s *server) reopen(request context.Context, p sdk.ResumeSessionRequest) (*session, error) {
	if p.SessionId == "" {
		return nil, config.Errorf("sessionId is empty")
	}
	return s.open(request, p)
}

// open makes a session ready for prompts: a stored one, or with no id a new one.
func (s *server) open(request context.Context, p sdk.ResumeSessionRequest) (*session, error) {
	s.mu.Lock()
	client := s.client
	s.mu.Unlock()
	if client == nil {
		return nil, config.Errorf("send initialize first")
	}
	opened, err := newSession(s, *client, p)
	if err != nil {
		return nil, err
	}
	opened.searchForModel(request)
	opened.work.Go(func() { opened.announce(request.Done()) })
	return opened, s.replace(opened.id, opened)
}

// replace closes the open session with an id, if there is one, and puts next in its place, unless that is nil.
func (s *server) replace(id sdk.SessionId, next *session) error {
	s.mu.Lock()
	previous := s.sessions[id]
	s.sessions[id] = next
	if next == nil {
		delete(s.sessions, id)
	}
	s.mu.Unlock()
	if previous == nil {
		return nil
	}
	return previous.close()
}

func (s *server) session(id sdk.SessionId) (*session, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if open := s.sessions[id]; open != nil {
		return open, nil
	}
	return nil, fmt.Errorf("%w open session %q: load it, or begin a new one", memory.ErrNotFound, id)
}
