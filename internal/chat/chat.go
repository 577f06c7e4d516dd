// Package chat is the vocabulary that every layer shares: the messages of a
// conversation, the events of a turn, and the asks put to the user. It is plain
// data and imports nothing else of Belay's.
//
// The JSON names are public: sessions are stored, and events sent, in this form.
package chat

import (
	"bytes"
	"encoding/json"
	"iter"
	"maps"
	"slices"
)

// A Role says who wrote a message.
type Role string

// The roles. The system prompt is not a message: see [Request].
const (
	User      Role = "user"
	Assistant Role = "assistant"
	Result    Role = "tool"
)

// A Message is one entry of a conversation, as the model sees it. Its fields are the
// stored form, and [Message.Parts] is the view that model protocols translate from.
type Message struct {
	Role Role   `json:"role"`
	Text string `json:"text,omitempty"`
	// Images are those that the user attached, or that a call read.
	Images []Image `json:"images,omitempty"`

	// Calls are the tools that an assistant message asks for.
	Calls []Call `json:"calls,omitempty"`
	// CallID names the call that a result answers.
	CallID string `json:"callId,omitempty"`

	// Model wrote this assistant message. Only that model gets Extra back.
	Model string `json:"model,omitempty"`
	// Extra holds the fields, such as reasoning, that a server wants replayed.
	Extra map[string]json.RawMessage `json:"extra,omitempty"`

	// CacheMark asks the server to cache the request up to here. A request may have two.
	CacheMark bool `json:"-"`
}

// Equal reports whether two messages are the same in every field.
func (m Message) Equal(other Message) bool {
	return m.Role == other.Role && m.Text == other.Text && m.CallID == other.CallID && m.Model == other.Model &&
		m.CacheMark == other.CacheMark && sameExtra(m.Extra, other.Extra) &&
		slices.EqualFunc(m.Images, other.Images, func(a, b Image) bool { return a.Type == b.Type && bytes.Equal(a.Data, b.Data) }) &&
		slices.EqualFunc(m.Calls, other.Calls, func(a, b Call) bool {
			return a.ID == b.ID && a.Name == b.Name && a.Args == b.Args && sameExtra(a.Extra, b.Extra)
		})
}

func sameExtra(a, b map[string]json.RawMessage) bool {
	return maps.EqualFunc(a, b, func(a, b json.RawMessage) bool { return bytes.Equal(a, b) })
}

// A Part is one piece of a message: [Reasoning], [ToolResult], [Image], [Text] or [Call].
type Part interface{ isPart() }

type (
	// Reasoning is a message's Extra, which only the protocol that made it can read.
	Reasoning map[string]json.RawMessage
	// A ToolResult is the output of a call. Its Text may be empty.
	ToolResult struct{ CallID, Text string }
	// Text is what the user or the model wrote. It is never empty.
	Text string
)

func (Reasoning) isPart()  {}
func (ToolResult) isPart() {}
func (Image) isPart()      {}
func (Text) isPart()       {}
func (Call) isPart()       {}

// Parts yields the content of m, in the order in which [Part] lists the types.
func (m Message) Parts() iter.Seq[Part] {
	return func(yield func(Part) bool) {
		more := len(m.Extra) == 0 || yield(Reasoning(m.Extra))
		if m.Role == Result {
			more = more && yield(ToolResult{m.CallID, m.Text})
		}
		for _, image := range m.Images {
			more = more && yield(image)
		}
		if m.Role != Result && m.Text != "" {
			more = more && yield(Text(m.Text))
		}
		for _, call := range m.Calls {
			more = more && yield(call)
		}
	}
}

// A Call is the model's request to run a tool.
type Call struct {
	// ID is Belay's own, and unique in the session: servers' ids are not.
	ID   string `json:"id"`
	Name string `json:"name"`
	// Args is the argument text as the model wrote it, which may not be JSON.
	Args string `json:"args"`
	// Extra is like [Message.Extra].
	Extra map[string]json.RawMessage `json:"extra,omitempty"`
}

// A Tool describes a tool to the model.
type Tool struct {
	Name        string
	Description string
	Schema      json.RawMessage
}

// A Request is one call to a model.
type Request struct {
	System   string
	Messages []Message
	Tools    []Tool
	// TextOnly forbids calls. The tools stay listed, so a cached prefix holds.
	TextOnly bool

	// TextCalls has the model write its calls in its reply, in place of the server's
	// own tool calling. The reply has them as calls all the same.
	TextCalls bool
	// Possible, if set, narrows Tools to the calls that can succeed now. It is not
	// shown to the model, and counts only where [Abilities.Schema] does.
	Possible []Tool
	// MustCall leaves the model no reply but a call, where [Abilities.Schema] holds.
	MustCall bool
	// Steady asks a server that runs local models for little randomness, and has a
	// reply cut once it repeats itself.
	Steady bool
	// MaxCostUSD, if set, is the cost at which a long reply is cut.
	MaxCostUSD float64
	// CacheKey is the same for requests that begin alike, so a server can send them to one cache.
	CacheKey string
}

// Abilities are what is known of the ways in which a model can call tools.
type Abilities struct {
	// NoTools reports that it, or its server, has no tool calling.
	NoTools bool
	// Schema reports that its server can hold a reply to a JSON schema.
	Schema bool
	// Patches reports that it was trained on the tool apply_patch.
	Patches bool
}

// A Reply is a model's whole answer to a [Request].
type Reply struct {
	Message Message
	Usage   Usage
	// Counted reports that Usage.In is the server's own count, and no estimate.
	Counted bool
	// Cut reports that the answer was stopped early, for its length or its cost, or
	// by a filter. The calls of such a reply must not run.
	Cut bool
	// Filtered reports that it was a content filter that cut it.
	Filtered bool
	// Unpriced reports that Usage.CostUSD is zero because the price is not known.
	Unpriced bool
}

// Usage counts what model calls have consumed.
type Usage struct {
	In      int     `json:"inputTokens"`
	Cached  int     `json:"cachedTokens,omitempty"`     // the part of In that was read from a cache
	Written int     `json:"cacheWriteTokens,omitempty"` // the part of In that was written to a cache
	Out     int     `json:"outputTokens"`
	CostUSD float64 `json:"costUsd"`
}

// Add counts v into u.
func (u *Usage) Add(v Usage) {
	u.In += v.In
	u.Cached += v.Cached
	u.Written += v.Written
	u.Out += v.Out
	u.CostUSD += v.CostUSD
}

// A Todo is one item of the agent's plan.
type Todo struct {
	ID      string `json:"id"`
	Content string `json:"content"`
	Status  string `json:"status"`
	// Retries counts how often the item was taken up again after it failed.
	Retries int `json:"retries,omitempty"`
}
