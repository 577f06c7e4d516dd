package acp

import (
	"strings"

	sdk "github.com/coder/acp-go-sdk"
)

// A terminal shows a command's output, and runs nothing. It is an extension of
// Zed's, which shows such output in no other way.
type terminal struct{ id, shown string }

func hasTerminals(client sdk.ClientCapabilities) (has bool) {
	_ = client.Meta.Get("terminal_output", &has) // most clients do not name it
	return has
}

// openTerminal gives a call a terminal.
func openTerminal(call *sdk.SessionUpdateToolCall) *terminal {
	t := &terminal{id: string(call.ToolCallId)}
	_ = call.Meta.Set("terminal_info", terminalUpdate{ID: t.id})
	return t
}

// show has an update write what the terminal lacks of a text.
func (t *terminal) show(u *sdk.SessionToolCallUpdate, text string, running bool) {
	added := strings.TrimPrefix(text, t.shown)
	t.shown = text
	var meta sdk.Meta
	_ = meta.Set("terminal_output", terminalUpdate{ID: t.id, Data: strings.ReplaceAll(added, "\n", "\r\n")})
	if !running {
		_ = meta.Set("terminal_exit", terminalUpdate{ID: t.id})
	}
	u.Meta, u.Content = sdk.PatchSet(meta), sdk.PatchSet([]sdk.ToolCallContent{sdk.ToolTerminalRef(t.id)})
}

// terminalUpdate is plain data, which cannot fail to encode.
type terminalUpdate struct {
	ID   string `json:"terminal_id"`
	Data string `json:"data,omitempty"`
}
