package acp

import (
	"encoding/base64"
	"fmt"
	"strings"
	"sync"

	sdk "github.com/coder/acp-go-sdk"

	"belay/internal/chat"
	"belay/internal/plain"
)

// A view shows a session's events in the client. It is the agent's front end.
type view struct {
	*session
	banner string // the model and sandbox that the user was last shown

	// The message or thought that is being streamed.
	streaming chat.EventType
	markdown  markdown

	mu    sync.Mutex
	calls map[string]*liveCall // those that have no result yet, by id
}

// Emit sends the updates that stand for an event.
func (v *view) Emit(e chat.Event) {
	if e.Type != v.streaming && e.Type != chat.EventSettings {
		v.endStream()
	}
	v.showMode(e)
	switch e.Type {
	case chat.EventStart:
		if banner := fmt.Sprintf("%s, sandbox: %s", e.Model, e.Sandbox); banner != v.banner {
			v.banner = banner
			v.notice(banner)
		}
	case chat.EventMessage, chat.EventSteered:
		if e.Past { // The client has shown what the user sent through it.
			v.showMessage(e)
		}
	case chat.EventReasoning, chat.EventText:
		if e.Command != "" {
			v.say(commandReply(e))
		} else {
			v.streaming = e.Type
			v.stream(v.markdown.write(plain.Prose(e.Text)))
		}
	case chat.EventNotice, chat.EventRetry:
		v.notice(e.Text)
	case chat.EventUsage:
		if e.Past { // The usage is reported only as it changes.
			return
		}
		v.update(sdk.SessionUpdate{UsageUpdate: &sdk.SessionUsageUpdate{
			Used: int64(e.Context), Size: int64(e.Window), Cost: &sdk.Cost{Amount: e.Usage.CostUSD, Currency: "USD"},
		}})
	case chat.EventToolCall:
		v.beginCall(e)
	case chat.EventToolOutput:
		v.addOutput(e)
	case chat.EventToolResult:
		v.endCall(e)
	case chat.EventTodos:
		v.update(plan(e.Todos))
	case chat.EventDone:
		for id := range v.calls {
			v.endCall(chat.Event{CallID: id, Failed: true, Text: "The turn ended first."})
		}
	}
}

func (v *view) showMessage(e chat.Event) {
	v.update(sdk.UpdateUserMessageText(plain.Prose(e.Text)))
	for _, image := range e.Images {
		v.update(sdk.UpdateUserMessage(sdk.ImageBlock(base64.StdEncoding.EncodeToString(image.Data), image.Type)))
	}
}

func (v *view) stream(text string) {
	switch {
	case text == "":
	case v.streaming == chat.EventReasoning:
		v.update(sdk.UpdateAgentThoughtText(text))
	default:
		v.update(sdk.UpdateAgentMessageText(text))
	}
}

func (v *view) endStream() {
	if v.streaming != "" {
		v.stream(v.markdown.end() + blankLine)
		v.streaming = ""
	}
}

// blankLine ends each message, as clients join those that follow each other.
const blankLine = "\n\n"

func (s *session) say(markdown string) { s.update(sdk.UpdateAgentMessageText(markdown + blankLine)) }

func (s *session) notice(text string) { s.say(safeMarkdown("**Belay:** " + plain.Prose(text))) }

// commandReply keeps the lines and columns of a chat command's text.
func commandReply(e chat.Event) string {
	switch text := plain.Prose(e.Text); {
	case !strings.Contains(text, "\n"):
		return safeMarkdown(text)
	case e.Command == "/diff":
		return fenced("diff", text)
	default:
		return fenced("", text)
	}
}

// plan returns the to-do list in the protocol's three statuses.
func plan(todos []chat.Todo) sdk.SessionUpdate {
	var entries []sdk.PlanEntry
	for _, todo := range todos {
		entry := sdk.PlanEntry{Content: safeMarkdown(plain.Line(todo.Content)), Priority: sdk.PlanEntryPriorityMedium, Status: sdk.PlanEntryStatusPending}
		switch todo.Status {
		case "in_progress":
			entry.Status = sdk.PlanEntryStatusInProgress
		case "done":
			entry.Status = sdk.PlanEntryStatusCompleted
		case "failed":
			entry.Content += " (failed)"
		case "cancelled":
			continue
		}
		entries = append(entries, entry)
	}
	return sdk.UpdatePlan(entries...)
}
