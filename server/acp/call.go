package acp

import (
	"strings"
	"time"

	sdk "github.com/coder/acp-go-sdk"

	"belay/internal/chat"
	"belay/internal/debuglog"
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

// titleOf makes a call's title safe. Zed shows a command's as it is, so that has
// escapes only if it could hold a link or a tag.
func titleOf(e chat.Event) string {
	title := plain.Line(e.Text)
	if e.Script != "" {
		title = plain.Line(plain.Brief(e.Script, 100))
		if _, tag, _ := strings.Cut(title, "<"); !strings.Contains(tag, ">") && !strings.Contains(title, "](") {
			return title
		}
	}
	return safeMarkdown(title)
}

func (v *view) beginCall(e chat.Event) {
	v.mu.Lock()
	defer v.mu.Unlock()
	call := &liveCall{id: e.CallID, title: titleOf(e), kind: sdk.ToolKind(e.Kind)}
	u := &sdk.SessionUpdateToolCall{
		ToolCallId: sdk.ToolCallId(call.id), Name: new(plain.Line(e.Tool)), Title: call.title, Kind: call.kind, Status: sdk.ToolCallStatusPending,
	}
	if e.Path != "" {
		u.Locations = []sdk.ToolCallLocation{{Path: v.clientPath(e.Path)}}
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
	call.output.WriteString(e.Text)
	if call.due {
		return
	}
	call.due = true
	time.AfterFunc(livePause, func() {
		defer debuglog.Recover(nil) // Only this update is lost: the call still ends with its result.
		v.mu.Lock()
		defer v.mu.Unlock()
		call.due = false
		if v.calls[call.id] != nil {
			v.update(sdk.SessionUpdate{ToolCallUpdate: call.updateShowing(sdk.ToolCallStatusInProgress, call.output.String())})
		}
	})
}

// endCall shows a call's result, and moves the call to where its edits begin.
func (v *view) endCall(e chat.Event) {
	v.mu.Lock()
	defer v.mu.Unlock()
	u := v.calls[e.CallID].updateShowing(finalStatus(e.Failed), e.Text)
	delete(v.calls, e.CallID)
	if e.Edits != nil {
		u.Content = sdk.PatchSet(append(v.diffs(e.Edits), textContent(safeMarkdown(plain.Prose(e.Text)))))
	}
	if !e.Past { // A past edit has only the text that it replaced.
		sdk.WithUpdateLocations(v.firstChanges(e.Edits))(u)
	}
	v.update(sdk.SessionUpdate{ToolCallUpdate: u})
}

// updateShowing returns the update after which a call shows a text.
func (c *liveCall) updateShowing(status sdk.ToolCallStatus, text string) *sdk.SessionToolCallUpdate {
	u := &sdk.SessionToolCallUpdate{ToolCallId: sdk.ToolCallId(c.id), Status: sdk.PatchSet(status)}
	running := status == sdk.ToolCallStatusInProgress
	if c.terminal != nil {
		c.terminal.show(u, plain.Prose(text), running)
		return u
	}
	if running {
		text = plain.Tail(text, liveTail)
	}
	u.Content = sdk.PatchSet([]sdk.ToolCallContent{textContent(fenced("", plain.Prose(text)))})
	return u
}

func finalStatus(failed bool) sdk.ToolCallStatus {
	if failed {
		return sdk.ToolCallStatusFailed
	}
	return sdk.ToolCallStatusCompleted
}

func textContent(markdown string) sdk.ToolCallContent {
	return sdk.ToolContent(sdk.TextBlock(markdown))
}

// diffs shows edits with nothing in them hidden.
func (s *session) diffs(edits []chat.Edit) (content []sdk.ToolCallContent) {
	exact := func(text string) string { return plain.Exact(strings.ReplaceAll(text, "\r\n", "\n")) }
	for _, e := range edits {
		if e.Before == nil {
			content = append(content, sdk.ToolDiffContent(s.clientPath(e.Path), exact(e.After)))
		} else {
			content = append(content, sdk.ToolDiffContent(s.clientPath(e.Path), exact(e.After), exact(*e.Before)))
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
			places = append(places, sdk.ToolCallLocation{Path: s.clientPath(e.Path), Line: new(int64(line))})
		}
	}
	return places
}
