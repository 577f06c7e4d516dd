package tui

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"charm.land/bubbles/v2/textarea"
	tea "charm.land/bubbletea/v2"

	"belay/cmd/belay/tui/firstframe"
	"belay/internal/plain"
	"belay/server/agent"
	"belay/server/agent/history"
)

// A box is where a message is written.
type box struct {
	area textarea.Model
	// agent is nil in a box that has no completion and no stored history.
	agent *agent.Agent
	// folded holds each label that stands for a long text, followed by that text.
	folded []string
	// asTyped has, for each message that was taken with labels in it, what the box showed.
	// A paste thus comes back folded, and still runs and attaches nothing.
	asTyped map[string]string
	// These go with the next message.
	excerpts []agent.Excerpt
	replaces *history.Scope

	completion
	// history has the earlier messages, the latest first. recalled counts back into it, from draft.
	history  []string
	loaded   bool
	recalled int
	draft    string
}

func newBox(a *agent.Agent) *box {
	area := textarea.New()
	area.ShowLineNumbers, area.DynamicHeight, area.MinHeight, area.MaxWidth, area.MaxContentHeight = false, true, 1, 0, 10_000
	area.SetPromptFunc(2, func(at textarea.PromptInfo) string {
		if at.LineNumber == 0 {
			return blue.on(firstframe.Prompt)
		}
		return "  "
	})
	var styles textarea.Styles
	styles.Focused.Placeholder, styles.Cursor.Blink = styles.Focused.Placeholder.Faint(true), true
	area.SetStyles(styles)
	area.SetVirtualCursor(false)
	area.KeyMap.InsertNewline.SetKeys("alt+enter", "shift+enter", "ctrl+j")
	area.KeyMap.Paste.SetEnabled(false) // The terminal pastes.
	if area.Placeholder = "Enter sends, and Esc goes back"; a != nil {
		area.Placeholder = firstframe.Placeholder
	}
	area.Focus()
	return &box{area: area, agent: a, asTyped: map[string]string{}}
}

func (b *box) resize(width, height int) {
	b.area.MaxHeight = max(height/3, 1)
	b.area.SetWidth(width - 1)
}

func (b *box) isEmpty() bool { return strings.TrimSpace(b.area.Value()) == "" }

// text returns the message, with what is folded in full.
func (b *box) text() string {
	return strings.TrimSpace(strings.NewReplacer(b.folded...).Replace(b.area.Value()))
}

// take empties the box, and returns the message that it held.
func (b *box) take() agent.Input {
	in := agent.Input{Text: b.text(), Replaces: b.replaces}
	b.remember(in.Text)
	if shown := strings.TrimSpace(b.area.Value()); shown != in.Text {
		b.asTyped[in.Text] = shown
	}
	b.replaces = nil
	b.set("")
	return in
}

// remember puts a text first in the history, and behind it any draft that Up has put aside.
func (b *box) remember(text string) {
	for _, latest := range []string{b.draft, text} {
		if latest != "" {
			b.history = slices.Insert(slices.DeleteFunc(b.history, func(old string) bool { return old == latest }), 0, latest)
		}
	}
	b.draft, b.recalled = "", 0
}

// set replaces the text.
func (b *box) set(text string) {
	b.area.Reset()
	b.insert(cmp.Or(b.asTyped[text], text), 200, 20_000)
	b.suggestions = nil
}

// prepend puts a message that was taken in front of what has been typed since.
func (b *box) prepend(text string) {
	since := b.area.Value()
	b.set(text)
	if since != "" {
		b.area.InsertString("\n" + since)
		b.area, _ = b.area.Update(nil)
	}
}

func (b *box) paste(text string) {
	b.insert(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text), 5, 800)
	b.suggestions = nil
}

// insert folds a text that is over some size, or that the area would alter, as it does tabs.
func (b *box) insert(text string, lines, bytes int) {
	if n := strings.Count(strings.TrimSuffix(text, "\n"), "\n") + 1; n > lines || len(text) > bytes || safe(text) != text {
		label := fmt.Sprintf("[Text %d: %s]", len(b.folded)/2+1, plain.Count(n, "line"))
		b.folded, text = append(b.folded, label, text), label
	}
	b.area.InsertString(text)
	b.area, _ = b.area.Update(nil) // This scrolls to the cursor.
}

func (b *box) press(key tea.KeyPressMsg) {
	row := b.area.LineInfo()
	switch name := key.String(); {
	case name == "up" && b.area.Line() == 0 && row.RowOffset == 0:
		b.recall(1)
	case name == "down" && b.area.Line() == b.area.LineCount()-1 && row.RowOffset == row.Height-1:
		b.recall(-1)
	default:
		b.area, _ = b.area.Update(key)
		b.suggest()
	}
}

func (b *box) recall(back int) {
	to := b.recalled + back
	if to < 0 || to > len(b.earlier()) {
		return
	}
	if text := b.text(); b.recalled == 0 {
		b.draft = text
	} else if text != "" && text != b.history[b.recalled-1] { // An edit is kept, in front of its original.
		b.history = slices.Insert(b.history, b.recalled-1, text)
		to += max(back, 0)
	}
	if b.recalled = to; to == 0 {
		b.set(b.draft)
		b.draft = ""
	} else {
		b.set(b.history[to-1])
	}
}

// earlier returns the history. What came before this process is read from the project's
// latest sessions, so it has no secrets, and goes when they are deleted.
func (b *box) earlier() []string {
	const sessions = 20
	if b.loaded || b.agent == nil {
		return b.history
	}
	b.loaded = true
	hits, _ := b.agent.Sessions("") // A turn reports a fault in the store.
	for _, hit := range hits[:min(len(hits), sessions)] {
		stored, _ := b.agent.Store.Export(hit.ID)
		for _, e := range slices.Backward(stored.Transcript) {
			if e.Typed != "" && !slices.Contains(b.history, e.Typed) {
				b.history = append(b.history, e.Typed)
			}
		}
	}
	return b.history
}

func (b *box) view() []string {
	rows := strings.Split(b.area.View(), "\n")
	if b.replaces != nil {
		rows = append(rows, yellow.on("  This takes back turn "+history.TurnName(b.replaces.Turn, b.replaces.Steer)+" and all since. Esc makes it a new message."))
	}
	for _, excerpt := range b.excerpts {
		rows = append(rows, dim.on("  + "+safeLine(excerpt.Label)+" (Esc drops it)"))
	}
	return append(rows, b.suggestionRows()...)
}

// replace sets the text, and keeps any draft in the history.
func (b *box) replace(text string) {
	b.remember(b.text())
	b.set(text)
}
