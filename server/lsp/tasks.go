package lsp

import (
	"context"
	"fmt"
	"strings"

	"go.lsp.dev/protocol"

	"belay/internal/debuglog"
	"belay/internal/plain"
	"belay/server/agent"
	"belay/server/agent/tasks"
	"belay/server/command"
)

func (s *server) initialized([]byte) error {
	s.watching.Do(s.watchTasks)
	return nil
}

// watchTasks keeps the client told of the project's tasks, and shows it their asks.
func (s *server) watchTasks() {
	s.work.Go(func() {
		defer debuglog.Recover(nil)
		active := map[string]bool{}
		s.agent.WatchTasks(s.ctx, func(all []tasks.Summary) {
			s.notify("belay/tasksChanged", encodeOwnType(all))
			for _, t := range all {
				if !s.client.full && active[t.ID] && !t.Status.Active() {
					s.show(protocol.MessageTypeInfo, fmt.Sprintf("Task %s (%s): %s.", t.ID, plain.Brief(t.Prompt, 60), t.Status))
				}
				active[t.ID] = t.Status.Active()
			}
		})
	})
}

func (s *server) tasks(context.Context, []byte) (any, error) {
	return later(func() (any, error) {
		all, err := s.agent.ListTasks()
		return encodeOwnType(all), err
	}), nil
}

// startTask starts one about a place, if that is given. The copy has the buffers as they are.
func (s *server) startTask(ctx context.Context, a argument, c caller) (any, error) {
	request := agent.TaskRequest{Prompt: a.Text, Until: a.Until, Attempts: a.Attempts, Models: a.Models}
	if strings.TrimSpace(a.Text) == "" {
		return nil, invalidParams("text is missing")
	}
	if a.URI != "" {
		at, err := s.attachment(a.place)
		if err != nil {
			return nil, err
		}
		request.Prompt += "\n\nThis is about " + s.workspace.Name(at.Path)
		if at.Span != nil {
			first := 1 + strings.Count(at.Text[:at.Span.Start], "\n")
			request.Prompt += fmt.Sprintf(", lines %d to %d", first, first+strings.Count(strings.TrimSuffix(at.Text[at.Span.Start:at.Span.End], "\n"), "\n"))
			if found, ok := findComment(at.Text, *at.Span); ok && found.instruction == a.Text {
				request.Prompt += ". Remove the `belay:` comment that asks for it"
			}
		}
		request.Prompt += "."
	}
	return later(func() (any, error) {
		id, err := s.agent.StartTask(ctx, request)
		if err == nil && c.showOutcome && !s.client.full {
			s.show(protocol.MessageTypeInfo, "Started task "+id+".")
		}
		return encodeOwnType(map[string]string{"id": id}), err
	}), nil
}

type taskParams struct {
	SessionID string `json:"sessionId"`
	ID        string `json:"id"`
	Action    string `json:"action"`
	Text      string `json:"text"`
}

// onTask does what /task does, or reviews a task. Only an apply and a review are a part of the chat.
func (s *server) onTask(ctx context.Context, p taskParams) (any, error) {
	switch p.Action {
	case "apply":
		return later(func() (any, error) {
			return s.finish(command.OnTask(p.Action, p.ID).Do(ctx, s.agent, p.SessionID), caller{})
		}), nil
	case "review":
		session, err := s.agent.Session(p.SessionID)
		if err != nil {
			return nil, err
		}
		wait := session.Send(ctx, command.ReviewOfTask(p.ID))
		return later(func() (any, error) { return s.finish(wait(), caller{}) }), nil
	}
	return later(func() (any, error) {
		text, err := command.Task(ctx, s.agent, nil, p.Action, p.ID, p.Text)
		return encodeOwnType(agent.NewOutcome("", text, err)), nil
	}), nil
}
