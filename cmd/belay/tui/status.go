package tui

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"

	"belay/internal/chat"
	"belay/internal/plain"
	"belay/server/agent/tasks"
)

// A status is what the last row says.
type status struct {
	model, mode, sandbox string
	context, window      int
	cost                 float64
	activeTasks          []string
	// hint, if set, stands for all of that until the next key.
	hint string
}

func (m *model) readSettings() {
	set, _, _ := m.agent.Settings() // A turn reports any fault.
	m.status.model, m.status.mode = set.Model, string(set.Mode)
}

func (s *status) note(e chat.Event) {
	if !e.Past {
		name, _, _ := strings.Cut(e.Model, " at ")
		s.model, s.mode, s.sandbox = cmp.Or(name, s.model), cmp.Or(e.Mode, s.mode), cmp.Or(e.Sandbox, s.sandbox)
	}
	if e.Usage != nil {
		s.cost, s.context, s.window = e.Usage.CostUSD, e.Context, e.Window
	}
}

// showTasks counts the tasks that are at work, and announces those that have ended.
func (m *model) showTasks(all []tasks.Summary) (cmd tea.Cmd) {
	before := m.status.activeTasks
	m.status.activeTasks = nil
	for _, t := range all {
		if t.Status.Active() {
			m.status.activeTasks = append(m.status.activeTasks, t.ID)
		} else if slices.Contains(before, t.ID) {
			m.say(cyan, fmt.Sprintf("Task %s (%s): %s. /task lists it.", t.ID, plain.Brief(t.Prompt, 40), t.Status))
			cmd = m.ring()
		}
	}
	return cmd
}

const spinnerStep = 100 * time.Millisecond

func (m *model) statusLine() string {
	s, activity := m.status, ""
	if s.hint != "" {
		return "  " + yellow.on(s.hint)
	}
	if elapsed := time.Since(m.work.since); len(m.dialogs) > 0 {
		activity = yellow.on("waiting") + dim.on(" · ")
	} else if m.work.jobs > 0 {
		frames := []rune("⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏")
		activity = cyan.on(fmt.Sprintf("%c %v", frames[int(elapsed/spinnerStep)%len(frames)], elapsed.Truncate(time.Second))) + dim.on(" Esc stops · ")
	}
	parts := []string{s.mode + " mode"}
	if s.sandbox != "" {
		parts = append(parts, "sandbox: "+s.sandbox)
	}
	if s.window > 0 {
		parts = append(parts, fmt.Sprintf("context %d%%", 100*s.context/s.window))
	}
	if s.cost > 0 {
		parts = append(parts, fmt.Sprintf("$%.2f", s.cost))
	}
	if n := len(s.activeTasks); n > 0 {
		parts = append(parts, plain.Count(n, "task"))
	}
	line := "  " + activity + dim.on(safeLine(strings.Join(parts, " · ")))
	if room := m.width - ansi.StringWidth(line); s.model != "" && room > 8 { // The longest part gives way first.
		line += dim.on(fit(" · "+safeLine(s.model), room))
	}
	return line
}
