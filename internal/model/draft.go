package model

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"encoding/json"
	"strings"

	"belay/internal/chat"
)

// A draft is a reply that is still arriving.
type draft struct {
	parser   textParser
	calls    calls
	usage    chat.Usage
	cost     *float64 // as the server reports it, if it does
	finished bool     // the model has stopped
	cut      bool     // it was stopped early
	filtered bool     // a content filter stopped it
	size     int      // bytes of text, reasoning and calls
	tail     []byte   // the last of those bytes
}

func newDraft(f requestFormat, req chat.Request) *draft {
	return &draft{parser: textParser{tools: f.callable(req), expectsCalls: req.TextCalls}}
}

// add takes in a delta, and emits what the user can see of it.
func (d *draft) add(next delta, emit func(chat.Event)) {
	if next.recounted {
		d.usage.In = 0
	}
	d.usage.In, d.usage.Out = max(d.usage.In, next.usage.In), max(d.usage.Out, next.usage.Out)
	d.usage.Cached = min(max(d.usage.Cached, next.usage.Cached), d.usage.In)
	d.usage.Written = min(max(d.usage.Written, next.usage.Written), d.usage.In-d.usage.Cached)
	d.cost = cmp.Or(next.cost, d.cost)
	d.finished, d.cut, d.filtered = d.finished || next.finished, d.cut || next.cut, d.filtered || next.filtered

	d.grow(next.thought)
	emitText(chat.EventReasoning, next.thought, emit)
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

// repeatsItself reports whether the reply has come to say one phrase over and over.
func (d *draft) repeatsItself() bool {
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
		Message:  chat.Message{Role: chat.Assistant, Text: d.parser.text.String(), Calls: calls, Extra: reasoning},
		Usage:    usage,
		Cut:      d.cut,
		Filtered: d.filtered,
	}
}

// idLength is that of a call's id. Mistral takes only nine letters and digits.
const idLength = 9

// A callDelta is the next piece of a tool call.
type callDelta struct {
	index          *int
	id, name, args string
	extra          map[string]json.RawMessage // for [chat.Call.Extra]
}

// calls assembles a reply's tool calls from their pieces. A piece's index and id should
// each say where it belongs, but servers omit either, or keep it constant.
type calls struct {
	list    []*call
	byIndex map[int]*call
	byID    map[string]*call
}

type call struct {
	id, name string // the id is the server's
	args     strings.Builder
	extra    map[string]json.RawMessage
	// renamed is set when the name comes again after the arguments have begun. It
	// is a mere repeat unless whole arguments are then followed by new ones.
	renamed bool
}

func (cs *calls) add(piece callDelta) {
	id, name, args := piece.id, piece.name, piece.args
	if id == "null" {
		id = ""
	}
	c := cs.current(piece.index, id)
	if c == nil {
		c = cs.start()
	} else if c.endedBy(id, name, args) {
		if name == "" && args != "" {
			name = c.name // it came just before, and looked like a repeat
		}
		c = cs.start()
	}

	if name != c.name {
		c.name += name
	} else if name != "" && c.args.Len() > 0 {
		c.renamed = true
	}
	c.id = cmp.Or(c.id, id)
	c.args.WriteString(args)
	if piece.extra != nil {
		c.extra = piece.extra
	}
	cs.byID[c.id] = c
	if piece.index != nil {
		cs.byIndex[*piece.index] = c
	}
}

// current returns the call that a piece would continue, or nil.
func (cs *calls) current(index *int, id string) *call {
	switch {
	case index != nil:
		return cs.byIndex[*index]
	case id != "" && cs.byID[id] != nil:
		return cs.byID[id]
	case len(cs.list) > 0:
		return cs.list[len(cs.list)-1]
	}
	return nil
}

func (cs *calls) start() *call {
	if cs.list == nil {
		cs.byIndex, cs.byID = map[int]*call{}, map[string]*call{}
	}
	c := new(call)
	cs.list = append(cs.list, c)
	return c
}

// endedBy reports whether a piece begins another call in c's place.
func (c *call) endedBy(id, name, args string) bool {
	switch {
	case id != "" && c.id != "" && id != c.id:
		// A few servers give every piece a fresh id, but name only the first.
		return name != "" || args == "" && isObject(c.args.String())
	case name != "" && c.name != "" && name != c.name:
		// Only a server that sends its ids properly splits a name.
		return id != "" || c.id == "" || c.args.Len() > 0
	default:
		return (name != "" || c.renamed) && strings.HasPrefix(args, "{") && isObject(c.args.String())
	}
}

// newCall returns a call under an id of our own, as a server's may recur.
func newCall(name, args string) chat.Call {
	return chat.Call{ID: rand.Text()[:idLength], Name: name, Args: args}
}

func (cs *calls) whole() []chat.Call {
	var whole []chat.Call
	for _, c := range cs.list {
		args := strings.TrimSpace(c.args.String())
		if c.name == "" && args == "" {
			continue
		}
		// No server takes back a call with no name, and the model must be told of its mistake.
		call := newCall(cmp.Or(c.name, "unnamed"), cmp.Or(args, "{}"))
		call.Extra = c.extra
		whole = append(whole, call)
	}
	return whole
}
