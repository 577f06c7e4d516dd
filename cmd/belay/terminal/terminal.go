// Package terminal is the front end for a shell: it prints a turn as it happens,
// and asks on the keyboard if there is one.
package terminal

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"

	"golang.org/x/term"

	"belay/internal/chat"
	"belay/internal/plain"
)

// A Terminal shows turns. The model's words go to standard output and all else to
// standard error, so that a script can take the one without the other.
type Terminal struct {
	in          *os.File
	out, status *pen
	events      *json.Encoder // set if events are to be printed as they are
	keyboard    *keyboard     // nil if nobody is there

	banner  string
	patch   bool   // the text to come is a diff
	running string // the call whose output is being shown
	lines   int    // how much of that has been
	asked   string // the diff that the last ask showed
}

// New returns a terminal on a process's files. With asJSON, it prints one event
// on each line.
func New(in, out, status *os.File, asJSON bool) *Terminal {
	t := &Terminal{in: in, out: newPen(out), status: newPen(status)}
	if asJSON {
		t.events = json.NewEncoder(out)
	}
	if term.IsTerminal(int(in.Fd())) && term.IsTerminal(int(status.Fd())) {
		t.keyboard = &keyboard{in: in, out: status}
	}
	return t
}

// Emit shows an event.
func (t *Terminal) Emit(e chat.Event) {
	if t.events != nil {
		_ = t.events.Encode(e)
		return
	}
	switch e.Type {
	case chat.EventStart:
		if banner := fmt.Sprintf("%s · %s mode · sandbox: %s", e.Model, e.Mode, e.Sandbox); banner != t.banner {
			t.banner = banner
			t.line(dim, banner)
		}
	case chat.EventReasoning:
		t.out.endLine()
		t.status.write(dim, plain.Prose(e.Text))
	case chat.EventText:
		t.status.endLine()
		if t.patch {
			t.out.diff(e.Text)
		} else {
			t.out.write(normal, plain.Prose(e.Text))
		}
	case chat.EventToolCall:
		t.line(bold, "● "+plain.Line(e.Text))
	case chat.EventToolOutput:
		t.showOutput(e)
	case chat.EventToolResult:
		t.showResult(e)
	case chat.EventTodos:
		for _, todo := range e.Todos {
			t.line(dim, fmt.Sprintf("  [%s] %s", todo.Status, todo.Content))
		}
	case chat.EventRetry, chat.EventNotice:
		t.line(yellow, e.Text)
	case chat.EventDone:
		t.showEnd(e)
	}
}

// Say prints a line of Belay's own.
func (t *Terminal) Say(format string, args ...any) { t.line(bold, fmt.Sprintf(format, args...)) }

func (t *Terminal) line(s style, text string) {
	t.out.endLine()
	t.status.endLine()
	t.status.write(s, plain.Prose(text)+"\n")
}

func (t *Terminal) showOutput(e chat.Event) {
	const most = 40
	if t.running != e.CallID {
		t.running, t.lines = e.CallID, 0
	}
	for line := range strings.Lines(e.Text) {
		if t.lines++; t.lines <= most {
			t.line(dim, "  "+plain.Head(strings.TrimSuffix(line, "\n"), 500))
		} else if t.lines == most+1 {
			t.line(dim, "  …")
		}
	}
}

func (t *Terminal) showResult(e chat.Event) {
	switch {
	case e.Diff != "" && e.Diff != t.asked:
		t.status.diff(e.Diff)
	case e.Failed && e.Tool == "run_bash": // its output has been shown
		t.line(red, "  "+plain.Brief(e.Text[strings.LastIndex(e.Text, "\n[")+1:], 400))
	case e.Failed:
		first, _, _ := strings.Cut(e.Text, "\n")
		t.line(red, "  "+plain.Brief(first, 400))
	}
	t.asked = ""
}

func (t *Terminal) showEnd(e chat.Event) {
	t.out.endLine()
	t.status.endLine()
	switch e.StopReason {
	case chat.StopError:
		t.line(red, "belay: "+e.Text)
	case chat.StopCancelled:
		t.line(yellow, "Cancelled.")
	}
}
