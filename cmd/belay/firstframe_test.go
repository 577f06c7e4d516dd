//go:build unix

package main

import (
	"strings"
	"testing"
)

func TestTheFirstFrameLeavesNothingBehind(t *testing.T) {
	t.Parallel()
	p := newUser(t, nil).inTmux(80, 24)
	for _, start := range []struct{ line, shows string }{
		{"BELAY_MODE=unknown belay", "\nbelay: "},
		{"echo | belay chat >/dev/null; echo ended $?", "\nended 0"},
		{"BELAY_PLAIN_CHAT=true belay chat", "/help lists the commands"},
	} {
		p.keys(start.line, "Enter")
		p.sees(start.shows)
		if screen := p.scrollback(); strings.Contains(screen, "›") || strings.Contains(screen, "keys and commands") {
			t.Errorf("%s left the input box on the screen:\n%s", start.line, screen)
		}
	}
	p.keys("/exit", "Enter")
	p.until("Belay to end", func() bool { return p.belayPID() == 0 })
	p.open("")
	p.sees("default mode")
	if screen := p.scrollback(); strings.Count(screen, emptyBox) != 1 {
		t.Errorf("the chat should have one input box:\n%s", screen)
	}
}

func TestABackgroundJobDrawsNoFirstFrame(t *testing.T) {
	t.Parallel()
	p := newUser(t, nil).inTmux(80, 24)
	p.keys("belay & wait; echo stopped $?", "Enter") // The wait ends when Belay tries to take the terminal.
	p.sees("\nstopped ")
	if screen := p.scrollback(); strings.Contains(screen, "›") || strings.Contains(screen, "keys and commands") {
		t.Errorf("the input box is on the shell's screen:\n%s", screen)
	}
	p.keys("fg", "Enter")
	p.sees(emptyBox, " · ")
}
