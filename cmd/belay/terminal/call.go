package terminal

import (
	"strings"

	"belay/internal/chat"
	"belay/internal/plain"
)

// Of a command's output, the start is shown as it comes, and the end when it ends.
const (
	headLines = 20
	tailLines = 10
)

// A call is what has been shown of the tool call under way, so that nothing is
// shown twice.
type call struct {
	kind      chat.ToolKind
	lines     int
	tail      []string
	diffShown bool
	denied    bool
}

func (t *Terminal) showOutput(e chat.Event) {
	for line := range strings.Lines(e.Text) {
		line = "  " + plain.Head(strings.TrimSuffix(line, "\n"), 500)
		t.call.lines++
		if t.call.lines <= headLines {
			t.line(dim, line)
		} else {
			t.call.tail = append(t.call.tail[max(0, len(t.call.tail)-tailLines+1):], line)
		}
	}
}

func (t *Terminal) showResult(e chat.Event) {
	if hidden := t.call.lines - headLines - tailLines; hidden > 0 {
		t.line(dim, "  … "+plain.Count(hidden, "line"))
	}
	for _, line := range t.call.tail {
		t.line(dim, line)
	}
	if e.Diff != "" && !t.call.diffShown {
		t.status.diff(e.Diff)
	}
	switch {
	case !e.Failed || t.call.denied:
	case t.call.kind == chat.KindEdit: // The lines after the first show what the file has instead.
		t.line(red, "  "+strings.ReplaceAll(plain.Head(strings.TrimSpace(e.Text), 2000), "\n", "\n  "))
	default:
		t.line(red, "  "+plain.Brief(e.Fault, 400))
	}
	t.call = call{}
}
