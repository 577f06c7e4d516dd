package main

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"belay/internal/chat"
	"belay/internal/plain"
	"belay/memory"
	"belay/server/agent"
	"belay/server/agent/events"
	"belay/server/command"
)

func (p *process) sessionsCommand() *cobra.Command {
	archive := func(archived bool) func([]string) error {
		return func(args []string) error { return p.setArchived(args[0], archived) }
	}
	return group("sessions", "List, search and manage the project's sessions",
		p.listSessions("list", "List the sessions, the latest first", cobra.NoArgs),
		p.listSessions("search WORDS", "List the sessions in which all the words were said", cobra.MinimumNArgs(1)),
		leaf("show [ID]", "Print a session's conversation", cobra.MaximumNArgs(1), func(args []string) error {
			e, err := p.export(args)
			if err == nil {
				show(transcript(e))
			}
			return err
		}),
		leaf("export [ID]", "Print all of a session as JSON", cobra.MaximumNArgs(1), func(args []string) error {
			return printJSON(p.export(args))
		}),
		&cobra.Command{
			Use: "rename ID TITLE", Short: "Give a session a title", Args: cobra.MinimumNArgs(2),
			RunE: func(cmd *cobra.Command, args []string) error {
				return p.onSession(cmd.Context(), args[0], "/title", func(ctx context.Context, s *agent.Session) (string, error) {
					return command.Rename(ctx, s, strings.Join(args[1:], " "))
				})
			},
		},
		leaf("fork ID", "Copy a session's conversation, and print the copy's id", cobra.ExactArgs(1), func(args []string) error {
			fork, err := p.store().Fork(args[0])
			if err == nil {
				show(fork.ID)
			}
			return err
		}),
		leaf("archive ID", "Leave a session out of lists and of --continue", cobra.ExactArgs(1), archive(true)),
		leaf("unarchive ID", "Bring an archived session back", cobra.ExactArgs(1), archive(false)),
		leaf("delete ID", "Delete a session with its checkpoints and audit log", cobra.ExactArgs(1), p.deleteSession),
		p.moveSessions(),
	)
}

func (p *process) listSessions(use, short string, args cobra.PositionalArgs) *cobra.Command {
	var asJSON, all bool
	cmd := leaf(use, short, args, func(words []string) error {
		return p.withAgent(newTerminal(false), func(a *agent.Agent) error {
			hits, err := a.Sessions(strings.Join(words, " "))
			if err == nil && len(hits) == 0 && len(words) == 0 {
				defer p.hintAtMove()
			}
			hits = slices.DeleteFunc(hits, func(h memory.Hit) bool { return h.Archived && !all && len(words) == 0 })
			if asJSON || err != nil {
				return printJSON(hits, err)
			}
			show(command.FormatSessions(hits))
			return nil
		})
	})
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	cmd.Flags().BoolVar(&all, "all", false, "list archived sessions too, as a search always does")
	return cmd
}

// session finds the session that a command names, or else the project's latest.
func (p *process) session(args []string) (memory.Session, memory.State, error) {
	if len(args) > 0 {
		return p.store().Find(args[0])
	}
	latest, err := p.store().Latest(p.project)
	if err != nil {
		return latest, memory.State{}, err
	}
	return p.store().Find(latest.ID)
}

func (p *process) export(args []string) (memory.Export, error) {
	s, _, err := p.session(args)
	if err != nil {
		return memory.Export{}, err
	}
	return p.store().Export(s.ID)
}

func (p *process) setArchived(prefix string, archived bool) error {
	s, _, err := p.store().Find(prefix)
	if err != nil {
		return err
	}
	r, err := p.store().Claim(s.ID)
	if err != nil {
		return err
	}
	defer r.Release()
	r.Archived = archived
	return r.Commit()
}

func (p *process) deleteSession(args []string) error {
	s, _, err := p.session(args)
	if err != nil {
		return err
	}
	notices, err := agent.DeleteSession(p.options().Sources, s.ID)
	for _, notice := range notices {
		show(notice)
	}
	return err
}

func transcript(stored memory.Export) string {
	lines := []string{command.FormatSessions([]memory.Hit{{Session: stored.Session}})}
	for _, e := range events.Replay(stored, filepath.Abs) {
		switch typed := e.Type == chat.EventMessage || e.Type == chat.EventSteered; {
		case typed && e.Rewound:
			lines = append(lines, fmt.Sprintf("\n[turn %d, rewound] > %s", e.Turn, e.Text))
		case typed:
			lines = append(lines, fmt.Sprintf("\n[turn %d] > %s", e.Turn, e.Text))
		case e.Type == chat.EventText:
			lines = append(lines, e.Text)
		case e.Type == chat.EventToolCall:
			lines = append(lines, "● "+e.Tool+" "+plain.Brief(e.Args, 200))
		}
	}
	return strings.Join(lines, "\n")
}
