package command

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"belay/internal/chat"
	"belay/internal/config"
	"belay/internal/plain"
	"belay/server/agent"
	"belay/server/agent/tasks"
)

func (c *call) task(ctx context.Context) (string, error) {
	action, rest := nextWord(c.arg)
	id, text := nextWord(rest)
	action = strings.ToLower(action)
	switch action {
	case "", "list":
		return ListTasks(c.agent.Project)
	case "start":
		request, err := parseTask(rest)
		if err == nil {
			id, err = c.agent.StartTask(ctx, request)
		}
		return "Started task " + id + ".", err
	}
	return c.onTask(ctx, action, id, text)
}

func (c *call) onTask(ctx context.Context, action, id, text string) (string, error) {
	if action == "diff" {
		c.reply.Command = "/diff" // Front ends colour that.
	}
	return Task(ctx, c.agent, func() (*agent.Session, error) { return c.agent.Session(c.sessionID) }, action, id, text)
}

// parseTask reads `[--until "CHECK"] [--attempts N] [--model NAME] PROMPT`.
func parseTask(text string) (r agent.TaskRequest, err error) {
	for strings.HasPrefix(text, "--") {
		flag, afterFlag := nextWord(text)
		value, rest, quoted := cutQuoted(afterFlag)
		if !quoted {
			value, rest = nextWord(afterFlag)
		}
		switch flag {
		case "--until":
			r.Until = value
		case "--model":
			r.Models = append(r.Models, strings.Split(value, ",")...)
		case "--attempts":
			if r.Attempts, err = strconv.Atoi(value); err != nil || r.Attempts == 0 {
				return r, config.Errorf("--attempts takes a number from 1 on")
			}
		default:
			return r, config.Errorf("a task takes --until, --attempts and --model, but not %s", flag)
		}
		text = rest
	}
	r.Prompt = text
	return r, nil
}

// Task does one thing to a task, and words the result. session gives the one to apply it in.
func Task(ctx context.Context, a *agent.Agent, session func() (*agent.Session, error), action, id, text string) (string, error) {
	actions := []string{"show", "diff", "apply", "stop", "discard", "resume", "update", "answer"}
	switch {
	case !slices.Contains(actions, action):
		return "", config.Errorf("after task comes list, start or one of %s", strings.Join(actions, ", "))
	case id == "":
		return "", config.Errorf("task %s needs the id of a task", action)
	}
	g, err := a.Tasks().Find(id)
	if err != nil {
		return "", err
	}
	name := g.Summary().ID
	switch action {
	case "show":
		return ShowTask(g), nil
	case "diff":
		diff, err := a.TaskDiff(ctx, g.Best())
		return cmp.Or(diff, "There are no changes."), err
	case "apply":
		s, err := session()
		if err != nil {
			return "", err
		}
		return s.ApplyTask(ctx, g)
	case "stop":
		return "Task " + name + " is not at work any more.", g.Stop(ctx)
	case "discard":
		return "Discarded task " + name + ".", a.DiscardTask(ctx, g)
	case "resume":
		return "Task " + name + " goes on.", a.ResumeTask(ctx, g, text)
	case "update":
		return "Task " + name + " goes on, in the project as it is now.", a.UpdateTask(ctx, g.Best())
	}
	return answerTask(ctx, a, g, text)
}

// answerTask answers the first attempt that waits: with a text, or else in a dialog.
func answerTask(ctx context.Context, a *agent.Agent, g tasks.Group, text string) (string, error) {
	t := g[max(slices.IndexFunc(g, func(t *tasks.Task) bool { return t.Ask != nil }), 0)]
	switch {
	case t.Ask == nil:
		return "", fmt.Errorf("task %s waits for no answer", t.ID)
	case text == "":
		return "", a.AskForTask(ctx, t)
	}
	answer := chat.Answer{Note: text}
	word, note := nextWord(text)
	switch i := slices.IndexFunc(t.Ask.Options, func(option string) bool { return strings.EqualFold(option, text) }); {
	case i >= 0:
		answer = chat.Answer{Option: t.Ask.Options[i]}
	case t.Ask.Question:
	case strings.EqualFold(word, chat.Deny):
		answer = chat.Answer{Option: chat.Deny, Note: note}
	default:
		return "", config.Errorf("the answers are: %s", strings.Join(t.Ask.Options, "; "))
	}
	return "Task " + t.ID + " has your answer.", t.Answer(answer)
}

// ListTasks gives a line for each task, and for each of its attempts.
func ListTasks(p *agent.Project) (string, error) {
	all, err := p.ListTasks()
	var lines []string
	for _, t := range all {
		lines = append(lines, fmt.Sprintf("%-10s  %-7s  %s%s", t.ID, t.Status, plain.Brief(t.Prompt, 60), statusDetail(t)))
		for _, attempt := range t.Attempts {
			lines = append(lines, attemptLine(attempt))
		}
	}
	return cmp.Or(strings.Join(lines, "\n"), "There are no tasks."), err
}

func attemptLine(t tasks.Summary) string {
	return fmt.Sprintf("%-10s  %-7s    %s%s", t.ID, t.Status, plain.Line(t.Model), statusDetail(t))
}

func statusDetail(t tasks.Summary) string {
	switch {
	case t.Ask != nil:
		return " (" + t.Ask.Title + "?)"
	case !t.Applied.IsZero():
		return " (applied)"
	case len(t.Changed) > 0:
		return fmt.Sprintf(" (%s, %s)", plain.Count(len(t.Changed), "file"), plain.Count(t.Lines, "line"))
	}
	return ""
}

// ShowTask says all that is known of a task.
func ShowTask(g tasks.Group) string {
	t := g.Summary()
	lines := []string{fmt.Sprintf("Task %s: %s%s", t.ID, t.Status, statusDetail(t))}
	for _, field := range [][2]string{
		{"Prompt", t.Prompt}, {"Until", t.Until}, {"Model", t.Model}, {"Cost", fmt.Sprintf("$%.2f", t.Usage.CostUSD)},
		{"Copy", t.Folder}, {"Aside", t.Aside}, {"Changed", strings.Join(t.Changed, ", ")},
	} {
		if field[1] != "" {
			lines = append(lines, fmt.Sprintf("%-8s %s", field[0]+":", strings.ReplaceAll(field[1], "\n", "\n         ")))
		}
	}
	for _, attempt := range t.Attempts {
		lines = append(lines, attemptLine(attempt))
	}
	if t.Attempts != nil && !t.Status.Active() {
		lines = append(lines, "The best is "+g.Best().ID+".")
	}
	switch {
	case t.Ask != nil:
		lines = append(lines, "", t.Ask.Detail, t.Ask.Reason, fmt.Sprintf("To answer, run `task answer %s`, alone or with one of: %s", t.ID, strings.Join(t.Ask.Options, "; ")))
	case t.Status.Active():
	case t.Check != nil:
		lines = append(lines, t.Check.String(), "", t.Text)
	default:
		lines = append(lines, "", t.Text)
	}
	return strings.TrimSpace(strings.Join(lines, "\n"))
}
