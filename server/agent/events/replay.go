package events

import (
	"cmp"
	"encoding/json"
	"strings"

	"belay/internal/chat"
	"belay/internal/plain"
	"belay/memory"
	"belay/server/agent/markup"
	"belay/tools"
)

// Replay returns the events that stand for a stored session. resolve turns a path
// that the model gave into an absolute one.
func Replay(session memory.Export, resolve func(string) (string, error)) (past []chat.Event) {
	results := map[string]memory.Entry{}
	for _, entry := range session.Transcript {
		if entry.Role == chat.Result {
			results[entry.CallID] = entry
		}
	}
	for _, entry := range session.Transcript {
		var events []chat.Event
		switch {
		case entry.Typed != "" && entry.Steer > 0:
			events = append(events, chat.Event{Type: chat.EventSteered, Steer: entry.Steer, Text: entry.Typed, Images: entry.Images})
		case entry.Typed != "":
			events = append(events, chat.Event{Type: chat.EventMessage, Text: entry.Typed, Images: entry.Images})
		case entry.Role == chat.Assistant && entry.Text != "":
			events = append(events, chat.Event{Type: chat.EventText, Text: entry.Text})
		}
		for _, call := range entry.Calls {
			events = append(events, replayCall(call, results[call.ID], resolve)...)
		}
		for _, e := range events {
			e.Past, e.Turn, e.Rewound = true, entry.Turn, entry.Rewound
			past = append(past, e)
		}
	}
	if len(session.Todos) > 0 {
		past = append(past, chat.Event{Type: chat.EventTodos, Past: true, Todos: session.Todos})
	}
	return append(past, chat.Event{Type: chat.EventUsage, Past: true, Usage: &session.Usage, Context: session.Fill.Tokens, Window: session.Fill.Window})
}

// replayCall returns a call and its result. A call that a crash interrupted has no
// stored result, and one from an older Belay has no stored title.
func replayCall(call chat.Call, result memory.Entry, resolve func(string) (string, error)) []chat.Event {
	var args struct {
		Path, Command, Pattern, URL string
		Old                         *string `json:"old_string"`
		New                         string  `json:"new_string"`
	}
	_ = json.Unmarshal([]byte(call.Args), &args) // If they are broken, the result says so.

	shown := result.Shown
	begin := chat.Event{
		Type: chat.EventToolCall, CallID: call.ID, Tool: call.Name, Kind: tools.KindOf(call.Name), Args: call.Args,
		Text: cmp.Or(shown.Title, plain.Brief(call.Name+" "+cmp.Or(args.Command, args.Pattern, args.URL, args.Path), 100)),
	}
	switch {
	case begin.Kind == chat.KindExecute:
		begin.Script = args.Command
	case args.Path != "" && (begin.Kind == chat.KindRead || begin.Kind == chat.KindEdit):
		begin.Path, _ = resolve(args.Path) // A path that was refused leads nowhere.
	}

	end := chat.Event{
		Type: chat.EventToolResult, CallID: call.ID, Tool: call.Name, Diff: shown.Diff, Denied: shown.Denied,
		Text:   cmp.Or(markup.Unwrap("external_document", markup.Unwrap("tool_result", result.Text)), "Interrupted."),
		Failed: result.Failed || result.CallID == "",
	}
	switch {
	case end.Failed:
		end.Fault, _, _ = strings.Cut(cmp.Or(shown.Fault, end.Text), "\n")
	case args.Old != nil && begin.Path != "":
		end.Edits = []chat.Edit{{Path: begin.Path, Before: args.Old, After: args.New}}
	}
	return []chat.Event{begin, end}
}
