package tui

import (
	"time"

	tea "charm.land/bubbletea/v2"
)

// In an ask and in the review, one letter acts. These times keep the letters of a message from doing so.
const (
	// settleTime is how long either must have been shown, and the keyboard still, before a key acts.
	settleTime = 400 * time.Millisecond
	// wordTime is how long a key waits, as it may be the first letter of a message such as "also…".
	wordTime = 250 * time.Millisecond
	// lastingWordTime is that for a key whose effect is wide or lasts, and allows for a slow typist.
	lastingWordTime = 700 * time.Millisecond
)

// A delayedKey holds a key back until it is known not to begin a word.
type delayedKey struct {
	waiting *tea.KeyPressMsg
}

// delay acts on a key after a wait, unless waiting has been cleared by then.
func (d *delayedKey) delay(key tea.KeyPressMsg, wait time.Duration, act update) tea.Cmd {
	mine := &key
	d.waiting = mine
	return after(wait, func(m *model) tea.Cmd {
		if d.waiting != mine {
			return nil
		}
		d.waiting = nil
		return act(m)
	})
}

// follow takes a key that comes during the wait. If the two begin a word, it returns them.
func (d *delayedKey) follow(key tea.KeyPressMsg) (word []tea.KeyPressMsg) {
	if name := key.String(); name == "backspace" || name == "esc" {
		d.waiting = nil
	} else if key.Text != "" && key.Text != d.waiting.Text {
		word, d.waiting = []tea.KeyPressMsg{*d.waiting, key}, nil
	}
	return word
}

// beginMessage moves the keyboard from the ask or the panel to the box, and types some keys there.
func (m *model) beginMessage(keys ...tea.KeyPressMsg) {
	if len(m.dialogs) > 0 {
		m.dialogs[0].waiting, m.dialogs[0].hasKeys = nil, false
	}
	m.panel = nil
	for _, key := range keys {
		m.box.press(key)
	}
}
