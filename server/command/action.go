package command

import (
	"context"

	"belay/internal/chat"
	"belay/server/agent"
)

// An Action is one of Belay's own commands that the user has chosen with a button or a picker.
// Unlike typed text, it is not parsed, and no prompt of the user's can stand in for it.
type Action struct {
	name, arg string
	run       func(*call, context.Context) (string, error)
}

// Resume is the action that goes on with a stored session.
func Resume(id string) Action { return Action{"/resume", id, (*call).resume} }

// UseModel is the action that switches to a model, or to a provider of the user's.
func UseModel(name string) Action { return Action{"/model", name, (*call).model} }

// OnTask is the action that does one thing to a task: see [Task].
func OnTask(verb, id string) Action {
	return Action{"/task", verb + " " + id, func(c *call, ctx context.Context) (string, error) { return c.onTask(ctx, verb, id, "") }}
}

// String returns what the user could have typed instead.
func (x Action) String() string { return x.name + " " + x.arg }

// Do runs the action for a session, by default the current one, and reports it as a chat command.
func (x Action) Do(ctx context.Context, a *agent.Agent, sessionID string) agent.Outcome {
	c := &call{agent: a, sessionID: sessionID, arg: x.arg, reply: chat.Event{Command: x.name}}
	return c.report(x.run(c, ctx))
}

// ReviewOfTask returns the message that has a task's changes reviewed, for [agent.Session.Send].
func ReviewOfTask(id string) agent.Input {
	in := agent.Input{Text: "/review task " + id}
	_ = askForReview(&in, "task "+id) // It never fails.
	return in
}
