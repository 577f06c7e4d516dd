package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"belay/internal/chat"
	"belay/internal/config"
	"belay/internal/plain"
	"belay/memory"
)

// The context is measured in bytes, as no tokeniser is at hand. The rate starts
// out cautious for code, and then follows what the server counts.
const (
	firstRate = 3
	maxRate   = 4 // what comes next may be denser than what has been
)

func (t *turn) rate() float64 {
	if r := t.stored.Rate; r.Model == t.model.String() {
		return r.BytesPerToken
	}
	return firstRate
}

// calibrate learns the rate from the tokens that a server counted in a request. A
// count that no tokeniser could give is not of the whole request.
func (t *turn) calibrate(req chat.Request, tokens int) {
	if rate := float64(sizeOfRequest(req)) / float64(tokens); 1 <= rate && rate <= 2*maxRate {
		t.stored.Rate = memory.Rate{Model: t.model.String(), BytesPerToken: min(rate, maxRate)}
	}
}

func (t *turn) tokens(bytes int) int { return int(float64(bytes) / t.rate()) }

// window returns the size of the model's context, in tokens.
func (t *turn) window() int { return windowOf(t.set, t.model) }

func windowOf(set config.Settings, m Model) int {
	return cmp.Or(set.MaxContextTokens, m.Window(), config.DefaultWindow)
}

// capacity is the window in bytes.
func (t *turn) capacity() int { return int(float64(t.window()) * t.rate()) }

// room returns the bytes that the window has left for messages.
func (t *turn) room() int {
	return t.capacity() - sizeOfRequest(t.head())
}

// budget returns the size of the largest result for each of a reply's calls:
// 32 KB, or a quarter of the window if that is less. Together they must fit too.
func (t *turn) budget(calls int) int {
	return max(400, min(32<<10, t.capacity()/4, t.room()*40/100/max(1, calls)))
}

const (
	// framing is what a message, a call or a tool takes besides its text.
	framing = 80
	// imageSize is about what an image takes, once a server has scaled it down.
	imageSize = 1500 * firstRate
)

func sizeOfRequest(req chat.Request) int {
	size := len(req.System)
	for _, spec := range req.Tools {
		size += framing + len(spec.Name) + len(spec.Description) + len(spec.Schema)
	}
	for _, m := range req.Messages {
		size += sizeOf(m)
	}
	return size
}

func sizeOf(m chat.Message) int {
	size := framing + len(m.Text) + len(m.Images)*imageSize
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
	if c.Summary != "" {
		messages = append(messages, chat.Message{Role: chat.User, Text: c.Summary})
	}
	for i := c.From; i < len(t.stored.Entries); i++ {
		e := t.stored.Entries[i]
		if t.isDropped(i, c) {
			e.Text, e.Images = dropped, nil
		}
		if !e.Rewound {
			messages = append(messages, e.Message)
		}
	}
	return messages
}

const dropped = "[This output was dropped to save room. Make the call again if you need it.]"

// isDropped reports whether the entry at an index is a result that the context leaves out.
func (t *turn) isDropped(i int, c memory.Context) bool {
	e := &t.stored.Entries[i]
	return e.Role == chat.Result && i < c.Cleared && !e.Pinned && (len(e.Text) > 3*len(dropped) || e.Images != nil)
}

// inContext reports whether the model sees the whole of the entry at an index.
func (t *turn) inContext(i int) bool {
	c := t.stored.Context
	return c.From <= i && i < len(t.stored.Entries) && !t.stored.Entries[i].Rewound && !t.isDropped(i, c)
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
	if t.used(t.stored.Context) > room-t.capacity()/5 {
		if err := t.compact(ctx, false); err != nil && !errors.Is(err, errCompact) {
			return chat.Request{}, err
		}
		if t.used(t.stored.Context) > room {
			return chat.Request{}, fmt.Errorf("the conversation does not fit a window of %d tokens: raise max-context-tokens, or begin a new session", t.window())
		}
	}
	t.env.Seen.Sent(t.inContext)
	req := t.head()
	req.Messages, req.TextOnly = append(req.Messages, t.messages(t.stored.Context)...), textOnly
	if t.heldToSchema() {
		t.holdToPossibleCalls(ctx, &req)
	}
	return req, nil
}

// clip keeps the head and the tail of a text that is longer than budget.
func clip(text string, budget int) string {
	if len(text) <= budget {
		return text
	}
	half := max(budget-100, 0) / 2
	return fmt.Sprintf("%s\n[%d bytes cut. Ask for a smaller part to see them.]\n%s", plain.Head(text, half), len(text)-2*half, plain.Tail(text, half))
}
