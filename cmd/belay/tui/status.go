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
	m.status.sandbox = cmp.Or(m.status.sandbox, set.Sandbox) // The first turn says what auto has chosen.
}

func (s *status) handleEvent(e chat.Event) {
	name, _, _ := strings.Cut(e.Model, " at ")
	s.model, s.mode, s.sandbox = cmp.Or(name, s.model), cmp.Or(e.Mode, s.mode), cmp.Or(e.Sandbox, s.sandbox)
	if e.Usage != nil {
		s.cost, s.context, s.window = e.Usage.CostUSD, e.Context, e.Window
	} else if e.Type == chat.EventReset { // A new session has no usage to follow this.
		s.cost, s.context, s.window = 0, 0, 0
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
			cmd = m.ringBell()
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
	line := "  " + activity + dim.on(s.facts(false))
	if ansi.StringWidth(line) > m.width {
		line = "  " + activity + dim.on(s.facts(true))
	}
	return line
}

// facts lists the settings and the figures. The model comes last, as its name may be too long to fit.
func (s *status) facts(short bool) string {
	mode, sandbox, context := s.mode+" mode", "sandbox: "+s.sandbox, "context"
	if short {
		mode, context = s.mode, "ctx"
		if s.sandbox == "none" {
			sandbox = "no sandbox"
		} else if s.sandbox != "auto" { // That word alone would pass for the mode.
			sandbox = s.sandbox
		}
	}
	parts := []string{mode, sandbox}
	if s.window > 0 {
		parts = append(parts, fmt.Sprintf("%s %d%%", context, 100*s.context/s.window))
	}
	if s.cost > 0 {
		parts = append(parts, fmt.Sprintf("$%.2f", s.cost))
	}
	if n := len(s.activeTasks); n > 0 {
		parts = append(parts, plain.Count(n, "task"))
	}
	if s.model != "" {
		parts = append(parts, s.model)
	}
	return safeLine(strings.Join(parts, " · "))
}
