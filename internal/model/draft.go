package model

import (
	"bytes"
	"cmp"
	"slices"
	"strings"

	"belay/internal/chat"
)

// A draft is a reply that is still arriving.
type draft struct {
	prose     prose
	reasoning reasoning
	calls     calls
	usage     chat.Usage
	finish    string // the server's reason for stopping, once it has given one
	size      int    // bytes of text, reasoning and calls
	tail      []byte // the last of those bytes
}

func newDraft(f form, req chat.Request) *draft {
	return &draft{prose: prose{tools: f.callable(req), invited: req.TextCalls}}
}

// add takes in a chunk, and emits what the user can see of it.
func (d *draft) add(ch chunk, emit func(chat.Event)) {
	if ch.Usage != nil {
		ch.Usage.into(&d.usage)
	}
	for _, c := range ch.Choices {
		if !d.cut() {
			d.finish = cmp.Or(c.FinishReason, d.finish)
		}
	}

	delta := ch.delta()
	d.reasoning.add(delta)
	if thought := delta.thought(); thought != "" {
		d.grow(thought)
		emit(chat.Event{Type: chat.EventReasoning, Text: thought})
	}
	if text := delta.text(); text != "" {
		d.grow(text)
		d.prose.add(text, emit)
	}
	for _, piece := range delta.ToolCalls {
		d.grow(piece.Function.Name + string(piece.Function.Arguments))
		d.calls.add(piece)
	}
}

// A reply is taken to loop once this many bytes repeat a phrase of up to maxPhrase.
const (
	loopSize  = 1536
	maxPhrase = 384
)

func (d *draft) grow(text string) {
	d.size, d.tail = d.size+len(text), append(d.tail, text...)
	if len(d.tail) > 2*loopSize {
		d.tail = d.tail[:copy(d.tail, d.tail[len(d.tail)-loopSize:])]
	}
}

// loops reports whether the reply has come to say one phrase over and over.
func (d *draft) loops() bool {
	if len(d.tail) < loopSize {
		return false
	}
	tail := d.tail[len(d.tail)-loopSize:]
	return bytes.Contains(tail[1:], tail[:loopSize-maxPhrase])
}

// cut reports whether the server stopped the model. No other finish reason is
// trusted: servers say "stop" with calls, and "tool_calls" with none.
func (d *draft) cut() bool {
	return slices.Contains([]string{"length", "max_tokens", "model_length", "content_filter"}, strings.ToLower(d.finish))
}

// reply ends the draft, and emits what was held back.
func (d *draft) reply(emit func(chat.Event)) chat.Reply {
	calls := d.calls.whole()
	if d.cut() && d.prose.invited && d.prose.stage == doubtful {
		d.prose.take() // half a call is of no use to anyone
	}
	printed := d.prose.end(calls == nil && !d.cut(), emit)
	if text, ok := answerIn(printed); ok {
		d.prose.show(text, emit)
	} else {
		calls = append(calls, printed...)
	}
	usage := d.usage
	usage.Out = cmp.Or(usage.Out, estimateTokens(d.size))
	return chat.Reply{
		Message: chat.Message{Role: chat.Assistant, Text: d.prose.text.String(), Calls: calls, Extra: d.reasoning.fields()},
		Usage:   usage,
		Cut:     d.cut(),
	}
}
