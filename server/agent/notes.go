package agent

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"belay/internal/chat"
	"belay/internal/config"
	"belay/internal/secrets"
	"belay/internal/snapshot"
	"belay/memory"
)

// Notes returns the notes that apply in the project.
func (a *Agent) Notes(ctx context.Context) (memory.Notes, error) {
	vault, err := a.redactor(ctx)
	return a.store.Notes(a.workspace.Root(), vault), err
}

// redactor returns a vault for work outside a turn.
func (a *Agent) redactor(ctx context.Context) (*secrets.Vault, error) {
	set, _, err := a.settings()
	if err != nil {
		return nil, err
	}
	vault, err := a.newVault(set)
	if err != nil || a.dirs.CheckProject(a.workspace.Root()) != nil { // the user's notes need no project
		return vault, err
	}
	survey, err := snapshot.TakeSurvey(ctx, a.workspace)
	a.learn(vault, survey.Dotenv)
	return vault, err
}

const olderNotes = "(There are older notes: see read_memory.)"

// recall returns the notes to begin a session with: the latest that fit.
func (t *turn) recall() (string, error) {
	notes, err := t.env.Memory.Notes.Kept()
	room := min(4<<10, t.capacity()/12)
	var lines []string
	for _, n := range slices.Backward(notes) {
		line := fmt.Sprintf("- (%s) %s", n.Scope, t.vault.Redact(n.Content))
		if room -= len(line); room < 0 {
			lines = append(lines, olderNotes)
			break
		}
		lines = append(lines, line)
	}
	slices.Reverse(lines)
	return strings.Join(lines, "\n"), err
}

// OfferNotes asks the user to keep or discard each note that a turn left pending.
// One that gets no answer stays pending.
func (a *Agent) OfferNotes(ctx context.Context, o Outcome, ui Frontend) error {
	for _, n := range o.Notes {
		answer, _ := (&user{ui: ui, sessionID: o.SessionID}).Ask(ctx, chat.Ask{
			Title: fmt.Sprintf("Keep this %s note", n.Scope), Detail: n.Content, Options: allowOrDeny(),
			Reason: "Later sessions will be given it. Belay asks because the model wrote it after reading what others wrote.",
		})
		if answer.Option == "" {
			continue
		}
		notes, err := a.Notes(ctx)
		if err == nil && answer.Option == chat.Allow {
			_, err = notes.Accept(n.ID)
		} else if err == nil {
			_, err = notes.Delete(n.ID)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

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

func (inv *invocation) memory(ctx context.Context) (string, error) {
	notes, err := inv.Notes(ctx)
	if err != nil {
		return "", err
	}
	var n memory.Note
	switch verb, rest := nextWord(inv.arg); strings.ToLower(verb) {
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
