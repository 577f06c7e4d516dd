package command

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"belay/internal/plain"
	"belay/memory"
	"belay/server/agent"
	"belay/server/agent/history"
)

// FormatSessions writes sessions out, one on each line.
func FormatSessions(sessions []memory.Hit) string {
	var lines []string
	for _, s := range sessions {
		if s.Archived {
			s.Title = "(archived) " + s.Title
		}
		lines = append(lines, fmt.Sprintf("%s  %s  %-9s %s", s.ID, s.Updated.Local().Format("2006-01-02 15:04"), plain.Count(s.Turns, "turn"), s.Title))
		if s.Excerpt != "" {
			lines = append(lines, "    "+s.Excerpt)
		}
	}
	return cmp.Or(strings.Join(lines, "\n"), "No session was found.")
}

func (c *call) list(context.Context) (string, error) {
	all, err := c.agent.Sessions(c.arg)
	all = slices.DeleteFunc(all, func(s memory.Hit) bool { return s.Archived && c.arg == "" })
	return FormatSessions(all[:min(len(all), 30)]), err
}

func (c *call) newSession(context.Context) (string, error) {
	err := c.switchTo(c.agent.Use(""))
	return "Began session " + c.sessionID + ".", err
}

func (c *call) resume(context.Context) (_ string, err error) {
	if c.arg == "" {
		err = c.switchTo(c.agent.Continue())
	} else {
		err = c.switchTo(c.agent.Use(c.arg))
	}
	if err != nil {
		return "", err
	}
	s, _, err := c.find()
	return fmt.Sprintf("Resumed session %s: %s", s.ID, s.Title), err
}

func (c *call) fork(context.Context) (string, error) {
	return c.withStoredSession(func(s *agent.Session) (string, error) {
		fork, err := c.agent.Store.Fork(s.ID())
		if err != nil {
			return "", err
		}
		return fmt.Sprintf("This is now session %s, a fork of %s.", fork.ID, s.ID()), c.switchTo(c.agent.Use(fork.ID))
	})
}

// switchTo makes the command's reply go to the session that it has made the current one.
func (c *call) switchTo(s *agent.Session, err error) error {
	if s != nil {
		c.sessionID = s.ID()
	}
	return err
}

// find reads the stored session that the command is about.
func (c *call) find() (memory.Session, memory.State, error) {
	s, err := c.agent.StoredSession(c.sessionID)
	if err != nil {
		return memory.Session{}, memory.State{}, err
	}
	c.sessionID = s.ID()
	return c.agent.Store.Find(s.ID())
}

func (c *call) title(ctx context.Context) (string, error) {
	if c.arg == "" {
		s, _, err := c.find()
		return s.Title, err
	}
	return c.withStoredSession(func(s *agent.Session) (string, error) { return Rename(ctx, s, c.arg) })
}

// Rename sets a session's title, and says so.
func Rename(ctx context.Context, s *agent.Session, title string) (string, error) {
	title, err := s.Rename(ctx, title)
	return "The session is now called: " + title, err
}

func (c *call) turns(context.Context) (string, error) {
	return c.withStoredSession(func(s *agent.Session) (string, error) {
		stored, err := c.agent.Store.Export(s.ID())
		var lines []string
		for _, e := range stored.Transcript {
			if e.Typed != "" && !e.Rewound {
				lines = append(lines, fmt.Sprintf("%3s  %s", history.TurnName(e.Turn, e.Steer), plain.Brief(e.Typed, 100)))
			}
		}
		return cmp.Or(strings.Join(lines, "\n"), "There is no turn."), err
	})
}

func (c *call) cost(context.Context) (string, error) {
	s, _, err := c.find()
	return fmt.Sprintf("$%.4f: %d tokens in (%d cached) and %d out, over %s and %s.", s.Usage.CostUSD, s.Usage.In, s.Usage.Cached, s.Usage.Out,
		plain.Count(s.ModelCalls, "model call"), plain.Count(s.ToolCalls, "tool call")), err
}

func (c *call) compact(ctx context.Context) (string, error) {
	return c.withStoredSession(func(s *agent.Session) (string, error) { return s.Compact(ctx) })
}
