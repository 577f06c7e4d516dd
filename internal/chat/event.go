package chat

import "slices"

// An EventType says what an [Event] reports, and so which of its fields are set.
type EventType string

// The event types, in the order in which a turn tends to bring them.
const (
	EventStart      EventType = "start"       // Turn, Model, Mode, Sandbox
	EventSteered    EventType = "steered"     // Turn, Steer, Text: the message, which the model now has
	EventReasoning  EventType = "reasoning"   // Text: the next piece
	EventText       EventType = "text"        // Text: the next piece of the reply
	EventRetry      EventType = "retry"       // Text: why. The reply so far is void
	EventUsage      EventType = "usage"       // Usage: the session's total; Context, Window
	EventToolCall   EventType = "tool_call"   // CallID, Tool, Kind, Text: a one-line title; Path, Script
	EventToolOutput EventType = "tool_output" // CallID, Text: live output of a command
	EventToolResult EventType = "tool_result" // CallID, Tool, Text, Failed, Denied, Fault, Diff
	EventTodos      EventType = "todos"       // Todos: the whole plan
	EventNotice     EventType = "notice"      // Text: something the user should know; Denied
	EventDone       EventType = "done"        // StopReason, Cause, Text, Changed, Check, Findings
)

// These types go only to clients that subscribe, as other programs do not expect them.
const (
	EventMessage  EventType = "message"  // Turn, Text: the user's message that began the turn
	EventAsk      EventType = "ask"      // Ask
	EventAnswered EventType = "answered" // Ask: the one that is closed; Text: the chosen option
	EventSettings EventType = "settings" // Mode or Model: what the user has chosen
	EventReset    EventType = "reset"    // The session's past follows, in place of all that was shown
)

// Basic reports whether every client gets events of this type.
func (t EventType) Basic() bool {
	return !slices.Contains([]EventType{EventMessage, EventAsk, EventAnswered, EventSettings, EventReset}, t)
}

// A ToolKind says what sort of work a tool does.
type ToolKind string

// The kinds of tool.
const (
	KindRead    ToolKind = "read"
	KindSearch  ToolKind = "search"
	KindEdit    ToolKind = "edit"
	KindExecute ToolKind = "execute"
	KindFetch   ToolKind = "fetch"
	KindThink   ToolKind = "think"
	KindOther   ToolKind = "other"
)

// A StopReason says why a turn ended.
type StopReason string

// The stop reasons.
const (
	StopDone      StopReason = "done"
	StopLimit     StopReason = "limit"
	StopCancelled StopReason = "cancelled"
	StopError     StopReason = "error"
)

// An Event is one thing that happened in a session. Its text comes from models,
// files and commands: a front end must show it as text and nothing more.
type Event struct {
	Type      EventType `json:"type"`
	SessionID string    `json:"sessionId"`
	// Seq numbers a session's events in this process, from one. Past marks an event
	// that was rebuilt from the store, which has no number.
	Seq  int  `json:"seq,omitempty"`
	Past bool `json:"past,omitempty"`
	// Rewound marks a past event that a rewind has taken out of the conversation.
	Rewound bool `json:"-"`
	// Command names the chat command that a text or done event belongs to. One may
	// run in the middle of a turn.
	Command string `json:"command,omitempty"`

	Turn    int    `json:"turn,omitempty"`
	Steer   int    `json:"steer,omitempty"` // numbers the messages that steer a turn, from one
	Model   string `json:"model,omitempty"`
	Mode    string `json:"mode,omitempty"`
	Sandbox string `json:"sandbox,omitempty"`

	Images []Image `json:"-"` // those of the user's message
	Ask    *Ask    `json:"ask,omitempty"`

	CallID string   `json:"callId,omitempty"`
	Tool   string   `json:"tool,omitempty"`
	Kind   ToolKind `json:"kind,omitempty"`
	Args   string   `json:"-"` // the arguments of a past call
	// Path is the file that a call reads or edits, and Script the command that it runs.
	Path   string `json:"path,omitempty"`
	Script string `json:"script,omitempty"`
	Failed bool   `json:"failed,omitempty"`
	// Denied marks the notice and the result of a call that was not permitted.
	Denied bool `json:"denied,omitempty"`
	// Fault says in one line why a call failed.
	Fault string `json:"fault,omitempty"`
	Diff  string `json:"diff,omitempty"`
	// Edits are the changes that Diff describes, unless it moves or deletes a file.
	Edits []Edit `json:"-"`

	Todos []Todo `json:"todos,omitempty"`
	Usage *Usage `json:"usage,omitempty"`
	// Context is how many tokens of the Window the last model call took.
	Context int `json:"context,omitempty"`
	Window  int `json:"window,omitempty"`

	StopReason StopReason `json:"stopReason,omitempty"`
	// Cause says where an error lies, if that is known: "model" or "settings".
	Cause string `json:"cause,omitempty"`
	// Changed lists the files that the turn edited, which undo would restore.
	Changed []string `json:"changed,omitempty"`
	// Check is the result of the turn's check, and Findings are those of a review.
	Check    *Check    `json:"check,omitempty"`
	Findings []Finding `json:"findings,omitzero"`

	Text string `json:"text"`
}

// An Edit is a whole file before and after a change, without its secrets. It is
// for front ends that draw their own diff.
type Edit struct {
	Path   string
	Before *string // nil for a new file
	After  string
}
