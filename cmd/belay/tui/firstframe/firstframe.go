// Package firstframe draws the chat's empty input box as soon as the process starts.
//
// Belay's libraries take several times as long to initialise as the Go runtime does, and
// far longer when the binary must be read from disk. Go initialises packages in the order of
// their paths as far as their imports allow, so this one comes before those libraries, as long
// as it imports none of them. What the user types meanwhile waits in the terminal for the chat,
// which draws over this row.
package firstframe

import (
	"os"
	"slices"
	"strings"
	"sync/atomic"

	"golang.org/x/term"
)

// These are what the empty input box shows.
const (
	Prompt      = "› "
	Placeholder = "Say what to do. /help lists the keys and commands"
)

var drawn atomic.Bool

// With flags, Belay may well print something else first, such as its help or a session's past.
func init() {
	if opensChat := len(os.Args) == 1 || slices.Equal(os.Args[1:], []string{"chat"}); !opensChat || !HasTerminal() || inBackground() {
		return
	}
	if width, _, _ := term.GetSize(int(os.Stdout.Fd())); width < len(Prompt+Placeholder) {
		return
	}
	prompt := "\x1b[34m" + Prompt + "\x1b[m"
	if os.Getenv("NO_COLOR") != "" {
		prompt = Prompt
	}
	// The prompt is written again to leave the cursor behind it.
	_, _ = os.Stdout.WriteString(toEmptyRow() + prompt + "\x1b[2m" + Placeholder + "\x1b[m\r" + prompt)
	drawn.Store(true)
}

// KeepUnfinishedLine moves below any text that is on the cursor's row, as the chat draws over that row.
// If the box was drawn, that has been done already.
func KeepUnfinishedLine() {
	if !drawn.Load() && !inBackground() {
		_, _ = os.Stdout.WriteString(toEmptyRow())
	}
}

// toEmptyRow returns the output that leaves the cursor at the start of an empty row. A row's worth of
// spaces wraps only if it begins after some text, so the terminal need not be asked where its cursor is.
func toEmptyRow() string {
	width, _, _ := term.GetSize(int(os.Stdout.Fd()))
	return strings.Repeat(" ", max(width, 0)) + "\r\x1b[K"
}

// Erase makes way for other output than the chat's, if the box was drawn.
func Erase() {
	if drawn.Swap(false) {
		_, _ = os.Stdout.WriteString("\r\x1b[K")
	}
}

// HasTerminal reports whether the process has a terminal that can be drawn on.
func HasTerminal() bool {
	kind := os.Getenv("TERM")
	return kind != "" && kind != "dumb" &&
		term.IsTerminal(int(os.Stdin.Fd())) && term.IsTerminal(int(os.Stdout.Fd())) && term.IsTerminal(int(os.Stderr.Fd()))
}
