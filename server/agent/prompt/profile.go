package prompt

import (
	"cmp"
	"fmt"

	"belay/internal/chat"
	"belay/internal/config"
)

// A Model is what a prompt needs to know of the model that reads it.
type Model interface {
	fmt.Stringer
	// Window is the size of its context in tokens, or zero if that is not known.
	Window() int
	// Abilities says how it can call tools.
	Abilities() chat.Abilities
}

// A Profile says how a model is to be prompted under some settings.
type Profile struct {
	Settings config.Settings
	Model    Model
}

// Window returns the size of the model's context, in tokens.
func (p Profile) Window() int {
	return cmp.Or(p.Settings.MaxContextTokens, p.Model.Window(), config.DefaultWindow)
}

// smallWindow is the size, in tokens, below which a model is taken to be small.
const smallWindow = 16_384

// Small reports a model that has little room, reads slowly and is easily led astray. It
// gets a short prompt and few tools.
func (p Profile) Small() bool {
	return p.Settings.Prompt == "short" || p.Settings.Prompt != "full" && p.Window() < smallWindow
}

// TextCalls reports whether the model is to write its calls as text.
func (p Profile) TextCalls() bool {
	can, choice := p.Model.Abilities(), p.Settings.ToolCalls
	return choice == "text" || choice != "native" && (can.NoTools || can.Schema && p.Small())
}

// HeldToSchema reports whether the server lets the model write nothing but a call. The
// model can then make only the calls that may succeed.
func (p Profile) HeldToSchema() bool { return p.TextCalls() && p.Model.Abilities().Schema }
