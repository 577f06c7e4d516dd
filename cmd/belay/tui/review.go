package tui

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"

	"belay/internal/snapshot"
	"belay/server/agent"
	"belay/server/agent/history"
	"belay/server/command"
)

// A review goes through the hunks that the user has neither kept nor reverted.
type review struct {
	hunks []hunk
	at    int
	diff  pager
	busy  bool // The list is out of date until a keep or a revert has ended.

	reverted []hunk // those that u can restore, the latest last

	// ready is set once the user has had time to see the hunk. Until then no key keeps or reverts it.
	ready bool
	// settling numbers the waits for that, of which only the latest counts.
	settling int
	delayedKey
	// letters are those that were typed in quick succession, and may turn out to begin a message.
	letters []tea.KeyPressMsg
}

type hunk struct {
	snapshot.Hunk
	title string
	// These are the lines around it.
	above, below string
}

func (m *model) openReview() tea.Cmd { return m.changeReview(new(review), nil, nil) }

// changeReview does something to the session, and then shows what is left to review.
// If changed is set, it is called once the review has the new list.
func (m *model) changeReview(r *review, change func(context.Context, *agent.Session) error, changed func()) tea.Cmd {
	r.busy = true
	return m.startJob(func(ctx context.Context, begun func()) update {
		begun()
		s, err := m.agent.StoredSession("")
		if err != nil {
			return failure(err)
		}
		if change == nil {
			err = s.CatchUp(ctx)
		} else {
			err = change(ctx, s)
		}
		hunks, listErr := m.pendingHunks(s)
		return func(m *model) tea.Cmd {
			m.sayError(cmp.Or(err, listErr))
			if change != nil && m.panel != r || m.isEntering() {
				return nil // The user has gone on to something else.
			}
			r.hunks, r.busy = hunks, false
			if changed != nil {
				changed()
			}
			return r.show(m)
		}
	})
}

// show opens the review, or closes it if no hunk is left.
func (r *review) show(m *model) tea.Cmd {
	if len(r.hunks) == 0 {
		m.panel, m.status.hint = nil, "No change awaits review."
		if len(r.reverted) > 0 {
			m.status.hint += " /redo restores the last that you reverted."
		}
		return nil
	}
	m.panel = r
	r.goTo(min(r.at, len(r.hunks)-1))
	return r.settle()
}

// settle makes the review ready once the keyboard has been still for a while.
func (r *review) settle() tea.Cmd {
	if r.ready {
		return nil
	}
	r.settling++
	mine := r.settling
	return after(settleTime, func(*model) tea.Cmd {
		r.ready = r.ready || r.settling == mine && !r.busy
		return nil
	})
}

func (m *model) pendingHunks(s *agent.Session) (hunks []hunk, _ error) {
	turns, _, err := s.Pending()
	for _, turn := range turns {
		for _, f := range turn.Files {
			name := m.agent.Workspace.Name(f.Path)
			now, _ := m.agent.Workspace.Read(f.Path) // If it is gone, nothing is around its hunk.
			lines := slices.Collect(strings.Lines(now.Text))
			for _, found := range f.Hunks {
				h := hunk{Hunk: found, title: name + ", " + f.Status}
				if end := h.Line + h.Lines; f.Status == "modified" && h.Old+h.New != "" && end <= len(lines) {
					h.title = fmt.Sprintf("%s:%d", name, h.Line+1)
					h.above, h.below = strings.Join(last(lines[:h.Line], 2), ""), strings.Join(lines[end:min(end+2, len(lines))], "")
				} else if f.From != "" {
					h.title += " from " + m.agent.Workspace.Name(f.From)
				}
				if !h.Kept {
					hunks = append(hunks, h)
				}
			}
		}
	}
	return hunks, err
}

func (r *review) goTo(i int) {
	r.at, r.diff = (i+len(r.hunks))%len(r.hunks), pager{}
	add := func(s style, sign, text string) {
		for line := range strings.Lines(text) {
			r.diff.lines = append(r.diff.lines, s.rows(sign+line)...)
		}
	}
	h := r.hunks[r.at]
	if h.Old+h.New == "" {
		add(dim, "", "There are no changed lines to show.")
	}
	add("", " ", h.above)
	add(red, "-", h.Old)
	add(green, "+", h.New)
	add("", " ", h.below)
}

