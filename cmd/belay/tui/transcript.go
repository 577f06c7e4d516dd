package tui

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"belay/internal/chat"
	"belay/internal/plain"
)

const (
	keptCalls  = 200      // how many of the latest can be opened
	keptOutput = 64 << 10 // the bytes of a running command's output that are kept
)

// A transcript turns a session's events into rows.
type transcript struct {
	width int
	// finished are the rows that have yet to go to the scrollback.
	finished  []string
	endsBlank bool // The last finished row is empty.

	reply    markdown
	replying bool
	thought  string // the end of the model's reasoning
	calls    []*call
	plan     []chat.Todo
}

// A call is a tool call, with its output so far or with its result.
type call struct {
	start, result chat.Event
	output        string
}

func (c *call) running() bool { return c.result.Type == "" }

func (c *call) addOutput(text string) { c.output = plain.Tail(c.output+text, keptOutput) }

func (t *transcript) add(rows ...string) {
	for _, row := range rows {
		if row != "" || !t.endsBlank {
			t.finished = append(t.finished, row)
		}
		t.endsBlank = row == "" && t.reply.fence == ""
	}
}

// say adds Belay's own words.
func (t *transcript) say(s style, text string) { t.add(wrapAfter("", s.rows(text), t.width)...) }

func (t *transcript) sayError(err error) {
	if err != nil {
		t.say(red, err.Error())
	}
}

func (t *transcript) show(e chat.Event) {
	switch {
	case e.Command != "":
		t.showCommand(e)
	case e.Type == chat.EventText:
		if !t.replying {
			t.add("")
		}
		t.replying, t.thought = true, ""
		t.add(t.reply.write(e.Text, t.width)...)
		if e.Past { // It is a whole reply, and no event may follow to end it.
			t.endReply()
		}
	case e.Type == chat.EventReasoning:
		t.thought = plain.Tail(t.thought+e.Text, 1000)
	case e.Type == chat.EventToolOutput:
		if c := t.find(e.CallID); c != nil {
			c.addOutput(e.Text)
		}
	case e.Type == chat.EventTodos:
		t.plan = e.Todos
	case e.Type == chat.EventUsage, e.Type == chat.EventSettings, e.Type == chat.EventAsk, e.Type == chat.EventAnswered:
	default:
		t.endReply()
		t.showBetweenReplies(e)
	}
}

func (t *transcript) showBetweenReplies(e chat.Event) {
	switch e.Type {
	case chat.EventReset:
		t.calls, t.plan = nil, nil
		t.add("", dim.on("── Session "+plain.Head(e.SessionID, 8)))
	case chat.EventMessage, chat.EventSteered:
		t.showTyped(e.Text)
	case chat.EventToolCall:
		t.calls = append(last(t.calls, keptCalls), &call{start: e})
	case chat.EventToolResult:
		if c := t.find(e.CallID); c != nil {
			e.Edits = nil // They hold whole files, and the diff is enough here.
			c.result = e
			t.showCall(c)
			c.output = ""
		}
	case chat.EventNotice, chat.EventRetry:
		t.say(yellow, e.Text)
	case chat.EventDone:
		t.calls = slices.DeleteFunc(t.calls, func(c *call) bool { return c.running() && c.start.CallID != "" }) // The user's own command has no ID, and runs on.
		t.showEnd(e)
	}
}

func (t *transcript) showTyped(text string) {
	t.add("")
	t.add(firstRows(wrapAfter(blue.on("› "), bold.rows(plain.Head(text, 8000)), t.width), 12, "")...)
	t.add("")
}

func (t *transcript) endReply() {
	if t.replying {
		t.add(t.reply.unfinished(t.width)...)
		t.reply = markdown{}
		t.add("")
	}
	t.replying, t.thought = false, ""
}

func (t *transcript) find(callID string) *call {
	for _, c := range slices.Backward(t.calls) {
		if c.start.CallID == callID && c.running() {
			return c
		}
	}
	return nil
}

