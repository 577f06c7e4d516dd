package tui

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	tea "charm.land/bubbletea/v2"

	llm "belay/internal/model"
	"belay/internal/plain"
	"belay/server/agent"
	"belay/server/agent/history"
	"belay/server/agent/tasks"
	"belay/server/command"
)

// actionChoice returns the choice that does what a chat command would.
func (m *model) actionChoice(label string, action command.Action) choice {
	return choice{label, func() tea.Cmd {
		m.showTyped(action.String())
		return m.await(agent.Input{}, func(ctx context.Context) func() agent.Outcome {
			return func() agent.Outcome { return action.Do(ctx, m.agent, "") }
		})
	}}
}

// screenChoice returns a choice that only changes the screen.
func screenChoice(label string, change func()) choice {
	return choice{label, func() tea.Cmd {
		change()
		return nil
	}}
}

// findAndOpenPicker opens a picker once its choices have been found.
func (m *model) findAndOpenPicker(title, ifNone string, find func(context.Context) ([]choice, error)) tea.Cmd {
	return m.startJob(func(ctx context.Context, begun func()) update {
		begun()
		choices, err := find(ctx)
		if err != nil {
			return failure(err)
		}
		return func(m *model) tea.Cmd {
			m.openPicker(title, ifNone, choices)
			return nil
		}
	})
}

func brief(text string) string { return safeLine(plain.Brief(text, 300)) }

func (m *model) pickCall() {
	var choices []choice
	for _, c := range slices.Backward(m.calls) {
		choices = append(choices, screenChoice(c.title(), func() { m.panel = &pager{title: c.title(), lines: c.whole()} }))
	}
	m.openPicker("Open a call:", "There has been no call.", choices)
}

func (m *model) pickFromHistory() {
	var choices []choice
	for _, text := range m.box.earlier() {
		choices = append(choices, screenChoice(brief(text), func() { m.box.replace(text) }))
	}
	m.openPicker("Search your messages:", "There is no earlier message.", choices)
}

func (m *model) pickMessage() {
	var choices []choice
	stored, _ := m.agent.Store.Export(m.sessionID) // A new session is not stored yet.
	for _, e := range slices.Backward(stored.Transcript) {
		if e.Typed != "" && !e.Rewound {
			choices = append(choices, screenChoice(dim.on(history.TurnName(e.Turn, e.Steer))+" "+brief(e.Typed), func() {
				m.box.replace(e.Typed)
				m.box.replaces = &history.Scope{Turn: e.Turn, Steer: e.Steer}
			}))
		}
	}
	m.openPicker("Edit and send again:", "This session has no message.", choices)
}

func (m *model) pickSession() tea.Cmd {
	return m.findAndOpenPicker("Resume a session:", "There is no session.", func(context.Context) (choices []choice, _ error) {
		hits, err := m.agent.Sessions("")
		for _, s := range hits {
			facts := fmt.Sprintf("%s  %s  ", s.ID[:8], s.Updated.Local().Format(time.DateTime[:16]))
			choices = append(choices, m.actionChoice(dim.on(facts)+brief(s.Title), command.Resume(s.ID[:8])))
		}
		return choices, err
	})
}

func (m *model) pickModel() tea.Cmd {
	return m.findAndOpenPicker("Choose a model:", "The server lists no model. Name one with /model NAME.", func(ctx context.Context) (choices []choice, _ error) {
		found, err := m.agent.Models(ctx)
		for _, name := range found.Models {
			choices = append(choices, m.actionChoice(safeLine(name), command.UseModel(name)))
		}
		for _, name := range found.Providers {
			choices = append(choices, m.actionChoice(safeLine(name)+dim.on(" (a provider of yours)"), command.UseModel(name)))
		}
		if choices == nil {
			err = cmp.Or(err, found.Err)
		}
		return choices, err
	})
}

func (m *model) pickTask() tea.Cmd {
	return m.findAndOpenPicker("Tasks:", "There is no task. /task start TEXT starts one.", func(context.Context) (choices []choice, _ error) {
		all, err := m.agent.ListTasks()
		for _, t := range slices.Backward(all) {
			label := fmt.Sprintf("%s  %-7s  %s", dim.on(t.ID), t.Status, brief(t.Prompt))
			choices = append(choices, screenChoice(label, func() { m.pickTaskAction(t) }))
		}
		return choices, err
	})
}

func (m *model) pickTaskAction(t tasks.Summary) {
	actions := []string{"show", "diff", "apply", "resume", "update"}
	if t.Status.Active() {
		actions = []string{"show", "diff", "stop"}
	}
	if t.Ask != nil {
		actions = append([]string{"answer"}, actions...)
	}
	var choices []choice
	for _, action := range actions {
		choices = append(choices, m.actionChoice(action, command.OnTask(action, t.ID)))
	}
	choices = append(choices, choice{"review", func() tea.Cmd { return m.reviewTask(t.ID) }},
		screenChoice("discard", func() { m.box.replace("/task discard " + t.ID) })) // It cannot be undone, so it takes one more key.
	m.openPicker("Task "+t.ID+":", "", choices)
}

func (m *model) reviewTask(id string) tea.Cmd {
	session, _ := m.agent.Session("") // Only the search for an id can fail.
	in := command.ReviewOfTask(id)
	return m.await(in, func(ctx context.Context) func() agent.Outcome { return session.Send(ctx, in) })
}

// findModel learns which model a turn would use, and helps with the first choice of one.
func (m *model) findModel() tea.Msg {
	found, _ := m.agent.Models(m.work.life) // A turn reports any other fault.
	return update(func(m *model) tea.Cmd {
		if !errors.Is(found.Err, llm.ErrNoModel) {
			m.status.model = cmp.Or(m.status.model, found.Name)
			return nil
		}
		m.openPicker("Belay has no model yet.", "", []choice{
			{"Give it the key of a provider, such as Anthropic or OpenAI", m.signIn},
			{"Look again for Ollama, llama.cpp or LM Studio on this machine", func() tea.Cmd { return m.findModel }},
			screenChoice("Show the other ways", func() { m.say("", found.Fault) }),
		})
		return nil
	})
}
