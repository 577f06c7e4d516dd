package tui

import (
	"fmt"
	"slices"
	"strings"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"
)

// A pager shows any number of lines in a few rows. It wraps them, so that nothing is hidden.
type pager struct {
	title                   string
	heading, lines, footing []string

	wrapped        []string
	wrappedAt      int // the width
	top, rowsShown int
}

// scroll acts on a key, and reports whether it was one that scrolls.
func (p *pager) scroll(key string) bool {
	far := len(p.wrapped) + len(p.heading) + len(p.footing)
	by, ok := map[string]int{"down": 1, "up": -1, "pgdown": p.rowsShown, "space": p.rowsShown, "pgup": -p.rowsShown, "end": far, "home": -far}[key]
	p.top += by
	return ok
}

func (p *pager) rows(width, height int) (rows []string) {
	if p.wrappedAt != width {
		p.wrapped, p.wrappedAt = nil, width
		for _, line := range p.lines {
			p.wrapped = append(p.wrapped, hardWrap(line, width-2)...)
		}
	}
	all := slices.Concat(p.heading, p.wrapped, p.footing)
	p.rowsShown = len(all)
	if len(all) > height {
		p.rowsShown = max(height-1, 1)
	}
	p.top = max(min(p.top, len(all)-p.rowsShown), 0)
	for i, row := range all[p.top:min(p.top+p.rowsShown, len(all))] {
		margin := dim.on("│ ")
		if p.top+i >= len(all)-len(p.footing) { // Belay's own words must not pass for a part of a command.
			margin = "  "
		}
		rows = append(rows, margin+row)
	}
	if p.rowsShown < len(all) {
		rows = append(rows, yellow.on(fmt.Sprintf("  Rows %d-%d of %d. ↑ ↓ Space scroll.", p.top+1, p.top+p.rowsShown, len(all))))
	}
	return rows
}

// hardWrap breaks a line of one style wherever the row ends, so that its spaces stay as they are.
func hardWrap(line string, width int) []string {
	rows := strings.Split(ansi.Hardwrap(line, width, true), "\n")
	if opening, _, styled := strings.Cut(line, "m"); styled && strings.HasPrefix(line, "\x1b[") {
		for i, row := range rows {
			rows[i] = opening + "m" + row + reset
		}
	}
	return rows
}

func (p *pager) press(m *model, key tea.KeyPressMsg) tea.Cmd {
	if name := key.String(); !p.scroll(name) && (name == "q" || name == "enter" || name == "ctrl+o") {
		m.panel = nil
	}
	return nil
}

func (p *pager) view(width, height int) []string {
	return slices.Concat([]string{p.title}, p.rows(width, height-2), keyHelp(width, "Esc", "close"))
}

// A picker offers a list, which typing narrows.
type picker struct {
	title   string
	choices []choice
	filter  []rune
	at      int
}

// A choice has a label that is fit to draw.
type choice struct {
	label string
	pick  func() tea.Cmd
}

func (m *model) openPicker(title, ifNone string, choices []choice) {
	if len(choices) == 0 {
		m.status.hint = ifNone
	} else if !m.isEntering() {
		m.panel = &picker{title: title, choices: choices}
	}
}

func (p *picker) matches() []choice {
	words := strings.Fields(strings.ToLower(string(p.filter)))
	return slices.DeleteFunc(slices.Clone(p.choices), func(c choice) bool {
		label := strings.ToLower(ansi.Strip(c.label))
		return slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(label, word) })
	})
}

func (p *picker) press(m *model, key tea.KeyPressMsg) tea.Cmd {
	matches := p.matches()
	switch key.String() {
	case "enter":
		if len(matches) > 0 {
			m.panel = nil
			return matches[p.at].pick()
		}
	case "down", "ctrl+n", "ctrl+r", "tab":
		p.at = max(min(p.at+1, len(matches)-1), 0)
	case "up", "ctrl+p", "shift+tab":
		p.at = max(p.at-1, 0)
	case "backspace":
		p.filter, p.at = p.filter[:max(len(p.filter)-1, 0)], 0
	default:
		p.filter, p.at = append(p.filter, []rune(key.Text)...), 0
	}
	return nil
}

func (p *picker) view(width, height int) []string {
	var labels []string
	for _, c := range p.matches() {
		labels = append(labels, c.label)
	}
	rows := menu(labels, p.at, min(height-2, 10))
	if rows == nil {
		rows = []string{dim.on("  Nothing matches.")}
	}
	return slices.Concat([]string{bold.on(p.title) + " " + safeLine(string(p.filter))}, rows, keyHelp(width, "Enter", "choose", "Esc", "close", "Letters", "narrow the list"))
}

// menu returns the rows of a list around the item that is chosen. If not all fit, the last row says so.
func menu(labels []string, at, height int) (rows []string) {
	counted := len(labels) > height && height > 1
	if counted {
		height--
	}
	top := max(at-height+1, 0)
	for i, label := range labels[top:max(min(top+height, len(labels)), top)] {
		if top+i == at {
			rows = append(rows, cyan.on("▸ "+label))
		} else {
			rows = append(rows, "  "+label)
		}
	}
	if counted {
		rows = append(rows, dim.on(fmt.Sprintf("  %d of %d", at+1, len(labels))))
	}
	return rows
}

// An entry asks for a text, apart from the message that the user may be writing.
type entry struct {
	title  string
	box    *box
	done   func(string) tea.Cmd
	back   panel
	dialog *dialog // the one that it answers, if any
}

func (m *model) openEntry(title string, d *dialog, done func(string) tea.Cmd) {
	e := &entry{title: title, box: newBox(nil), done: done, back: m.panel, dialog: d}
	e.box.resize(m.width, m.height)
	m.panel = e
}

// isEntering reports whether the user is writing in an entry, which no other panel may then replace.
func (m *model) isEntering() bool {
	_, ok := m.panel.(*entry)
	return ok
}

func (e *entry) press(m *model, key tea.KeyPressMsg) tea.Cmd {
	if key.String() != "enter" {
		e.box.press(key)
	} else if !e.box.isEmpty() {
		m.panel = e.back
		return e.done(e.box.text())
	}
	return nil
}

func (e *entry) view(width, _ int) []string {
	return slices.Concat(firstRows(wrapAfter("", bold.rows(e.title), width), 4, ""), e.box.view())
}
