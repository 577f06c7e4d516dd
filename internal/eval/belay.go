package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"strings"

	"belay/internal/chat"
)

// A belay is the program under test, set up in a project.
type belay struct {
	binary, project string
	env             []string
	// until has a task with tests go on until they pass.
	until bool
}

func (b belay) command(ctx context.Context, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, b.binary, args...)
	cmd.Dir, cmd.Env = b.project, b.env
	return cmd
}

// output returns what a command printed, even if it failed.
func (b belay) output(ctx context.Context, args ...string) ([]byte, error) {
	out, err := b.command(ctx, args...).Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		err = fmt.Errorf("belay %s: %w: %s", args[0], err, bytes.TrimSpace(exit.Stderr))
	}
	return out, err
}

// attempt gives a task to the agent. The last of the events is the turn's end.
func (b belay) attempt(ctx context.Context, t task) ([]chat.Event, error) {
	if t.note != "" {
		if _, err := b.output(ctx, "memory", "add", "--", t.note); err != nil {
			return nil, err
		}
	}
	if t.selection.file != "" {
		return b.editSelection(ctx, t)
	}
	if b.until && t.hasOwnTests() {
		return b.run(ctx, t.prompt, "--until", t.check)
	}
	return b.run(ctx, t.prompt)
}

// run returns the events of one turn, however that ends.
func (b belay) run(ctx context.Context, prompt string, flags ...string) (events []chat.Event, _ error) {
	out, exit := b.output(ctx, slices.Concat([]string{"run", "--json"}, flags, []string{"--", prompt})...)
	for line := range strings.Lines(string(out)) {
		var e chat.Event
		if err := json.Unmarshal([]byte(line), &e); err != nil {
			return nil, fmt.Errorf("belay printed %q: %w", line, err)
		}
		events = append(events, e)
		if e.Type == chat.EventDone {
			return events, ctx.Err()
		}
	}
	return nil, errors.Join(errors.New("the turn had no end"), exit)
}
