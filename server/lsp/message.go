package lsp

import (
	"context"
	"slices"
	"strings"

	"go.lsp.dev/protocol"

	"belay/internal/filetree"
	"belay/server/agent"
	"belay/server/agent/history"
	"belay/server/command"
)

// A message is what the user sends from the chat.
type message struct {
	Text    string        `json:"text,omitempty"`
	Context []contextItem `json:"context,omitempty"`
	// Mentions asks for the files that Text names with @ to be attached.
	Mentions bool         `json:"mentions,omitempty"`
	Editor   *editorState `json:"editor,omitempty"`
	// Replaces is an earlier message, which is taken back first.
	Replaces *scopeParams `json:"replaces,omitempty"`
}

// A contextItem is one thing that goes with a message.
type contextItem struct {
	place
	Label   string `json:"label,omitempty"`
	Text    string `json:"text,omitempty"`
	GitDiff bool   `json:"gitDiff,omitempty"`
	Hunk    string `json:"hunk,omitempty"`
}

// An editorState is where the user is.
type editorState struct {
	URI       string             `json:"uri"`
	Position  *protocol.Position `json:"position"`
	Selection *wireRange         `json:"selection"`
	OpenURIs  []string           `json:"openUris"`
	Errors    []wireProblem      `json:"errors"`
}

func (s *server) sendMessage(ctx context.Context, a argument, c caller) (any, error) {
	if strings.TrimSpace(a.Text) == "" {
		return nil, invalidParams("text is missing")
	}
	in := agent.Input{Text: a.Text}
	for _, item := range a.Context {
		if err := s.addContext(&in, item); err != nil {
			return nil, err
		}
	}
	if a.Mentions {
		mentioned, faults := command.Mentions(s.workspace, s.workspace.Roots(), a.Text)
		in.Attachments, in.Resources, in.Faults = append(in.Attachments, mentioned...), command.Resources(a.Text), faults
	}
	if a.Editor != nil {
		s.addEditorState(&in, *a.Editor)
	}
	if r := a.Replaces; r != nil {
		in.Replaces = &history.Scope{Turn: r.Turn, Steer: r.Steer}
	}
	return s.send(ctx, a.SessionID, in, c), nil
}

func (s *server) addContext(in *agent.Input, item contextItem) error {
	switch {
	case item.GitDiff:
		in.GitDiff = true
	case item.Hunk != "":
		_, id, _ := strings.Cut(item.Hunk, ":")
		in.Hunks = append(in.Hunks, id)
	case item.Label != "":
		in.Excerpts = append(in.Excerpts, agent.Excerpt{Label: item.Label, Text: item.Text})
	default:
		attachment, err := s.attachment(item.place)
		in.Attachments = append(in.Attachments, attachment)
		return err
	}
	return nil
}

// addEditorState adds where the user is. They did not choose to send that, so it leaves out what
// lies outside the project, and a fault in it costs no message.
func (s *server) addEditorState(in *agent.Input, state editorState) {
	inProject := func(uri string) string {
		if path, err := realPathOf(uri); err == nil && filetree.Within(path, s.workspace.Roots()...) {
			return path
		}
		return ""
	}
	in.Editor = &agent.EditorState{Path: inProject(state.URI), Problems: problemsOf(state.Errors)}
	for _, uri := range state.OpenURIs {
		if path := inProject(uri); path != "" {
			in.Editor.Open = append(in.Editor.Open, path)
		}
	}
	if in.Editor.Path == "" {
		return
	}
	if state.Position != nil {
		in.Editor.Line = int(state.Position.Line) + 1
	}
	if state.Selection == nil {
		return
	}
	selected, err := s.attachment(place{state.URI, state.Selection})
	isSame := func(a agent.Attachment) bool {
		return a.Path == selected.Path && a.Span != nil && *a.Span == *selected.Span
	}
	if err == nil && selected.Span.Start < selected.Span.End && !slices.ContainsFunc(in.Attachments, isSame) {
		in.Attachments, in.Editor.Selected = append(in.Attachments, selected), true
	}
}

// startTurn returns the handler of a request that does what a chat command which runs a turn does.
func (s *server) startTurn(start func(context.Context, *agent.Session, sessionParams) agent.Outcome) handler {
	return s.onSession(func(ctx context.Context, session *agent.Session, p sessionParams) (any, error) {
		return later(func() (any, error) { return s.finish(start(ctx, session, p), caller{}) }), nil
	})
}

func retry(ctx context.Context, session *agent.Session, _ sessionParams) agent.Outcome {
	return session.Retry(ctx)
}

func approvePlan(ctx context.Context, session *agent.Session, p sessionParams) agent.Outcome {
	return session.ApprovePlan(ctx, p.Mode)
}
