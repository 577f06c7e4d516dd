package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"belay/cmd/belay/terminal"
	"belay/internal/chat"
	"belay/internal/config"
	"belay/internal/plain"
	"belay/server/agent"
	"belay/server/agent/tasks"
	"belay/server/command"
)

func (p *process) taskCommand() *cobra.Command {
	one, andText := cobra.ExactArgs(1), cobra.MinimumNArgs(1)
	diff := p.taskAction("diff ID", "Show what a task has changed", one)
	diff.Flags().Bool("patch", false, patchUsage)
	return group("task", "Run a job in the background, in a copy of the project",
		p.taskStartCommand(), p.taskListCommand(),
		p.taskAction("show ID", "Show how a task stands", one),
		interruptible("wait ID", "Wait for a task to end, and exit as run would", one, p.waitForTask),
		p.taskAttachCommand(),
		p.taskAction("answer ID [ANSWER]", "Answer the ask that a task waits for", andText),
		p.taskAction("stop ID", "Stop a task, and keep its work so far", one),
		p.withTaskSettings(p.taskAction("resume ID [MESSAGE]", "Have a task go on, or steer one that is at work", andText)),
		diff,
		p.taskAction("apply ID", "Merge a task's changes into the project, as a turn that can be undone", one),
		p.withTaskSettings(p.taskAction("update ID", "Bring a task up to date with the project, and hand it any conflict", one)),
		p.taskAction("discard ID", "Delete a task with its work", one),
		p.taskWorkCommand(),
	)
}

func (p *process) taskStartCommand() *cobra.Command {
	var request agent.TaskRequest
	cmd := interruptible("start PROMPT", "Start a task and print its id; a PROMPT of - is read from standard input", cobra.MinimumNArgs(1),
		func(ctx context.Context, cmd *cobra.Command, args []string) (err error) {
			switch flags := cmd.Flags(); {
			case flags.Changed("attempts") && request.Attempts == 0:
				request.Attempts = -1 // That is refused, where zero would mean the default.
			case flags.Changed("until") && strings.TrimSpace(request.Until) == "":
				return config.Errorf("--until needs a command")
			}
			request.Prompt = strings.Join(args, " ")
			if request.Prompt == stdinArg {
				if request.Prompt, err = readStdin(ctx, "the prompt"); err != nil {
					return err
				}
			}
			id, err := p.openProject().StartTask(ctx, request)
			if id != "" {
				fmt.Println(id)
			}
			return err
		})
	cmd.Flags().StringVar(&request.Until, "until", "", "go on until the command `CHECK` passes")
	cmd.Flags().IntVar(&request.Attempts, "attempts", 0, "make `N` attempts at once, under one cost limit (default one for each model)")
	cmd.Flags().StringSliceVar(&request.Models, "model", nil, "`name` of a model or of one of your providers; repeat it for attempts with several")
	return p.withTaskSettings(cmd)
}

// withTaskSettings gives a command the flags of the settings, and refuses those that a task would not heed.
func (p *process) withTaskSettings(cmd *cobra.Command) *cobra.Command {
	run := cmd.RunE
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		switch flags := cmd.Flags(); {
		case flags.Changed("mode") && !strings.EqualFold(fmt.Sprint(p.flags["mode"]), "auto"):
			return config.Errorf("a task always works in auto mode")
		case flags.Changed("add-dir"):
			return config.Errorf("a task works only in its copy of the project, so it takes no --add-dir")
		}
		return run(cmd, args)
	}
	return p.withSettings(cmd)
}

func (p *process) taskListCommand() *cobra.Command {
	var asJSON bool
	cmd := leaf("list", "List the project's tasks", cobra.NoArgs, func([]string) error {
		if asJSON {
			all, err := p.openProject().ListTasks()
			return cmp.Or(err, json.NewEncoder(os.Stdout).Encode(all))
		}
		text, err := command.ListTasks(p.openProject())
		show(text)
		return err
	})
	cmd.Flags().BoolVar(&asJSON, "json", false, "print them as an array of JSON objects")
	return cmd
}

