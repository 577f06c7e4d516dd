package tui

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	tea "charm.land/bubbletea/v2"

	"belay/server/command"
)

// completion is a box's menu of chat commands after a slash, and of files after an @.
type completion struct {
	typed       string // the word before the cursor
	suggestions []suggestion
	chosen      int

	files  []string
	listed time.Time
}

type suggestion struct{ word, help string }

const mostSuggestions = 50

// suggest fills the menu for the word before the cursor.
func (b *box) suggest() {
	line := []rune(strings.Split(b.area.Value(), "\n")[b.area.Line()])
	before := string(line[:min(b.area.Column(), len(line))])
	b.typed, b.suggestions, b.chosen = before[strings.LastIndexAny(before, " (")+1:], nil, 0
	switch part := strings.ToLower(b.typed); {
	case b.agent == nil:
	case strings.HasPrefix(part, "/") && b.typed == b.area.Value():
		for _, c := range append(command.List(b.agent.Project), command.Command{Name: "/exit", Help: "Leave"}) {
			if strings.HasPrefix(c.Name, part) {
				b.suggestions = append(b.suggestions, suggestion{c.Name, c.Help})
			}
		}
	case strings.HasPrefix(part, "@"):
		for _, name := range b.files {
			if len(b.suggestions) < mostSuggestions && strings.Contains(strings.ToLower(name), part[1:]) {
				if strings.Contains(name, " ") {
					name = `"` + name + `"`
				}
				b.suggestions = append(b.suggestions, suggestion{word: "@" + name})
			}
		}
	}
}

// complete acts on a key if it is the menu's. Enter sends a word that is whole already.
func (b *box) complete(key string) bool {
	n := len(b.suggestions)
	whole := slices.ContainsFunc(b.suggestions, func(s suggestion) bool { return s.word == b.typed })
	switch {
	case n == 0:
		return false
	case key == "down":
		b.chosen = (b.chosen + 1) % n
	case key == "up":
		b.chosen = (b.chosen + n - 1) % n
	case key == "tab" || key == "enter" && (!whole || b.chosen > 0):
		for range []rune(b.typed) {
			b.area, _ = b.area.Update(tea.KeyPressMsg{Code: tea.KeyBackspace})
		}
		b.area.InsertString(b.suggestions[b.chosen].word + " ")
		b.suggestions = nil
	case key == "esc":
		b.suggestions = nil
	default:
		return false
	}
	return true
}

func (b *box) suggestionRows() []string {
	var labels []string
	for _, s := range b.suggestions {
		labels = append(labels, fmt.Sprintf("%-9s  %s", safeLine(s.word), dim.on(safeLine(s.help))))
	}
	return menu(labels, b.chosen, 7)
}

// listFiles lists the project's files, the shortest names first, when an @ needs them and the last list is old.
func (b *box) listFiles(ctx context.Context) tea.Cmd {
	if !strings.HasPrefix(b.typed, "@") || time.Since(b.listed) < 10*time.Second {
		return nil
	}
	b.listed = time.Now()
	return func() tea.Msg {
		var names []string
		folder, _ := os.Getwd()
		_ = b.agent.Workspace.Walk(ctx, b.agent.Workspace.Root(), func(path string) bool { // A part of the list is still of use.
			if name, err := filepath.Rel(folder, path); err == nil {
				names = append(names, name)
			}
			return true
		})
		slices.SortStableFunc(names, func(a, b string) int { return cmp.Compare(len(a), len(b)) })
		return update(func(*model) tea.Cmd {
			b.files = names
			b.suggest()
			return nil
		})
	}
}
