package lsp

import (
	"context"
	"strings"

	"go.lsp.dev/protocol"

	"belay/internal/workspace"
	"belay/server/agent"
	"belay/server/agent/events"
	"belay/server/agent/history"
	"belay/server/command"
	"belay/tools"
)

// An argument is the one object that a command takes. Each reads its own fields.
type argument struct {
	SessionID string `json:"sessionId,omitempty"`

	message

	place
	Instruction string   `json:"instruction,omitempty"`
	Diagnostics []string `json:"diagnostics,omitempty"`

	Until    string   `json:"until,omitempty"`
	Attempts int      `json:"attempts,omitzero"`
	Models   []string `json:"models,omitempty"`

	Ask    int    `json:"ask,omitzero"`
	Option string `json:"option,omitempty"`
}

// A place is a file, or a range in one.
type place struct {
	URI   string     `json:"uri,omitempty"`
	Range *wireRange `json:"range,omitempty"`
}

type editorCommand func(context.Context, argument, caller) (any, error)

func (s *server) commands() map[string]editorCommand {
	undo := func(ctx context.Context, a argument, c caller) (any, error) {
		return s.runAs("/undo", a.SessionID, c, func(session *agent.Session) (string, error) { return session.Undo(ctx, history.Scope{}) }), nil
	}
	redo := func(ctx context.Context, a argument, c caller) (any, error) {
		return s.runAs("/redo", a.SessionID, c, func(session *agent.Session) (string, error) { return session.Redo(ctx) }), nil
	}
	return map[string]editorCommand{
		"belay.chat":          s.sendMessage,
		"belay.editSelection": s.editSelection,
		"belay.startTask":     s.startTask,
		"belay.undo":          undo,
		"belay.redo":          redo,
		"belay.cancel":        s.cancelTurn,
		"belay.answer":        s.answerAsk,
		"belay.showAsk":       s.showAsk,
		"belay.showReply":     s.showReply,
	}
}

func (s *server) executeCommand(ctx context.Context, p protocol.ExecuteCommandParams) (_ any, err error) {
	run := s.commands()[p.Command]
	var a argument
	switch {
	case run == nil:
		return nil, invalidParams("there is no command %q", p.Command)
	case len(p.Arguments) > 1:
		return nil, invalidParams("%s takes one object", p.Command)
	case len(p.Arguments) == 1 && string(p.Arguments[0]) != "[]": // That is Lua's empty table.
		a, err = decode[argument](p.Arguments[0])
		if err != nil {
			return nil, err
		}
	}
	// Editors drop a command's result, so the user is shown it as a message.
	return run(ctx, a, caller{token: p.WorkDoneToken, showOutcome: true})
}

func (s *server) chat(ctx context.Context, raw []byte) (any, error) {
	// One struct cannot embed both, as the library's part would decode all of it.
	a, err := decode[argument](raw)
	if err != nil {
		return nil, err
	}
	p, err := decode[protocol.WorkDoneProgressParams](raw)
	if err != nil {
		return nil, err
	}
	return s.sendMessage(ctx, a, caller{token: p.WorkDoneToken})
}

func (s *server) chatCommands(context.Context, []byte) (any, error) {
	return encodeOwnType(command.List(s.agent.Project)), nil
}

func (s *server) editSelection(ctx context.Context, a argument, c caller) (any, error) {
	if strings.TrimSpace(a.Instruction) == "" || a.Range == nil {
		return nil, invalidParams("belay.editSelection needs a uri, a range and an instruction")
	}
	at, err := s.attachment(a.place)
	if err != nil {
		return nil, err
	}
	if _, err := s.workspace.Resolve(at.Path); err != nil {
		return nil, invalidParams("%v", err)
	}
	selection := &tools.Selection{Path: at.Path, Text: at.Text, Span: *at.Span, Diagnostics: a.Diagnostics}
	if found, ok := findComment(at.Text, *at.Span); ok && found.instruction == a.Instruction {
		selection.Comment = at.Text[found.Start:found.End]
	}
	return s.send(ctx, a.SessionID, agent.Input{Text: a.Instruction, Selection: selection}, c), nil
}

// attachment reads a place as it stands now.
func (s *server) attachment(p place) (agent.Attachment, error) {
	path, err := pathOf(p.URI)
	if err != nil {
		return agent.Attachment{}, invalidParams("%v", err)
	}
	a, err := command.Attach(s.workspace, path)
	if err != nil {
		return a, invalidParams("%v", err)
	}
	if p.Range != nil {
		span, err := p.Range.in(s.documents.mapper, a.Text)
		if err != nil {
			return a, invalidParams("%v", err)
		}
		a.Span = &workspace.Span{Start: outsideCRLF(a.Text, span.Start), End: outsideCRLF(a.Text, span.End)}
	}
	return a, nil
}

// outsideCRLF moves back an offset that is within a line ending, as the end of
// Neovim's `v$` is.
func outsideCRLF(text string, offset int) int {
	if offset > 0 && strings.HasPrefix(text[offset-1:], "\r\n") {
		return offset - 1
	}
	return offset
}

// send hands the agent an input now, and returns the wait for its outcome.
func (s *server) send(ctx context.Context, sessionID string, in agent.Input, c caller) later {
	ctx, cancel := context.WithCancel(ctx)
	endProgress := func() {}
	if !s.client.full {
		session, err := s.agent.Session(sessionID) // Send reports a fault.
		if err == nil && !session.Busy() {
			p := &progress{server: s, ctx: ctx, cancel: cancel, token: c.token}
			_ = session.Subscribe(events.Now, p) // Only reading the past can fail.
			endProgress = func() { session.Unsubscribe(p) }
		}
	}
	wait := command.Send(ctx, s.agent, sessionID, in)
	return func() (any, error) {
		defer cancel()
		outcome := wait()
		endProgress()
		return s.finish(outcome, c)
	}
}

// runAs does work on a stored session, and reports it as a chat command would.
func (s *server) runAs(name, sessionID string, c caller, do func(*agent.Session) (string, error)) later {
	return func() (any, error) { return s.finish(command.Run(s.agent, sessionID, name, do), c) }
}

// cancelTurn stops a session's turn. With no session named, that is the current one's or,
// if the user has moved on since, whichever still run.
func (s *server) cancelTurn(ctx context.Context, a argument, _ caller) (any, error) {
	session, err := s.agent.Session(a.SessionID)
	if err != nil {
		return nil, err
	}
	sessions := []*agent.Session{session}
	if a.SessionID == "" && !session.Busy() {
		sessions = s.agent.OpenSessions()
	}
	var ends []<-chan struct{}
	for _, session := range sessions {
		ends = append(ends, session.Cancel())
	}
	return later(func() (any, error) {
		for _, ended := range ends {
			select {
			case <-ended:
			case <-ctx.Done():
			}
		}
		return nil, nil
	}), nil
}
