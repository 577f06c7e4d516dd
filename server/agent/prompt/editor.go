package prompt

import (
	"fmt"
	"slices"
	"strings"

	"belay/internal/filetree"
	"belay/internal/plain"
	"belay/internal/workspace"
	"belay/server/agent/markup"
)

// An EditorState is where the user is as they send a message.
type EditorState struct {
	// Path is the file before them, if any, and Line that of the cursor, from one.
	Path string
	Line int
	// Selected reports that their selection is the last of the message's attachments.
	Selected bool
	Open     []string
	// Problems are the errors in view.
	Problems []workspace.Problem
}

// maxListed bounds the open files and the errors that are named.
const maxListed = 15

// describeEditor tells the model where the user is. A small model acts on whatever
// stands near the request, so it is told only of the file.
func (b *Builder) describeEditor(state *EditorState) string {
	if state == nil {
		return ""
	}
	ws := b.Env.Workspace
	var lines []string
	if state.Path != "" {
		b.attached = append(b.attached, state.Path)
		place := "The user is in " + ws.Name(state.Path)
		if state.Line > 0 {
			place += fmt.Sprint(", at line ", state.Line)
		}
		if state.Selected {
			place += ", and has selected the lines above"
		}
		lines = append(lines, place+".")
	}
	var open []string
	for _, path := range state.Open {
		if name := ws.Name(path); path != state.Path && len(open) < maxListed && !slices.Contains(open, name) {
			open = append(open, name)
		}
	}
	if open != nil && !b.Small() {
		lines = append(lines, "Also open: "+strings.Join(open, ", "))
	}
	for _, p := range state.Problems[:min(len(state.Problems), maxListed)] {
		if filetree.Within(p.Path, ws.Roots()...) && !b.Small() {
			b.Record.HasRead = true
			lines = append(lines, fmt.Sprintf("Error at %s:%d: %s", ws.Name(p.Path), p.Line, plain.Brief(b.Env.Vault.Redact(p.Message), 300)))
		}
	}
	if lines == nil {
		return ""
	}
	return markup.Wrap("attachment", b.Env.Vault.Redact(strings.Join(lines, "\n")), "about", "the editor, which may have no bearing on the message")
}
