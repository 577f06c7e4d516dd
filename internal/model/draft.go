package model

import (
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
		d.size += len(thought)
		emit(chat.Event{Type: chat.EventReasoning, Text: thought})
	}
	if text := delta.text(); text != "" {
		d.size += len(text)
		d.prose.add(text, emit)
	}
	for _, piece := range delta.ToolCalls {
		d.size += len(piece.Function.Name) + len(piece.Function.Arguments)
		d.calls.add(piece)
	}
}

// cut reports whether the server stopped the model. No other finish reason is
// trusted: servers say "stop" with calls, and "tool_calls" with none.
func (d *draft) cut() bool {
	return slices.Contains([]string{"length", "max_tokens", "model_length", "content_filter"}, strings.ToLower(d.finish))
}

// reply ends the draft, and emits what was held back.
func (d *draft) reply(emit func(chat.Event)) chat.Reply {
	calls := d.calls.whole()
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
