package lsp

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"go.lsp.dev/protocol"

	"belay/internal/plain"
	"belay/internal/workspace"
	"belay/server/agent"
)

const (
	quickFix = protocol.CodeActionKindQuickFix
	rewrite  = protocol.CodeActionKindRefactorRewrite
)

// codeActions lists what Belay offers at a range. It calls no model.
func (s *server) codeActions(_ context.Context, p protocol.CodeActionParams) (any, error) {
	onSelection, err := s.selectionActions(p)
	if err != nil {
		return nil, err
	}
	waiting, afterwards := s.sessionActions()
	all := append([]protocol.CodeAction{}, slices.Concat(waiting, onSelection, afterwards)...)
	return slices.DeleteFunc(all, func(a protocol.CodeAction) bool {
		return len(p.Context.Only) > 0 && !slices.ContainsFunc(p.Context.Only, func(kind protocol.CodeActionKind) bool {
			return kind == "" || strings.HasPrefix(string(*a.Kind)+".", string(kind)+".")
		})
	}), nil
}

func action(kind protocol.CodeActionKind, title, command string, a argument) protocol.CodeAction {
	title = "Belay: " + plain.Line(title)
	return protocol.CodeAction{
		Title: title, Kind: &kind,
		Command: protocol.Command{Title: title, Command: command, Arguments: []protocol.LSPAny{protocol.LSPAny(encodeOwnType(a))}},
	}
}

// sessionActions returns the answers that are awaited, and what else a client
// with no commands of its own can do about the session.
func (s *server) sessionActions() (waiting, others []protocol.CodeAction) {
	busy := slices.ContainsFunc(s.agent.OpenSessions(), (*agent.Session).Busy)
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, p := range s.asks {
		subject := p.Title
		if !p.Diff && p.Detail != "" {
			subject += ": " + p.Detail
		}
		if s.client.showDocument {
			waiting = append(waiting, action(quickFix, "show the whole ask", "belay.showAsk", argument{Ask: p.ID}))
		}
		for _, option := range p.Options {
			waiting = append(waiting, action(quickFix, fmt.Sprintf("%s (%s)", option, subject), "belay.answer", argument{Ask: p.ID, Option: option}))
		}
	}
	switch {
	case busy:
		others = append(others, action(rewrite, "cancel", "belay.cancel", argument{}))
	case s.offer != "":
		others = append(others, action(rewrite, strings.TrimPrefix(s.offer, "belay.")+" the last changes", s.offer, argument{SessionID: s.offerSession}))
	}
	if s.client.showDocument && tooLongForStatusLine(s.reply) {
		others = append(others, action(rewrite, "show the last reply", "belay.showReply", argument{}))
	}
	return waiting, others
}

func (s *server) selectionActions(p protocol.CodeActionParams) (actions []protocol.CodeAction, err error) {
	path, _ := pathOf(string(p.TextDocument.URI))
	buffer, open := s.documents.Buffer(path)
	if !open {
		return nil, nil
	}
	text, m := buffer.Text, s.documents.mapper
	span, err := m.span(text, p.Range)
	if err != nil {
		return nil, invalidParams("%v", err)
	}
	if s.client.helix && utf8.RuneCountInString(strings.TrimSpace(text[span.Start:span.End])) <= 1 {
		span.End = span.Start // its cursor is a selection of one character
	}
	at := func(span workspace.Span) place {
		r := m.cursor(text).rangeOf(span.Start, span.End)
		return place{URI: string(p.TextDocument.URI), Range: &wireRange{&r.Start, &r.End}}
	}
	edit := func(title, instruction string, span workspace.Span) {
		actions = append(actions, action(rewrite, title, "belay.editSelection", argument{place: at(span), Instruction: instruction}))
	}
	chat := func(title, text string) {
		actions = append(actions, action(rewrite, title, "belay.chat", argument{message: message{Text: text, Context: []contextItem{{place: at(span)}}}}))
	}

	c, commented := findComment(text, span)
	if commented {
		edit(c.instruction, c.instruction, c.target(text, span))
	}
	if found := p.Context.Diagnostics; len(found) > 0 {
		fix, around := argument{Instruction: "Fix the problems that the editor reports in this code."}, span
		for _, d := range found {
			if s, err := m.span(text, d.Range); err == nil {
				around = workspace.Span{Start: min(around.Start, s.Start), End: max(around.End, s.End)}
			}
			fix.Diagnostics = append(fix.Diagnostics, fmt.Sprintf("line %d: %s", d.Range.Start.Line+1, messageOf(d)))
		}
		fix.place = at(wholeLines(text, around))
		actions = append(actions, action(quickFix, "fix the diagnostics here", "belay.editSelection", fix))
	}
	if span.Start < span.End {
		if s.client.full { // it has a prompt
			actions = append(actions, action(rewrite, "edit the selection…", "belay.promptEdit", argument{place: at(span)}))
		} else if !commented {
			edit("edit the selection for clarity", "Make this code clearer, and keep its behaviour.", span)
		}
		chat("explain the selection", "Explain this code.")
		edit("document the selection", "Add or improve the documentation comments of this code, and change nothing else.", wholeLines(text, span))
		chat("write tests for the selection", "Write tests for this code, in the way that the project's other tests are written, and run them.")
	}
	if commented {
		actions = append(actions, action(rewrite, "as a task: "+c.instruction, "belay.startTask", argument{message: message{Text: c.instruction}, place: at(c.target(text, span))}))
	} else if span.Start < span.End && s.client.tasks {
		actions = append(actions, action(rewrite, "start a task on the selection…", "belay.promptTask", argument{place: at(span)}))
	}
	return actions, nil
}

func messageOf(d protocol.Diagnostic) string {
	if markup, ok := d.Message.(*protocol.MarkupContent); ok {
		return markup.Value
	}
	return fmt.Sprint(d.Message)
}
