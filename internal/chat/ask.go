package chat

import "errors"

// ErrNoOne is the answer to an ask when nobody is there, as in a script.
var ErrNoOne = errors.New("there is no one to ask")

// An Ask is a choice put to the user.
type Ask struct {
	// ID is unique in the process. The session that asks sets it, and SessionID.
	ID        int    `json:"id"`
	SessionID string `json:"sessionId"`
	// Title says in one line what is asked.
	Title string `json:"title"`
	// Reason says why Belay asks, and what a standing answer would cover.
	Reason string `json:"reason"`
	// Detail is the whole command, address, plan or diff.
	Detail string `json:"detail"`
	// Diff reports that Detail is a unified diff.
	Diff bool `json:"diff"`
	// Options are the possible answers. For a permission the first is [Allow]
	// and the last [Deny].
	Options []string `json:"options"`
	// Question marks a question of the model's or an MCP server's, which may be answered freely.
	Question bool `json:"question"`

	// Limit marks an offer to go on past a limit.
	Limit bool `json:"-"`
	// CallID names the call that a permission is for, and Edits are its changes.
	CallID string `json:"-"`
	Edits  []Edit `json:"-"`
}

// The options of a permission.
const (
	Allow        = "Allow"
	AllowSession = "Allow for this session"
	AllowAlways  = "Always allow in this project"
	Deny         = "Deny"
)

// An Answer is the user's reply to an [Ask]. The zero Answer, a dismissed
// dialog, denies.
type Answer struct {
	Option string `json:"option"`
	// Note is free text: why the user denies, or their own answer to a question.
	Note string `json:"note"`
}
