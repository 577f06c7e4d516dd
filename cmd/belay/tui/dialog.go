package tui

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"

	tea "charm.land/bubbletea/v2"

	"belay/internal/chat"
	"belay/internal/plain"
)

const (
	// settleTime is how long a dialog must have been shown, and the keyboard still, before a key answers it.
	settleTime = 400 * time.Millisecond
	// wordTime is how long an answer waits, as its key may be the first letter of a message such as "also…".
	wordTime = 250 * time.Millisecond
)

// A dialog shows an ask.
type dialog struct {
	ask      chat.Ask
	answered chan chat.Answer
	detail   pager

	shown time.Time
	// hasKeys is set once the user is known to be looking at it.
	hasKeys bool
	// chosen is the key of an answer that waits.
	chosen *tea.KeyPressMsg
}

func (m *model) openDialog(d *dialog) tea.Cmd {
	d.detail.lines = style("").rows(plain.Exact(d.ask.Detail))
	if d.ask.Diff {
		d.detail.lines = diffRows(plain.Exact(strings.ReplaceAll(d.ask.Detail, "\r\n", "\n")))
	}
	d.shown, m.dialogs = time.Now(), append(m.dialogs, d)
	return m.ring()
}

func (m *model) closeDialog(d *dialog) tea.Cmd {
	if e, ok := m.panel.(*entry); ok && e.dialog == d {
		m.box.paste(e.box.text())
		m.panel = e.back
	}
	if m.dialogs = slices.DeleteFunc(m.dialogs, func(other *dialog) bool { return other == d }); len(m.dialogs) > 0 {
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
	case d.chosen != nil:
		if key.Text != "" && key.Text != d.chosen.Text {
			m.box.press(*d.chosen)
			m.box.press(key)
			d.chosen, d.hasKeys = nil, false
		}
		return nil
	case d.hasKeys:
	case name == "tab":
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
			return d.choose(&key, option)
		}
	}
	switch {
	case name == "esc":
		return m.answer(d, chat.Answer{})
	case name == "t":
		m.enter(d.ask.Title, d, func(note string) tea.Cmd {
			if d.ask.Question {
				return m.answer(d, chat.Answer{Note: note})
			}
			return m.answer(d, chat.Answer{Option: chat.Deny, Note: note})
		})
	case !d.detail.scroll(name):
		m.status.hint = plain.Line(name) + " is no answer here: press one of the keys above."
	}
	return nil
}

func (d *dialog) choose(key *tea.KeyPressMsg, option string) tea.Cmd {
	d.chosen = key
	return after(wordTime, func(m *model) tea.Cmd {
		if d.chosen != key || !slices.Contains(m.dialogs, d) {
			return nil
		}
		m.lastAnswer.key, m.lastAnswer.time = key.String(), time.Now()
		return m.answer(d, chat.Answer{Option: option})
	})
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
	keys := map[string]string{chat.Allow: "y", chat.AllowSession: "s", chat.AllowAlways: "a", chat.Deny: "n"}
	if key := keys[d.ask.Options[i]]; key != "" && !d.ask.Question {
		return key
	}
	return strconv.FormatInt(int64(i+1), 20) // After 9 come letters, which stop short of t.
}

func (d *dialog) view(width, height int) []string {
	var pairs []string
	for i, option := range d.ask.Options {
		pairs = append(pairs, d.key(i), option)
	}
	if d.ask.Question {
		pairs = append(pairs, "t", "Type an answer")
	} else {
		pairs = append(pairs, "t", "Deny, and tell why")
	}
	help := keyHelp(width, pairs...)
	title := hang(yellow.on("? "), bold.rows(plain.Exact(d.ask.Title)), width)
	if len(title) > 2 { // The rest of it has to be within reach.
		d.detail.heading, title = title[1:], title[:1]
	}
	d.detail.footing = hang("", dim.rows(d.ask.Reason), width-2)
	return slices.Concat(title, d.detail.rows(width, height-len(title)-len(help)), help)
}
