// Package terminal is the front end for a shell: it prints a turn as it happens,
// and asks on the keyboard if there is one.
package terminal

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"sync"

	"golang.org/x/term"

	"belay/internal/chat"
	"belay/internal/plain"
)

// A Terminal shows turns. The model's words go to standard output and all else to
// standard error, so that a script can take the one without the other.
type Terminal struct {
	// Pager, if set, returns the command that shows a diff which is taller than the terminal.
	Pager func() (*exec.Cmd, error)

	in          *os.File
	out, status *pen
	events      *json.Encoder // set if events are to be printed as they are
	keyboard    *keyboard     // nil if nobody is there

	banner string
	todos  []chat.Todo
	call   call

	mu       sync.Mutex   // guards the fields below, and is held while an event is shown
	asking   bool         // A command may go on writing during an ask, and would write over it.
	deferred []chat.Event // the events that have come since the ask began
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
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.asking {
		t.deferred = append(t.deferred, e)
	} else {
		t.show(e)
	}
}

// setAsking holds events back, or shows those that were held back.
func (t *Terminal) setAsking(asking bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, e := range t.deferred {
		t.show(e)
	}
	t.asking, t.deferred = asking, nil
}

func (t *Terminal) show(e chat.Event) {
	if t.events != nil {
		if e.Type.Basic() {
			_ = t.events.Encode(e)
		}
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
		if e.Command == "/diff" {
			t.showDiff(e.Text)
		} else {
			t.out.write(normal, plain.Prose(e.Text))
		}
	case chat.EventToolCall:
		t.call = call{kind: e.Kind}
		t.line(bold, "● "+plain.Line(e.Text))
	case chat.EventToolOutput:
		t.showOutput(e)
	case chat.EventToolResult:
		t.showResult(e)
	case chat.EventTodos:
		t.showTodos(e.Todos)
	case chat.EventRetry, chat.EventNotice:
		t.call.denied = t.call.denied || e.Denied
		t.line(yellow, t.status.wrap(e.Text))
	case chat.EventDone:
		t.showEnd(e)
	}
}

// Say prints a line of Belay's own.
func (t *Terminal) Say(format string, args ...any) { t.line(bold, fmt.Sprintf(format, args...)) }

func (t *Terminal) line(s Style, text string) {
	t.out.endLine()
	t.status.endLine()
	t.status.write(s, plain.Prose(text)+"\n")
}

// showTodos shows the items that have changed.
func (t *Terminal) showTodos(todos []chat.Todo) {
	for _, todo := range todos {
		if !slices.Contains(t.todos, todo) {
			t.line(dim, fmt.Sprintf("  [%s] %s", todo.Status, plain.Line(todo.Content)))
		}
	}
	t.todos = slices.Clone(todos)
}

func (t *Terminal) showEnd(e chat.Event) {
	t.out.endLine()
	t.status.endLine()
	switch e.StopReason {
	case chat.StopError:
		t.line(red, t.status.wrap("belay: "+e.Text))
	case chat.StopCancelled:
		t.line(yellow, "Cancelled.")
	}
}