func (c *call) title() string {
	mark := green.on("● ")
	if c.running() {
		mark = dim.on("● ")
	} else if c.result.Failed {
		mark = red.on("✗ ")
	}
	return mark + safeLine(c.start.Text)
}

// showCall adds a line for a call, and a little of its diff, its output or why it failed.
func (t *transcript) showCall(c *call) {
	const opens = " (Ctrl-O opens the call)"
	var detail []string
	switch r := c.result; {
	case r.Denied: // A notice has said why.
	case r.Failed && c.start.Kind == chat.KindExecute:
		detail = last(wrapAfter("", withoutEmpty(dim.rows(plain.Tail(r.Text, 1000))), t.width-2), 5)
	case r.Failed:
		detail = firstRows(wrapAfter("", red.rows(plain.Head(r.Text, 4000)), t.width-2), 8, opens)
	case r.Diff != "":
		if detail = diffRows(r.Diff); len(detail) > 2 && c.start.Path != "" && strings.Count(r.Diff, "\n+++ ") == 1 {
			detail = detail[2:] // The title names the file.
		}
		detail = firstRows(detail, 14, opens)
	case c.start.Kind == chat.KindExecute:
		detail = last(withoutEmpty(dim.rows(strings.TrimSpace(plain.Tail(outputIn(r.Text), 1000)))), 2)
	}
	t.add(fit(c.title(), t.width))
	for _, row := range detail {
		t.add(fit("  "+row, t.width))
	}
}

// outputIn returns what a command wrote, from the result that says that it succeeded.
// The live output would do too, but a resumed session has only the result.
func outputIn(result string) string {
	return result[:max(strings.LastIndex(result, "[Exit code 0.]"), 0)]
}

func withoutEmpty(rows []string) []string {
	return slices.DeleteFunc(rows, func(row string) bool { return row == "" })
}

// whole returns all that there is to see of a call.
func (c *call) whole() []string {
	return slices.Concat(bold.rows(c.start.Script), diffRows(c.result.Diff), style("").rows(cmp.Or(c.result.Text, c.output)))
}

func (t *transcript) showCommand(e chat.Event) {
	switch {
	case e.Type == chat.EventDone:
		e.Changed = nil
		t.showEnd(e)
	case e.Command == "/diff":
		t.add(diffRows(e.Text)...)
	default:
		t.say("", e.Text)
	}
}

func (t *transcript) showEnd(e chat.Event) {
	switch e.StopReason {
	case chat.StopError:
		t.say(red, e.Text)
	case chat.StopCancelled:
		t.say(yellow, "Stopped.")
	}
	if len(e.Changed) > 0 {
		t.say(dim, fmt.Sprintf("Changed %s. Ctrl-Y reviews, and /undo takes it back.", plain.Count(len(e.Changed), "file")))
	}
}

// live returns the rows of the work under way, which are drawn again as they change.
func (t *transcript) live() (rows []string) {
	rows = wrapAfter("", t.reply.unfinished(t.width), t.width)
	if t.thought != "" {
		rows = append(rows, last(wrapAfter("", dim.rows(strings.TrimSpace(t.thought)), t.width), 2)...)
	}
	for _, c := range t.calls {
		if c.running() {
			rows = append(rows, c.title())
			for _, row := range last(dim.rows(plain.Tail(c.output, 4000)), 5) {
				rows = append(rows, "  "+row)
			}
		}
	}
	return rows
}

// planRows returns the plan from just before its first open item, while it has one.
func (t *transcript) planRows() (rows []string) {
	open := slices.IndexFunc(t.plan, func(item chat.Todo) bool { return item.Status == "pending" || item.Status == "in_progress" })
	if open < 0 {
		return nil
	}
	for _, item := range t.plan[max(open-1, 0):] {
		mark, s := "✗ ", dim
		switch item.Status {
		case "pending":
			mark = "○ "
		case "in_progress":
			mark, s = "▸ ", cyan
		case "done":
			mark = "✓ "
		}
		rows = append(rows, s.on(mark+safeLine(item.Content)))
	}
	return firstRows(rows, 5, "")
}
