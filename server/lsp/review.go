package lsp

import (
	"context"
	"errors"
	"slices"

	"go.lsp.dev/uri"

	"belay/internal/model"
	"belay/internal/snapshot"
	"belay/memory"
	"belay/server/agent"
	"belay/server/agent/history"
)

// These requests let a client review changes, and browse sessions, models and notes.

// withOptionalParams is withParams for a request whose params may all be left out.
func withOptionalParams[P any](f func(context.Context, P) (any, error)) handler {
	return func(ctx context.Context, raw []byte) (any, error) {
		if len(raw) == 0 || string(raw) == "[]" { // Lua's empty table
			raw = []byte("{}")
		}
		return withParams(f)(ctx, raw)
	}
}

type scopeParams struct {
	SessionID string `json:"sessionId"`
	Turn      int    `json:"turn"`
	Steer     int    `json:"steer"`
	All       bool   `json:"all"`
	URI       string `json:"uri"`
	Hunk      string `json:"hunk"`
	Force     bool   `json:"force"`
}

func (p scopeParams) scope() (scope history.Scope, err error) {
	scope = history.Scope{Turn: p.Turn, Steer: p.Steer, All: p.All, Hunk: p.Hunk, Force: p.Force}
	if p.URI != "" {
		if scope.Path, err = pathOf(p.URI); err != nil {
			return scope, invalidParams("%v", err)
		}
	}
	return scope, nil
}

func (s *server) changes(_ context.Context, p scopeParams) (any, error) {
	type file struct {
		URI uri.URI `json:"uri"`
		snapshot.FileReview
	}
	type turn struct {
		history.TurnReview
		Files []file `json:"files"`
	}
	scope, err := p.scope()
	return s.withStoredSession(p.SessionID, func(session *agent.Session) (any, error) {
		found, err := session.Review(scope)
		turns := []turn{}
		for _, review := range found {
			t := turn{review, []file{}}
			for _, f := range review.Files {
				t.Files = append(t.Files, file{uri.File(f.Path), f})
			}
			turns = append(turns, t)
		}
		return encodeOwnType(turns), err
	}), err
}

func (s *server) keep(ctx context.Context, p scopeParams) (any, error) {
	scope, err := p.scope()
	return s.withStoredSession(p.SessionID, func(session *agent.Session) (any, error) {
		return nil, session.Keep(ctx, scope)
	}), err
}

// withStoredSession returns the work of finding a session and calling do with it.
func (s *server) withStoredSession(id string, do func(*agent.Session) (any, error)) later {
	return func() (any, error) {
		session, err := s.agent.StoredSession(id)
		if err != nil {
			return nil, err
		}
		return do(session)
	}
}

func (s *server) onScope(name string, do func(*agent.Session, context.Context, history.Scope) (string, error)) func(context.Context, scopeParams) (any, error) {
	return func(ctx context.Context, p scopeParams) (any, error) {
		scope, err := p.scope()
		return s.runAs(name, p.SessionID, caller{}, func(session *agent.Session) (string, error) { return do(session, ctx, scope) }), err
	}
}

type browseParams struct {
	SessionID string `json:"sessionId"`
	Query     string `json:"query"`
}

func (s *server) sessions(_ context.Context, p browseParams) (any, error) {
	return later(func() (any, error) {
		hits, err := s.agent.Sessions(p.Query)
		return encodeOwnType(hits), err
	}), nil
}

func (s *server) session(_ context.Context, p browseParams) (any, error) {
	return s.withStoredSession(p.SessionID, func(session *agent.Session) (any, error) {
		export, err := s.agent.Store.Export(session.ID())
		return encodeOwnType(export), err
	}), nil
}

func (s *server) models(ctx context.Context, _ []byte) (any, error) {
	return later(func() (any, error) {
		choice, err := s.agent.Models(ctx)
		return encodeOwnType(struct {
			agent.ModelChoice
			NoneFound bool `json:"noneFound,omitempty"`
		}{choice, errors.Is(choice.Err, model.ErrNoModel)}), err
	}), nil
}

type notesParams struct {
	ID     string `json:"id"`
	Before string `json:"before"`
	After  string `json:"after"`
}

func (s *server) notes(ctx context.Context, _ struct{}) (any, error) {
	return s.editNotes(ctx, notesParams{})
}

// onNote returns the handler of a request that changes one note.
func (s *server) onNote(change func(memory.Notes, string) (memory.Note, error)) func(context.Context, notesParams) (any, error) {
	return func(ctx context.Context, p notesParams) (any, error) {
		if p.ID == "" {
			return nil, invalidParams("id is missing")
		}
		return later(func() (any, error) {
			notes, err := s.agent.Notes(ctx)
			if err != nil {
				return nil, err
			}
			note, err := change(notes, p.ID)
			return encodeOwnType(note), err
		}), nil
	}
}

// editNotes makes the changes between two versions of the notes' Markdown, and
// returns the notes as they then are.
func (s *server) editNotes(ctx context.Context, p notesParams) (any, error) {
	return later(func() (any, error) {
		notes, err := s.agent.Notes(ctx)
		if err == nil && p.Before != p.After {
			err = notes.Edit(p.Before, p.After)
		}
		if err != nil {
			return nil, err
		}
		all, err := notes.All()
		kept := slices.DeleteFunc(slices.Clone(all), func(n memory.Note) bool { return n.Pending })
		return encodeOwnType(map[string]any{"notes": append([]memory.Note{}, all...), "markdown": memory.Markdown(kept)}), err
	}), nil
}