// taskAction returns a command that does what the chat's /task does.
func (p *process) taskAction(use, short string, args cobra.PositionalArgs) *cobra.Command {
	return interruptible(use, short, args, func(ctx context.Context, cmd *cobra.Command, args []string) error {
		t := newTerminal(false)
		return p.withAgent(t, func(a *agent.Agent) error {
			if asPatch, _ := cmd.Flags().GetBool("patch"); asPatch { // Only diff has the flag.
				return printTaskPatch(ctx, a, args[0])
			}
			text, err := command.Task(ctx, a, func() (*agent.Session, error) { return idleSession(a) }, cmd.Name(), args[0], strings.Join(args[1:], " "))
			if err == nil {
				t.Emit(chat.Event{Type: chat.EventText, Command: "/" + cmd.Name(), Text: text})
				t.Emit(chat.Event{Type: chat.EventDone})
			}
			return err
		})
	})
}

func printTaskPatch(ctx context.Context, a *agent.Agent, id string) error {
	g, err := a.Tasks().Find(id)
	if err != nil {
		return err
	}
	patch, err := a.TaskPatch(ctx, g.Best())
	if err != nil {
		return err
	}
	return printPatch(patch)
}

// idleSession returns the project's latest session, so that one undo after another goes back
// through all that was done. If there is none, or it is at work elsewhere, it returns a new one.
func idleSession(a *agent.Agent) (*agent.Session, error) {
	latest, err := a.Store.Latest(a.Workspace.Root())
	if err != nil {
		return a.Use("")
	}
	run, err := a.Store.Claim(latest.ID)
	if err != nil {
		return a.Use("")
	}
	run.Release()
	return a.Use(latest.ID)
}

func (p *process) waitForTask(ctx context.Context, _ *cobra.Command, args []string) error {
	g, err := p.openProject().Tasks().Find(args[0])
	if err == nil {
		err = g.Await(ctx, sayWaiting)
	}
	if err != nil {
		return err
	}
	show(command.ShowTask(g))
	return resultOfTask(g.Best())
}

func sayWaiting(t *tasks.Task) {
	fmt.Fprintf(os.Stderr, "Task %s waits for you (%s). To answer, run `belay task answer %[1]s`.\n", t.ID, plain.Brief(t.Ask.Title+": "+t.Ask.Detail, 100))
}

func resultOfTask(t *tasks.Task) error {
	if t.BadSettings {
		return exitUsage
	}
	return resultOf(agent.Outcome{StopReason: cmp.Or(t.StopReason, chat.StopError), Err: errors.New(t.Text)})
}

func (p *process) taskAttachCommand() *cobra.Command {
	var asJSON bool
	cmd := interruptible("attach ID", "Watch a task and answer its asks; Ctrl-C leaves it at work", cobra.ExactArgs(1),
		func(ctx context.Context, _ *cobra.Command, args []string) error {
			view := newTerminal(asJSON)
			return p.withAgent(view, func(a *agent.Agent) error { return attach(ctx, a, view, args[0]) })
		})
	cmd.Flags().BoolVar(&asJSON, "json", false, "print each event as a line of JSON")
	return cmd
}

// attach shows a task from its start. It shows attempts one after another.
func attach(ctx context.Context, a *agent.Agent, view *terminal.Terminal, id string) error {
	g, err := a.Tasks().Find(id)
	if err != nil {
		return err
	}
	for _, t := range g {
		if len(g) > 1 {
			view.Say("Attempt %s", t.ID)
		}
		asked := map[int]bool{}
		err := t.Follow(ctx, view.Emit, func() error {
			if t.Ask == nil || asked[t.Ask.ID] {
				return nil
			}
			asked[t.Ask.ID] = true
			err := a.AskForTask(ctx, t)
			if errors.Is(err, chat.ErrNoOne) {
				sayWaiting(t)
				return nil
			}
			return err
		})
		if err != nil {
			return err
		}
	}
	return resultOfTask(g.Best())
}
