package command

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"belay/internal/config"
	"belay/memory"
)

// FormatNotes writes notes out, one on each line.
func FormatNotes(notes []memory.Note) string {
	var lines []string
	for _, n := range notes {
		if n.Pending {
			n.Content = "(pending) " + n.Content
		}
		lines = append(lines, fmt.Sprintf("%s  %-7s  %s", n.ID, n.Scope, n.Content))
	}
	return cmp.Or(strings.Join(lines, "\n"), "There are no notes.")
}

func (c *call) memory(ctx context.Context) (string, error) {
	notes, err := c.agent.Notes(ctx)
	if err != nil {
		return "", err
	}
	var n memory.Note
	switch verb, rest := nextWord(c.arg); strings.ToLower(verb) {
	case "", "list":
		all, err := notes.All()
		return FormatNotes(all), err
	case "add":
		n = memory.Note{Scope: memory.ScopeProject, Content: rest, Origin: "user"}
		if scope, text := nextWord(rest); scope == "user:" || scope == "project:" {
			n.Scope, n.Content = strings.TrimSuffix(scope, ":"), text
		}
		n, err = notes.Add(n)
	case "accept":
		n, err = notes.Accept(rest)
	case "delete":
		n, err = notes.Delete(rest)
		return "Deleted " + FormatNotes([]memory.Note{n}), err
	default:
		err = config.Errorf("/memory takes `add TEXT`, `add user: TEXT`, `accept ID` or `delete ID`")
	}
	return FormatNotes([]memory.Note{n}), err
}
