package model

import (
	"bytes"
	"cmp"

	"belay/internal/chat"
)

// A draft is a reply that is still arriving.
type draft struct {
	parser   textParser
	calls    calls
	usage    chat.Usage
	finished bool   // the model has stopped
	cut      bool   // it was stopped early
	size     int    // bytes of text, reasoning and calls
	tail     []byte // the last of those bytes
}

func newDraft(f requestFormat, req chat.Request) *draft {
	return &draft{parser: textParser{tools: f.callable(req), expectsCalls: req.TextCalls}}
}

// add takes in a delta, and emits what the user can see of it.
func (d *draft) add(next delta, emit func(chat.Event)) {
	d.usage.In, d.usage.Out = max(d.usage.In, next.usage.In), max(d.usage.Out, next.usage.Out)
	d.usage.Cached = min(max(d.usage.Cached, next.usage.Cached), d.usage.In)
	d.finished, d.cut = d.finished || next.finished, d.cut || next.cut

	d.grow(next.thought)
	show(chat.EventReasoning, next.thought, emit)
	if next.text != "" {
		d.grow(next.text)
		d.parser.add(next.text, emit)
	}
	for _, piece := range next.calls {
		d.grow(piece.name + piece.args)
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

// reply ends the draft, and emits what was held back.
func (d *draft) reply(reasoning chat.Reasoning, emit func(chat.Event)) chat.Reply {
	calls := d.calls.whole()
	if d.cut && d.parser.expectsCalls && d.parser.stage == maybeCall {
		d.parser.takePending() // half a call is of no use to anyone
	}
	written := d.parser.end(calls == nil && !d.cut, emit)
	if text, ok := answerIn(written); ok {
		d.parser.show(text, emit)
	} else {
		calls = append(calls, written...)
	}
	usage := d.usage
	usage.Out = cmp.Or(usage.Out, estimateTokens(d.size))
	return chat.Reply{
		Message: chat.Message{Role: chat.Assistant, Text: d.parser.text.String(), Calls: calls, Extra: reasoning},
		Usage:   usage,
		Cut:     d.cut,
	}
}