func (r *review) press(m *model, key tea.KeyPressMsg) tea.Cmd {
	name := key.String()
	if word := r.beginsWord(key, time.Since(m.lastKey)); word != nil {
		m.beginMessage(word...)
		return nil
	}
	if r.busy || r.waiting != nil {
		return nil
	}
	switch h := r.hunks[r.at]; name {
	case "k", "K", "r", "u":
		if r.ready {
			return r.decideLater(key)
		}
		m.status.hint = name + " came too soon to count. Press it again."
	case "c":
		m.openEntry("Comment on "+h.title, nil, func(text string) tea.Cmd {
			m.panel = nil
			return m.send(agent.Input{Text: text, Hunks: []string{h.ID}})
		})
	case "n", "right", "tab":
		r.goTo(r.at + 1)
	case "p", "left", "shift+tab":
		r.goTo(r.at - 1)
	case "q":
		m.panel = nil
	default:
		r.diff.scroll(name)
	}
	return r.settle()
}

// beginsWord returns the keys that begin a message, if this one shows that the user is writing one:
// it is no key of the review's, or it follows another at once, as in "print".
func (r *review) beginsWord(key tea.KeyPressMsg, pause time.Duration) []tea.KeyPressMsg {
	if r.waiting != nil {
		return r.follow(key)
	}
	if pause >= wordTime || key.Text == "" {
		r.letters = nil
	}
	if key.Text == "" || key.Text == " " && r.letters == nil {
		return nil
	}
	r.letters = append(r.letters, key)
	decidesAfterAnother := strings.ContainsAny(key.Text, "kKru") && r.letters[0].Text != key.Text
	if decidesAfterAnother || !strings.ContainsAny(key.Text, "kKrucnpq") {
		return r.letters
	}
	return nil
}

// decideLater keeps, reverts or restores, unless the key turns out to begin a word.
func (r *review) decideLater(key tea.KeyPressMsg) tea.Cmd {
	wait := wordTime
	if key.Text == "K" {
		wait = lastingWordTime
	}
	return r.delay(key, wait, func(m *model) tea.Cmd {
		if r.letters = nil; m.panel != r {
			return nil
		}
		switch h := r.hunks[r.at]; key.Text {
		case "k":
			return r.keep(m, h)
		case "K":
			return r.keep(m, r.hunks...)
		case "r":
			return r.revert(m, h)
		}
		return r.restore(m)
	})
}

func (r *review) keep(m *model, hunks ...hunk) tea.Cmd {
	var ids []string
	for _, h := range hunks {
		ids = append(ids, h.ID)
	}
	scope := history.Scope{All: true, Hunk: strings.Join(ids, snapshot.HunkJoiner)}
	return m.changeReview(r, func(ctx context.Context, s *agent.Session) error { return s.Keep(ctx, scope) }, nil)
}

func (r *review) revert(m *model, h hunk) tea.Cmd {
	r.ready = false // A key that is held must not revert the next hunk too.
	undo := m.asCommand("/undo", func(s *agent.Session, ctx context.Context) (string, error) {
		return s.Undo(ctx, history.Scope{All: true, Hunk: h.ID})
	})
	return m.changeReview(r, undo, func() {
		if r.index(h) < 0 {
			r.reverted = append(r.reverted, h)
		}
	})
}

// restore reverses the latest revert, if this review made one.
func (r *review) restore(m *model) tea.Cmd {
	if len(r.reverted) == 0 {
		m.status.hint = "You have reverted nothing in this review."
		return nil
	}
	h := r.reverted[len(r.reverted)-1]
	r.reverted = r.reverted[:len(r.reverted)-1]
	return m.changeReview(r, m.asCommand("/redo", (*agent.Session).Redo), func() {
		if i := r.index(h); i >= 0 {
			r.at = i
			m.say("", "That brought back the change that you reverted: "+r.hunks[i].title+". r reverts it again.")
		}
	})
}

// index returns the place of a hunk in the list, or -1.
func (r *review) index(h hunk) int {
	return slices.IndexFunc(r.hunks, func(other hunk) bool { return other.ID == h.ID })
}

// asCommand returns a change that is made as a chat command would make it. Its events say how it went.
func (m *model) asCommand(name string, do func(*agent.Session, context.Context) (string, error)) func(context.Context, *agent.Session) error {
	return func(ctx context.Context, s *agent.Session) error {
		command.Run(m.agent, s.ID(), name, func(s *agent.Session) (string, error) { return do(s, ctx) })
		return nil
	}
}

func (r *review) view(width, height int) []string {
	title := dim.on(fmt.Sprintf("Change %d of %d: ", r.at+1, len(r.hunks))) + bold.on(safeLine(r.hunks[r.at].title))
	pairs := []string{"k", "keep", "r", "revert", "c", "comment", "K", "keep all", "n", "next", "p", "previous", "Esc", "close"}
	if len(r.reverted) > 0 {
		pairs = append(pairs, "u", "undo the revert")
	}
	help := keyHelp(width, pairs...)
	if !r.ready {
		for i, row := range help {
			help[i] = dim.on(ansi.Strip(row))
		}
	}
	return slices.Concat([]string{title}, r.diff.rows(width, height-1-len(help)), help)
}
