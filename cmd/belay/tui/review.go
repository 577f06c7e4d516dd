package tui

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	tea "charm.land/bubbletea/v2"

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
}

type hunk struct {
	snapshot.Hunk
	title string
	// These are the lines around it.
	above, below string
}

func (m *model) openReview() tea.Cmd { return m.changeReview(new(review), nil) }

// changeReview does something to the session, and then shows what is left to review.
func (m *model) changeReview(r *review, change func(context.Context, *agent.Session) error) tea.Cmd {
	r.busy = true
	return m.do(func(ctx context.Context, begun func()) update {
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
			if err = cmp.Or(err, listErr); err != nil {
				m.say(red, err.Error())
			}
			if change != nil && m.panel != r || m.isEntering() {
				return nil // The user has gone on to something else.
			}
			r.hunks, r.busy, m.panel = hunks, false, r
			if len(hunks) == 0 {
				m.panel, m.status.hint = nil, "No change awaits review."
			} else {
				r.goTo(min(r.at, len(hunks)-1))
			}
			return nil
		}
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
	if r.busy {
		return nil
	}
	h := r.hunks[r.at]
	scope := history.Scope{All: true, Hunk: h.ID}
	keep := func(ctx context.Context, s *agent.Session) error { return s.Keep(ctx, scope) }
	switch name := key.String(); name {
	case "k":
		return m.changeReview(r, keep)
	case "K":
		var ids []string
		for _, each := range r.hunks {
			ids = append(ids, each.ID)
		}
		scope.Hunk = strings.Join(ids, snapshot.HunkJoiner)
		return m.changeReview(r, keep)
	case "r":
		return m.changeReview(r, func(ctx context.Context, s *agent.Session) error {
			command.Run(m.agent, s.ID(), "/undo", func(s *agent.Session) (string, error) { return s.Undo(ctx, scope) })
			return nil // Its events say how it went.
		})
	case "c":
		m.enter("Comment on "+h.title, nil, func(text string) tea.Cmd {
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
	return nil
}

func (r *review) view(width, height int) []string {
	title := dim.on(fmt.Sprintf("Change %d of %d: ", r.at+1, len(r.hunks))) + bold.on(safeLine(r.hunks[r.at].title))
	help := keyHelp(width, "k", "keep", "r", "revert", "c", "comment", "K", "keep all", "n", "next", "p", "previous", "Esc", "close")
	return slices.Concat([]string{title}, r.diff.rows(width, height-1-len(help)), help)
}
