package config

import (
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"time"
)

// A HookEvent is a moment at which hooks run.
type HookEvent string

// The events.
const (
	BeforeCall HookEvent = "before-call"
	AfterCall  HookEvent = "after-call"
	TurnEnd    HookEvent = "turn-end"
)

// A Hook is a command of the user's that runs at an event.
type Hook struct {
	Name, Command string
	Event         HookEvent
	// Tools are the patterns of the tools whose calls it is for. Nil means all.
	Tools []string
	// Host has it run outside the sandbox.
	Host    bool
	Timeout time.Duration
}

// HooksFor returns the hooks for an event, and for a tool if the event is a call's.
func (s Settings) HooksFor(event HookEvent, tool string) []Hook {
	return slices.DeleteFunc(slices.Clone(s.Hooks), func(h Hook) bool {
		matches := func(pattern string) bool { ok, _ := path.Match(pattern, tool); return ok } // It was checked when it was read.
		return h.Event != event || h.Tools != nil && !slices.ContainsFunc(h.Tools, matches)
	})
}

func addHook(s *Settings, name string, table Values) (err error) {
	hook := Hook{Name: name, Timeout: time.Minute}
	for _, key := range slices.Sorted(maps.Keys(table)) {
		switch v := table[key]; strings.ToLower(key) {
		case "event":
			hook.Event, err = oneOf(BeforeCall, AfterCall, TurnEnd)(v)
		case "command":
			hook.Command, err = text(v)
		case "tools":
			hook.Tools, err = listOf(func(pattern string) (string, error) { _, err := path.Match(pattern, ""); return pattern, err })(v)
		case "host":
			hook.Host, err = boolean(v)
		case "timeout":
			hook.Timeout, err = duration(v)
		default:
			err = fmt.Errorf("is no setting of a hook; the nearest is %q", nearest(key, []string{"event", "command", "tools", "host", "timeout"}))
		}
		if err != nil {
			return underKey(key, err)
		}
	}
	switch {
	case hook.Event == "" || hook.Command == "":
		return errors.New("must have an event and a command")
	case hook.Event == TurnEnd && hook.Tools != nil:
		return underKey("tools", errors.New("is only for a hook at a call"))
	}
	s.Hooks = append(slices.Clip(s.Hooks), hook) // A project's hook of the same name does not displace the user's.
	return nil
}
