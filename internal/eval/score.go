package main

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"belay/internal/chat"
)

// A score counts what happened in one task, or in several.
type score struct {
	tasks, passes int
	usage         chat.Usage
	steps         int // answers from the model
	invalidCalls  int // calls that fit no tool's schema
	failedEdits   int // valid edits that were not made
	end           chat.StopReason
}

// tally scores a turn that has yet to be judged.
func tally(events []chat.Event) score {
	s := score{tasks: 1}
	for _, e := range events {
		switch {
		case e.Type == chat.EventUsage:
			s.steps++
			s.usage = *e.Usage
		case e.Type == chat.EventDone:
			s.end = e.StopReason
		case e.Failed && strings.HasPrefix(e.Text, "invalid call"):
			s.invalidCalls++
		case e.Failed && slices.Contains([]string{"edit_file", "write_file", "edit_files", "apply_patch"}, e.Tool):
			s.failedEdits++
		}
	}
	return s
}

func (s *score) add(t score) {
	s.tasks += t.tasks
	s.passes += t.passes
	s.usage.Add(t.usage)
	s.steps += t.steps
	s.invalidCalls += t.invalidCalls
	s.failedEdits += t.failedEdits
}

// row has fixed widths, so that each is printed as soon as it is known.
const row = "%-20v %6v %8v %7v %6v %14v %13v  %v\n"

func (s score) print(out io.Writer, name string) {
	fmt.Fprintf(out, row, name, fmt.Sprintf("%d/%d", s.passes, s.tasks), s.usage.In, s.usage.Out, s.steps, s.invalidCalls, s.failedEdits, s.end)
}
