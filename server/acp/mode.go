package acp

import (
	sdk "github.com/coder/acp-go-sdk"

	"belay/internal/chat"
	"belay/internal/config"
	"belay/internal/policy"
)

func (s *session) modes() *sdk.SessionModeState {
	s.mu.Lock()
	defer s.mu.Unlock()
	return &sdk.SessionModeState{CurrentModeId: sdk.SessionModeId(s.mode), AvailableModes: availableModes()}
}

func availableModes() []sdk.SessionMode {
	mode := func(id policy.Mode, name, description string) sdk.SessionMode {
		return sdk.SessionMode{Id: sdk.SessionModeId(id), Name: name, Description: &description}
	}
	return []sdk.SessionMode{
		mode(policy.Plan, "Plan", "Reads and plans, but neither edits nor runs commands"),
		mode(policy.Default, "Default", "Asks before each edit and command"),
		mode(policy.AcceptEdits, "Accept edits", "Edits unasked, and asks before each command"),
		mode(policy.Auto, "Auto", "Edits and runs sandboxed commands unasked"),
		mode(policy.Skip, "Dangerously skip permissions", "Never asks, even for the network. Denies what is destructive"),
	}
}

func (s *session) setMode(mode string) error {
	if mode == "" {
		return config.Errorf("modeId is empty")
	}
	_, err := s.agent.Current().SetMode(mode)
	return err
}

// showMode moves the client's picker to the mode that an event names, if any. A client
// has that picker either as the session's modes or as a config option.
func (s *session) showMode(e chat.Event) {
	s.mu.Lock()
	changed := e.Mode != "" && e.Mode != s.mode
	if changed {
		s.mode = e.Mode
		s.update(sdk.SessionUpdate{CurrentModeUpdate: &sdk.SessionCurrentModeUpdate{CurrentModeId: sdk.SessionModeId(e.Mode)}})
	}
	s.mu.Unlock()
	if changed {
		s.showOptions()
	}
}
