package tui

import (
	"context"
	"slices"
	"time"

	tea "charm.land/bubbletea/v2"

	"belay/internal/policy"
	"belay/server/command"
)

func (m *model) showHelp() {
	commands := [][]string{{"Command", "Does"}}
	for _, c := range command.List(m.agent.Project) {
		commands = append(commands, []string{cyan.on(safeLine(c.Name)) + " " + dim.on(safeLine(c.Argument)), safeLine(c.Help)})
	}
	keys := [][]string{ // those of [model.pressInBox]
		{"Key", "Does"},
		{"Enter", "Send the message, or steer the turn with it"},
		{"Alt-Enter", "Start a new line"},
		{"Esc", "Stop the turn"},
		{"Shift-Tab", "Change the mode"},
		{"Ctrl-Y", "Review the changes"},
		{"Ctrl-O", "Open a call"},
		{"Up, Ctrl-R", "Recall or search your messages"},
		{"Ctrl-X", "Edit an earlier message"},
		{"Ctrl-G", "Write in $EDITOR"},
		{"@", "Attach a file"},
		{"!", "Run a command yourself"},
		{"Ctrl-D", "Leave"},
	}
	for _, row := range keys[1:] {
		row[0] = cyan.on(row[0])
	}
	m.add(slices.Concat([]string{""}, tableRows(commands, m.width), []string{""}, tableRows(keys, m.width))...)
}

// press gives a key to whatever has the keyboard.
func (m *model) press(key tea.KeyPressMsg) tea.Cmd {
	name, hint := key.String(), m.status.hint
	m.status.hint = ""
	if name != m.lastAnswer.key {
		m.lastAnswer.key = ""
	}
	switch {
	case name == "ctrl+z":
		return tea.Suspend
	case name == m.lastAnswer.key && time.Since(m.lastAnswer.time) < settleTime: // The key was pressed twice, or held.
		m.lastAnswer.time = time.Now()
		return nil
	case len(m.dialogs) > 0 && !m.isEntering():
		return m.pressAtDialog(key)
	case m.panel != nil && (name == "esc" || name == "ctrl+c"):
		if e, ok := m.panel.(*entry); ok {
			m.box.remember(e.box.text())
			m.panel = e.back
		} else {
			m.panel = nil
		}
		return nil
	case m.panel != nil:
		return m.panel.press(m, key)
	case name == "ctrl+c" && hint == leaveHint:
		return m.leave()
	}
	return m.pressInBox(key)
}

// paste gives pasted text to whatever takes text.
func (m *model) paste(text string) {
	if e, ok := m.panel.(*entry); ok {
		e.box.paste(text)
		return
	}
	if _, reviewing := m.panel.(*review); reviewing || len(m.dialogs) > 0 {
		m.beginMessage()
	}
	if p, ok := m.panel.(*picker); ok {
		p.filter, p.at = append(p.filter, []rune(text)...), 0
	} else {
		m.box.paste(text)
	}
}

const leaveHint = "Press Ctrl-C again to leave."

func (m *model) pressInBox(key tea.KeyPressMsg) tea.Cmd {
	if m.box.complete(key.String()) {
		return nil
	}
	switch name := key.String(); {
	case name == "enter":
		return m.submit()
	case (name == "esc" || name == "ctrl+c") && m.work.jobs > 0:
		m.stopWork()
	case name == "esc":
		m.box.replaces, m.box.excerpts = nil, nil
	case name == "ctrl+c" && m.box.isEmpty():
		m.status.hint = leaveHint
	case name == "ctrl+c":
		m.box.take() // It stays in the history.
	case name == "ctrl+d" && m.box.isEmpty():
		return m.leave()
	case name == "shift+tab":
		return m.nextMode()
	case name == "ctrl+y":
		return m.openReview()
	case name == "ctrl+o":
		m.pickCall()
	case name == "ctrl+r":
		m.pickFromHistory()
	case name == "ctrl+x":
		m.pickMessage()
	case name == "ctrl+g":
		return m.openEditor()
	default:
		m.box.press(key)
		return m.box.listFiles(m.work.life)
	}
	return nil
}

// nextMode goes round the modes that keep the sandbox and the asks.
func (m *model) nextMode() tea.Cmd {
	modes := []policy.Mode{policy.Default, policy.AcceptEdits, policy.Auto, policy.Plan}
	next := string(modes[(slices.Index(modes, policy.Mode(m.status.mode))+1)%len(modes)])
	m.status.mode = next
	return m.startJob(func(context.Context, func()) update {
		s, err := m.agent.Session("")
		if err == nil {
			_, err = s.SetMode(next)
		}
		return func(m *model) tea.Cmd {
			if err != nil {
				m.readSettings()
				m.sayError(err)
			}
			return nil
		}
	})
}
