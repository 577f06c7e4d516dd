package main

import (
	"encoding/json"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"belay/internal/plain"
	"belay/memory"
	"belay/server/agent"
)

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

func printJSON(v any) error {
	enc := json.NewEncoder(os.Stdout)
	enc.SetIndent("", "  ")
	enc.SetEscapeHTML(false)
	return enc.Encode(v)
}

func (p *process) sessionsCommand() *cobra.Command {
	var asJSON bool
	list := &cobra.Command{Use: "list", Short: "List the project's sessions, the latest first", Args: cobra.NoArgs, RunE: func(*cobra.Command, []string) error {
		all, err := p.store().Sessions(p.project)
		if err != nil {
			return err
		}
		if asJSON {
			return printJSON(append([]memory.Session{}, all...))
		}
		fmt.Println(plain.Prose(agent.FormatSessions(all)))
		return nil
	}}
	list.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return group("sessions", "Look after the project's sessions", list)
}
