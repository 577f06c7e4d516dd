package lsp

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	"go.lsp.dev/uri"

	"belay/internal/snapshot"
	"belay/server/agent"
	"belay/server/agent/history"
	"belay/server/command"
)

// These requests give a client all that it has to mark, in every session, and act on the
// hunks that it has shown. On the wire, a hunk's id is its session's, a colon, and its own.

type pendingTurn struct {
	SessionID    string        `json:"sessionId"`
	SessionTitle string        `json:"sessionTitle"`
	Turn         int           `json:"turn"`
	Time         time.Time     `json:"time"`
	Files        []pendingFile `json:"files"`
}

type pendingFile struct {
	URI     uri.URI `json:"uri"`
	FromURI uri.URI `json:"fromUri,omitempty"`
	snapshot.FileReview
}

func (s *server) review(_ context.Context, p struct {
	SessionIDs []string `json:"sessionIds"`
}) (any, error) {
	return later(func() (any, error) {
		for _, id := range p.SessionIDs {
			if id != "" {
				_, _ = s.agent.Session(id) // It may have been deleted since.
			}
		}
		var result struct {
			Turns []pendingTurn `json:"turns"`
			Redo  string        `json:"redo,omitempty"`
		}
		result.Turns = []pendingTurn{}
		s.mu.Lock()
		lastUndone := s.offerSession
		s.mu.Unlock()
		for _, session := range s.agent.OpenSessions() {
			turns, canRedo, err := s.pendingIn(session)
			if err != nil {
				return nil, err
			}
			result.Turns = append(result.Turns, turns...)
			if canRedo && (session.ID() == lastUndone || result.Redo == "" && session == s.agent.Current()) {
				result.Redo = session.ID()
			}
		}
		slices.SortStableFunc(result.Turns, func(a, b pendingTurn) int { return a.Time.Compare(b.Time) })
		return encodeOwnType(result), nil
	}), nil
}

func (s *server) pendingIn(session *agent.Session) (turns []pendingTurn, canRedo bool, err error) {
	reviews, canRedo, err := session.Pending()
	if len(reviews) == 0 {
		return nil, canRedo, err
	}
	title := s.titleOf(session.ID())
	for _, review := range reviews {
		turn := pendingTurn{session.ID(), title, review.Turn, review.Time, nil}
		for _, f := range review.Files {
			for i := range f.Hunks {
				f.Hunks[i].ID = session.ID() + ":" + f.Hunks[i].ID
			}
			file := pendingFile{URI: uri.File(f.Path), FileReview: f}
			if f.From != "" {
				file.FromURI = uri.File(f.From)
			}
			turn.Files = append(turn.Files, file)
		}
		turns = append(turns, turn)
	}
	return turns, canRedo, err
}

type hunksParams struct {
	Hunks []string `json:"hunks"`
}

// scopes returns the scope of the hunks in each session.
func (p hunksParams) scopes() (map[string]history.Scope, error) {
	scopes := map[string]history.Scope{}
	for _, id := range p.Hunks {
		session, hunk, _ := strings.Cut(id, ":")
		if session == "" || strings.Trim(hunk, snapshot.HunkJoiner) == "" {
			return nil, invalidParams("%q is no id from belay/review", id)
		}
		if before := scopes[session].Hunk; before != "" {
			hunk = before + snapshot.HunkJoiner + hunk
		}
		scopes[session] = history.Scope{All: true, Hunk: hunk}
	}
	if len(scopes) == 0 {
		return nil, invalidParams("hunks is missing")
	}
	return scopes, nil
}

func (s *server) keepHunks(ctx context.Context, p hunksParams) (any, error) {
	scopes, err := p.scopes()
	return later(func() (_ any, faults error) {
		for id, scope := range scopes {
			session, err := s.agent.StoredSession(id)
			if err == nil {
				err = session.Keep(ctx, scope)
			}
			faults = errors.Join(faults, err)
		}
		return nil, faults
	}), err
}

// revertHunks takes the latest session first, as its changes may lie on top of another's.
// It stops at the first that fails.
func (s *server) revertHunks(ctx context.Context, p hunksParams) (any, error) {
	scopes, err := p.scopes()
	return later(func() (result any, err error) {
		updated := func(id string) time.Time { stored, _, _ := s.agent.Store.Find(id); return stored.Updated }
		for _, id := range slices.SortedFunc(maps.Keys(scopes), func(a, b string) int { return updated(b).Compare(updated(a)) }) {
			o := command.Run(s.agent, id, "/undo", func(session *agent.Session) (string, error) { return session.Undo(ctx, scopes[id]) })
			result, err = s.finish(o, caller{})
			if err != nil || o.Err != nil {
				break
			}
		}
		return result, err
	}), err
}
