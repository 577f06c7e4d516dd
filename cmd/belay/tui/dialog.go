package tui

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"

	tea "charm.land/bubbletea/v2"

	"belay/cmd/belay/terminal"
	"belay/internal/chat"
	"belay/internal/plain"
)

// A dialog shows an ask.
type dialog struct {
	ask      chat.Ask
	answered chan chat.Answer
	detail   pager

	shown time.Time
	// hasKeys is set once the user is known to be looking at it.
	hasKeys bool
	delayedKey
}

func (m *model) openDialog(d *dialog) tea.Cmd {
	d.detail.lines = style("").rows(plain.Exact(d.ask.Detail))
	if d.ask.Diff {
		d.detail.lines = diffRows(plain.Exact(strings.ReplaceAll(d.ask.Detail, "\r\n", "\n")))
	}
	d.shown, m.dialogs = time.Now(), append(m.dialogs, d)
	return m.ringBell()
}

func (m *model) closeDialog(d *dialog) tea.Cmd {
	d.waiting = nil
	if e, ok := m.panel.(*entry); ok && e.dialog == d {
		m.box.paste(e.box.text())
		m.panel = e.back
	}
	m.dialogs = slices.DeleteFunc(m.dialogs, func(other *dialog) bool { return other == d })
	if len(m.dialogs) > 0 {
		m.dialogs[0].shown = time.Now()
	}
	return nil
}

// isDrafting reports whether keys go on to a message that the user was writing when an ask came.
func (m *model) isDrafting() bool { return !m.dialogs[0].hasKeys && m.panel == nil && !m.box.isEmpty() }

func (m *model) pressAtDialog(key tea.KeyPressMsg) tea.Cmd {
	d, name := m.dialogs[0], key.String()
	settled := time.Since(d.shown) >= settleTime && time.Since(m.lastKey) >= settleTime
	switch {
	case name == "ctrl+c":
		m.stopWork()
		return m.answer(d, chat.Answer{})
	case d.waiting != nil:
		if word := d.follow(key); word != nil {
			m.beginMessage(word...)
		}
		return nil
	case d.hasKeys:
	case name == "tab" && (m.panel != nil || len(m.box.suggestions) == 0):
		d.hasKeys = true
		return nil
	case settled && !m.isDrafting():
		d.hasKeys = true
	case m.panel == nil:
		return m.pressInBox(key)
	default:
		return nil
	}

	for i, option := range d.ask.Options {
		if strings.ToLower(name) == d.key(i) {
			wait := wordTime
			if option == chat.AllowSession || option == chat.AllowAlways {
				wait = lastingWordTime
			}
			return d.delay(key, wait, func(m *model) tea.Cmd {
				m.lastAnswer.key, m.lastAnswer.time = name, time.Now()
				return m.answer(d, chat.Answer{Option: option})
			})
		}
	}
	switch {
	case name == "esc":
		return m.answer(d, chat.Answer{})
	case name == "t":
		return d.delay(key, wordTime, func(m *model) tea.Cmd {
			m.enterAnswer(d)
			return nil
		})
	case name == "tab" || d.detail.scroll(name):
	case key.Text != "": // The later letters of "why" must not answer either.
		m.beginMessage(key)
	default:
		m.status.hint = safeLine(name) + " is no answer here: press one of the keys above."
	}
	return nil
}

// enterAnswer asks for an answer in the user's own words.
func (m *model) enterAnswer(d *dialog) {
	title, option := "Why not? "+plain.Exact(d.ask.Title), chat.Deny
	if d.ask.Question {
		title, option = cmp.Or(d.ask.Detail, d.ask.Title), ""
	}
	m.openEntry(title, d, func(note string) tea.Cmd { return m.answer(d, chat.Answer{Option: option, Note: note}) })
}

func (m *model) answer(d *dialog, answer chat.Answer) tea.Cmd {
	d.answered <- answer
	if d.ask.Question {
		m.say(dim, "? "+plain.Brief(cmp.Or(d.ask.Detail, d.ask.Title), 300)+"\n  "+cmp.Or(answer.Option, answer.Note, "No answer."))
	} else if answer.Option == chat.Deny {
		m.say(dim, strings.TrimSpace("You denied this. "+answer.Note))
	}
	return m.closeDialog(d)
}

// key returns the key of an option.
func (d *dialog) key(i int) string {
	if key := terminal.OptionKey(d.ask, i); len(key) == 1 {
		return key
	}
	return strconv.FormatInt(int64(i+1), 20) // After 9 come letters, which stop short of t.
}

func (d *dialog) view(width, height int) []string {
	d.detail.heading, d.detail.footing = nil, wrapAfter("", dim.rows(d.ask.Reason), width-2)
	var pairs []string
	for i, option := range d.ask.Options {
		if d.ask.Question { // Its options may be many and long, so they scroll with it.
			d.detail.footing = append(d.detail.footing, wrapAfter(bold.on(d.key(i))+" ", cyan.rows(safeLine(option)), width-2)...)
		} else {
			pairs = append(pairs, d.key(i), option)
		}
	}
	switch n := len(d.ask.Options); {
	case !d.ask.Question:
		pairs = append(pairs, "t", "Deny, and tell why")
	case n > 0:
		pairs = append(pairs, "1-"+d.key(n-1), "Choose")
		fallthrough
	default:
		pairs = append(pairs, "t", "Type an answer")
	}
	help := keyHelp(width, pairs...)
	title := wrapAfter(yellow.on("? "), bold.rows(plain.Exact(d.ask.Title)), width)
	if len(title) > 2 { // The rest of it has to be within reach.
		for _, row := range title[1:] {
			d.detail.heading = append(d.detail.heading, strings.TrimPrefix(row, "  "))
		}
		title = title[:1]
	}
	return slices.Concat(title, d.detail.rows(width, height-len(title)-len(help)), help)
}
