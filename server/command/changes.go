package command

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"belay/internal/config"
	"belay/internal/plain"
	"belay/internal/workspace"
	"belay/server/agent"
	"belay/server/agent/history"
)

// parseScope reads `[all] [turn N[.M]] [hunk ID] [--others] [force] [PATH]`.
func parseScope(text string) (scope history.Scope, err error) {
	for text != "" {
		word, rest := nextWord(text)
		switch strings.ToLower(strings.TrimPrefix(word, "--")) {
		case "all":
			scope.All = true
		case "others":
			scope.Others = true
			if !strings.HasPrefix(word, "--") { // Without the dashes it is a path, as it always was.
				scope.Others, scope.Path, rest = false, text, ""
			}
		case "force":
			scope.Force = true
		case "hunk":
			scope.Hunk, rest = nextWord(rest)
			if scope.Hunk == "" {
				return scope, config.Errorf("hunk takes an id: see /changes")
			}
		case "turn":
			word, rest = nextWord(rest)
			turn, steer, _ := strings.Cut(word, ".")
			scope.Turn, err = strconv.Atoi(turn)
			if err == nil && steer != "" {
				scope.Steer, err = strconv.Atoi(steer)
			}
			if err != nil || scope.Turn < 1 {
				return scope, config.Errorf("turn takes a number: see /turns")
			}
		default:
			scope.Path, rest = text, ""
		}
		text = rest
	}
	return scope, nil
}

func (c *call) onScope(ctx context.Context, do func(*agent.Session, context.Context, history.Scope) (string, error)) (string, error) {
	scope, err := parseScope(c.arg)
	if err != nil {
		return "", err
	}
	return c.withStoredSession(func(s *agent.Session) (string, error) { return do(s, ctx, scope) })
}

func (c *call) diff(ctx context.Context) (string, error) {
	return c.onScope(ctx, (*agent.Session).Diff)
}

func (c *call) undo(ctx context.Context) (string, error) {
	return c.onScope(ctx, (*agent.Session).Undo)
}

func (c *call) redo(ctx context.Context) (string, error) {
	return c.withStoredSession(func(s *agent.Session) (string, error) { return s.Redo(ctx) })
}

func (c *call) rewind(ctx context.Context) (string, error) {
	scope, _ := parseScope("turn " + c.arg) // Rewind refuses a scope without a turn.
	if c.sessionID == "" && !c.fromScript {
		// Redo does not bring a conversation back, so only the one on screen may be rewound.
		if s, err := c.agent.StoredSession(""); err == nil && s != c.agent.Current() {
			return "", errors.New("there is nothing to rewind, as this chat has no turn yet: /resume continues the latest session")
		}
	}
	return c.withStoredSession(func(s *agent.Session) (string, error) { return s.Rewind(ctx, scope) })
}

func (c *call) changes(ctx context.Context) (string, error) {
	return c.withStoredSession(func(s *agent.Session) (string, error) { return Changes(ctx, c.agent.Workspace, s) })
}

// Changes lists all of a session's changes by turn, file and hunk.
func Changes(ctx context.Context, ws *workspace.Workspace, s *agent.Session) (string, error) {
	if err := s.CatchUp(ctx); err != nil {
		return "", err
	}
	turns, err := s.Review(history.Scope{All: true})
	var lines []string
	for _, turn := range turns {
		lines = append(lines, fmt.Sprint("turn ", turn.Turn))
		for _, f := range turn.Files {
			lines = append(lines, fmt.Sprintf("  %s %s", f.Status, ws.Name(f.Path)))
			for _, h := range f.Hunks {
				if f.Status == "modified" {
					lines = append(lines, fmt.Sprintf("    hunk %s at line %d: %s", h.ID, h.Line+1, plain.Count(h.Lines, "line")))
				}
			}
		}
	}
	return cmp.Or(strings.Join(lines, "\n"), "There are no changes."), err
}
