package model

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"strings"

	"belay/internal/chat"
)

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
