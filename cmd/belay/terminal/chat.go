package terminal

import (
	"bufio"
	"context"
	"errors"
	"io"
	"os"
	"strings"

	"belay/server/agent"
	"belay/server/command"
)

// Send runs a message or a chat command that comes from the command line or from a pipe.
func (t *Terminal) Send(ctx context.Context, a *agent.Agent, in agent.Input) agent.Outcome {
	ctx, cancel := Interruptible(ctx)
	defer cancel()
	return t.offerNotes(ctx, a, command.SendFromScript(ctx, a, in)())
}

// sendTyped runs a message or a chat command from the keyboard. Only such a message attaches what
// it names with @, as piped text may be anyone's.
func (t *Terminal) sendTyped(ctx context.Context, a *agent.Agent, message string) {
	ctx, cancel := Interruptible(ctx)
	defer cancel()
	folder, _ := os.Getwd() // If this fails, so does each read.
	found, faults := command.Mentions(a.Workspace, []string{folder}, message)
	for _, file := range found {
		t.line(dim, "Attached "+a.Workspace.Name(file.Path)+".")
	}
	for _, fault := range faults {
		t.line(yellow, "belay: "+fault.Error())
	}
	in := agent.Input{Text: message, Attachments: found, Resources: command.Resources(message)}
	t.offerNotes(ctx, a, command.Send(ctx, a, "", in)())
}

// offerNotes asks about the notes that a turn has proposed, and returns its outcome.
func (t *Terminal) offerNotes(ctx context.Context, a *agent.Agent, outcome agent.Outcome) agent.Outcome {
	if len(outcome.Notes) > 0 {
		if err := a.Current().OfferNotes(ctx, outcome.Notes); err != nil {
			t.line(red, "belay: "+err.Error())
		}
	}
	return outcome
}

// Chat holds a conversation until /exit, the end of input, or the end of ctx.
func (t *Terminal) Chat(ctx context.Context, a *agent.Agent) error {
	piped := bufio.NewReader(t.in)
	next := func() (string, error) { return piped.ReadString('\n') }
	if t.keyboard != nil {
		next = func() (string, error) {
			words := []string{"/exit"}
			for _, c := range command.List(a.Project) { // A turn may have found more prompts.
				words = append(words, c.Name)
			}
			t.line(normal, "")
			return t.keyboard.message(ctx, words)
		}
		t.line(dim, "/help lists the commands. Ctrl-C stops a turn, and /exit leaves.")
	} else {
		defer context.AfterFunc(ctx, func() { t.in.Close() })()
	}

	for ctx.Err() == nil {
		line, err := next()
		switch line = strings.TrimSpace(line); {
		case strings.EqualFold(line, "/exit"), strings.EqualFold(line, "/quit"):
			return nil
		case line != "" && t.keyboard != nil:
			t.sendTyped(ctx, a, line)
		case line != "":
			t.Send(ctx, a, agent.Input{Text: line})
		case errors.Is(err, io.EOF):
			return nil
		case err != nil && ctx.Err() == nil:
			return err
		}
	}
	return ctx.Err()
}
