package main

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"belay/cmd/belay/demo"
	"belay/cmd/belay/tui"
	"belay/cmd/belay/tui/firstframe"
	"belay/internal/chat"
	"belay/internal/config"
	"belay/server/agent"
)

// A resumption holds the flags that choose a session.
type resumption struct {
	latest bool
	id     string
}

func (r *resumption) addTo(cmd *cobra.Command) {
	cmd.Flags().BoolVarP(&r.latest, "continue", "c", false, "go on with the project's latest session")
	cmd.Flags().StringVar(&r.id, "resume", "", "go on with the session whose id starts with `ID`")
}

func (r *resumption) apply(a *agent.Agent) (err error) {
	switch {
	case r.latest && r.id != "":
		err = config.Errorf("give --continue or --resume, not both")
	case r.latest:
		_, err = a.Continue()
	case r.id != "":
		_, err = a.Use(r.id)
	}
	return err
}

func (p *process) runCommand() *cobra.Command {
	var asJSON bool
	var attached []string
	var until string
	var session resumption
	cmd := &cobra.Command{
		Use: "run PROMPT", Short: "Run one turn; a PROMPT of - is read from standard input", Args: cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			t := newTerminal(asJSON)
			err := p.withAgent(t, func(a *agent.Agent) error {
				if err := session.apply(a); err != nil {
					return err
				}
				prompt := strings.Join(args, " ")
				input, err := gatherInput(cmd.Context(), a, prompt, attached)
				if err != nil {
					return err
				}
				input.Until = strings.TrimSpace(until)
				if input.Until == "" && cmd.Flags().Changed("until") {
					return config.Errorf("--until needs a command")
				}
				stdinIsUsed := prompt == stdinArg || slices.Contains(attached, stdinArg)
				if !stdinIsUsed && !hintAtUnreadInput() {
					defer hintAtUnreadInput() // A slow producer such as make may write only later.
				}
				return resultOf(t.Send(cmd.Context(), a, input))
			})
			if _, reported := errors.AsType[exit](err); err == nil || reported {
				return err
			}
			t.Emit(chat.Event{Type: chat.EventDone, StopReason: chat.StopError, Text: err.Error()})
			return exitOf(err)
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print each event as a line of JSON")
	cmd.Flags().StringArrayVar(&attached, "attach", nil, "show the model a text or image `FILE`; - is standard input")
	cmd.Flags().StringVar(&until, "until", "", "go on until the command `CHECK` passes")
	session.addTo(cmd)
	return p.withSettings(cmd)
}

// gatherInput reads the prompt and the attachments, of which one may be standard input.
func gatherInput(ctx context.Context, a *agent.Agent, prompt string, attached []string) (input agent.Input, err error) {
	at := slices.Index(attached, stdinArg)
	switch {
	case at >= 0 && prompt == stdinArg:
		return input, config.Errorf("standard input cannot be both the prompt and an attachment: give the prompt as an argument")
	case at >= 0 && slices.Contains(attached[at+1:], stdinArg):
		return input, config.Errorf("standard input can be attached only once: give --attach - once")
	}

	// The files come first, so that a mistyped name does not wait for a slow producer.
	input.Text = prompt
	input.Attachments, err = a.Attach(slices.DeleteFunc(slices.Clone(attached), func(name string) bool { return name == stdinArg })...)
	switch {
	case err != nil:
	case prompt == stdinArg:
		input.Text, err = readStdin(ctx, "the prompt")
	case at >= 0:
		var piped agent.Attachment
		piped, err = attachStdin(ctx)
		input.Attachments = slices.Insert(input.Attachments, at, piped)
	}
	return input, err
}

func (p *process) reviewCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use: "review [BRANCH|TASK]", Short: "Have the model review changes, by default the uncommitted ones", Args: cobra.MaximumNArgs(2),
		RunE: func(cmd *cobra.Command, args []string) error {
			t, target := newTerminal(asJSON), strings.Join(args, " ")
			return p.withAgent(t, func(a *agent.Agent) error {
				if _, err := idleSession(a); err != nil {
					return err
				}
				return resultOf(t.Send(cmd.Context(), a, agent.Input{Text: strings.TrimSpace("Review the changes. " + target), Critique: &target}))
			})
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print each event as a line of JSON")
	return p.withSettings(cmd)
}

func (p *process) chatCommand() *cobra.Command {
	var session resumption
	cmd := &cobra.Command{
		Use: "chat", Short: "Hold a conversation in the terminal", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return p.chat(cmd.Context(), session) },
	}
	session.addTo(cmd)
	return p.withSettings(cmd)
}

func (p *process) chat(ctx context.Context, session resumption) error {
	set, _, err := p.options().Sources.Load(p.project)
	if err != nil {
		return err
	}
	var view interface {
		agent.Frontend
		Chat(context.Context, *agent.Agent) error
	} = newTerminal(false)
	if firstframe.HasTerminal() && !set.PlainChat {
		view = tui.New()
	} else {
		firstframe.Erase()
	}
	return p.withAgent(view, func(a *agent.Agent) error {
		if err := cmp.Or(a.Configure(nil), session.apply(a)); err != nil {
			return err
		}
		return view.Chat(ctx, a)
	})
}

func (p *process) demoCommand() *cobra.Command {
	var scripted bool
	cmd := &cobra.Command{
		Use: "demo", Short: "Watch Belay fix a small project in a temporary folder, and undo it", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			outcome, err := demo.Run(cmd.Context(), newTerminal(false), p.options(), scripted)
			return cmp.Or(err, resultOf(outcome))
		},
	}
	cmd.Flags().BoolVar(&scripted, "scripted", false, "play scripted replies even if there is a model")
	return p.withSettings(cmd)
}
