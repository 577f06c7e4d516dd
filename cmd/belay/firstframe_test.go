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

func TestTheChatBeginsOnTheFirstEmptyRow(t *testing.T) {
	t.Parallel()
	for name, start := range map[string]struct {
		width     int
		line, top string
	}{
		"after a whole line":        {80, "echo abc; belay chat", "abc"},
		"after an unfinished line":  {80, "printf abc; belay chat", "abc"},
		"after a full row":          {80, "printf %080d 0; belay chat", strings.Repeat("0", 80)},
		"with a flag":               {80, "printf abc; belay chat --mode plan", "abc"},
		"too narrow for the prompt": {40, "printf abc; belay chat", "abc"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := newUser(t, nil).inTmux(start.width, 24)
			p.keys(start.line, "Enter")
			p.sees("Belay in ", " · ")
			mustHold(t, p.screen(), "\n"+start.top+"\nBelay in ")
		})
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
