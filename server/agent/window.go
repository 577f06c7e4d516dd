package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"belay/internal/chat"
	"belay/internal/config"
	"belay/memory"
)

// The context is measured in bytes, as no tokeniser is at hand. This is a cautious
// rate for code.
const bytesPerToken = 3

// window returns the size of the model's context, in tokens.
func (t *turn) window() int {
	return cmp.Or(t.set.MaxContextTokens, t.model.Window(), config.DefaultWindow)
}

// room returns the bytes that the window has left for messages.
func (t *turn) room() int {
	room := t.window()*bytesPerToken - len(t.systemPrompt())
	for _, spec := range t.tools.Specs() {
		room -= len(spec.Name) + len(spec.Description) + len(spec.Schema) + framing
	}
	return room
}

// budget returns the size of the largest result for each of a reply's calls:
// 32 KB, or a quarter of the window if that is less. Together they must fit too.
func (t *turn) budget(calls int) int {
	return max(400, min(32<<10, t.window()*bytesPerToken/4, t.room()*40/100/max(1, calls)))
}

// framing is what a message, a call or a tool takes besides its text.
const framing = 80

func sizeOf(m chat.Message) int {
	size := framing + len(m.Text)
	for _, extra := range m.Extra {
		size += len(extra)
	}
	for _, call := range m.Calls {
		size += framing + len(call.Name) + len(call.Args)
	}
	return size
}

// messages returns what the model sees of the transcript.
func (t *turn) messages(c memory.Context) (messages []chat.Message) {
	const dropped = "[This output was dropped to save room. Make the call again if you need it.]"
	if c.Summary != "" {
		messages = append(messages, chat.Message{Role: chat.User, Text: c.Summary})
	}
	for i := c.From; i < len(t.stored.Entries); i++ {
		e := t.stored.Entries[i]
		if e.Role == chat.Result && i < c.Cleared && len(e.Text) > 3*len(dropped) {
			e.Text = dropped
		}
		if !e.Rewound {
			messages = append(messages, e.Message)
		}
	}
	return messages
}

func (t *turn) used(c memory.Context) (size int) {
	for _, m := range t.messages(c) {
		size += sizeOf(m)
	}
	return size
}

// request returns the next request, having compacted the context if it fills 80%
// of the window.
func (t *turn) request(ctx context.Context, textOnly bool) (chat.Request, error) {
	room := t.room()
	if t.used(t.stored.Context) > room-t.window()*bytesPerToken/5 {
		if err := t.compact(ctx, false); err != nil && !errors.Is(err, errCompact) {
			return chat.Request{}, err
		}
		if t.used(t.stored.Context) > room {
			return chat.Request{}, fmt.Errorf("the conversation does not fit a window of %d tokens: raise max-context-tokens, or begin a new session", t.window())
		}
	}
	return chat.Request{System: t.systemPrompt(), Tools: t.tools.Specs(), Messages: t.messages(t.stored.Context), TextOnly: textOnly}, nil
}
