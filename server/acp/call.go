package acp

import (
	"strings"
	"time"

	sdk "github.com/coder/acp-go-sdk"

	"belay/internal/chat"
	"belay/internal/plain"
	"belay/internal/workspace"
)

// An update replaces all that a call shows, so a running one shows only the end of
// its output, and not each time that it grows.
const (
	liveTail  = 8 << 10
	livePause = 100 * time.Millisecond
)

// A liveCall is a tool call that has no result yet.
type liveCall struct {
	id, title string
	kind      sdk.ToolKind
	terminal  *terminal // nil if the output is shown as text
	output    strings.Builder
	due       bool // an update is on its way
}

func kindOf(tool string) sdk.ToolKind {
	switch tool {
	case "read_file", "read_output", "read_memory", "read_session", "use_skill":
		return sdk.ToolKindRead
	case "edit_file", "write_file", "edit_files", "apply_patch":
		return sdk.ToolKindEdit
	case "glob_files", "grep", "explore", "search_sessions":
		return sdk.ToolKindSearch
	case "run_bash", "stop_command":
		return sdk.ToolKindExecute
	case "webfetch":
		return sdk.ToolKindFetch
	case "todo_write", "todo_append", "todo_update", "todo_list", "write_scratchpad", "read_scratchpad":
		return sdk.ToolKindThink
	}
	return sdk.ToolKindOther
}

// titleOf makes a call's title safe. Zed shows a command's as it is, so that has
// escapes only if it could hold a link or a tag.
func titleOf(e chat.Event) string {
	title := plain.Line(e.Text)
	if e.Tool == "run_bash" {
		title = strings.TrimPrefix(title, "Run ")
		if _, tag, _ := strings.Cut(title, "<"); !strings.Contains(tag, ">") && !strings.Contains(title, "](") {
			return title
		}
	}
	return inert(title)
}

func (v *view) beginCall(e chat.Event) {
	v.mu.Lock()
	defer v.mu.Unlock()
	call := &liveCall{id: e.CallID, title: titleOf(e), kind: kindOf(e.Tool)}
	u := &sdk.SessionUpdateToolCall{
		ToolCallId: sdk.ToolCallId(call.id), Name: new(plain.Line(e.Tool)), Title: call.title, Kind: call.kind, Status: sdk.ToolCallStatusPending,
	}
	if e.Path != "" {
		u.Locations = []sdk.ToolCallLocation{{Path: v.spell(e.Path)}}
	}
	if call.kind == sdk.ToolKindExecute && hasTerminals(v.client) {
		call.terminal = openTerminal(u)
	}
	v.calls[call.id] = call
	v.update(sdk.SessionUpdate{ToolCall: u})
}

func (v *view) addOutput(e chat.Event) {
	v.mu.Lock()
	defer v.mu.Unlock()
	call := v.calls[e.CallID]
	if call == nil {
		return
	}
	if call.output.WriteString(e.Text); call.due {
		return
	}
	call.due = true
	time.AfterFunc(livePause, func() {
		v.mu.Lock()
		defer v.mu.Unlock()
		if call.due = false; v.calls[call.id] != nil {
			v.update(sdk.SessionUpdate{ToolCallUpdate: call.showing(sdk.ToolCallStatusInProgress, call.output.String())})
		}
	})
}

// endCall shows a call's result, and moves the call to the places given, if any.
func (v *view) endCall(e chat.Event, places ...sdk.ToolCallLocation) {
	v.mu.Lock()
	defer v.mu.Unlock()
	u := v.calls[e.CallID].showing(ending(e.Failed), e.Text)
	if delete(v.calls, e.CallID); e.Edits != nil {
		u.Content = sdk.PatchSet(append(v.diffs(e.Edits), block(inert(plain.Prose(e.Text)))))
	}
	sdk.WithUpdateLocations(places)(u)
	v.update(sdk.SessionUpdate{ToolCallUpdate: u})
}

// showing returns the update after which a call shows a text.
func (c *liveCall) showing(status sdk.ToolCallStatus, text string) *sdk.SessionToolCallUpdate {
	u := &sdk.SessionToolCallUpdate{ToolCallId: sdk.ToolCallId(c.id), Status: sdk.PatchSet(status)}
	running := status == sdk.ToolCallStatusInProgress
	if c.terminal != nil {
		c.terminal.show(u, plain.Prose(text), running)
		return u
	}
	if running {
		text = plain.Tail(text, liveTail)
	}
	u.Content = sdk.PatchSet([]sdk.ToolCallContent{block(fenced("", plain.Prose(text)))})
	return u
}

func ending(failed bool) sdk.ToolCallStatus {
	if failed {
		return sdk.ToolCallStatusFailed
	}
	return sdk.ToolCallStatusCompleted
}

func block(markdown string) sdk.ToolCallContent { return sdk.ToolContent(sdk.TextBlock(markdown)) }

// diffs shows edits with nothing in them hidden.
func (s *session) diffs(edits []chat.Edit) (content []sdk.ToolCallContent) {
	exact := func(text string) string { return plain.Exact(strings.ReplaceAll(text, "\r\n", "\n")) }
	for _, e := range edits {
		if e.Before == nil {
			content = append(content, sdk.ToolDiffContent(s.spell(e.Path), exact(e.After)))
		} else {
			content = append(content, sdk.ToolDiffContent(s.spell(e.Path), exact(e.After), exact(*e.Before)))
		}
	}
	return content
}

// firstChanges returns where each edit begins, for the files that are not new.
func (s *session) firstChanges(edits []chat.Edit) (places []sdk.ToolCallLocation) {
	for _, e := range edits {
		if e.Before == nil {
			continue
		}
		if changed := workspace.LineEdits(*e.Before, e.After); len(changed) > 0 {
			line := 1 + strings.Count((*e.Before)[:changed[0].Start], "\n")
			places = append(places, sdk.ToolCallLocation{Path: s.spell(e.Path), Line: new(int64(line))})
		}
	}
	return places
}
