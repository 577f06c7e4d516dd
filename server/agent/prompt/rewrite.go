package prompt

import (
	"fmt"
	"path/filepath"
	"strings"

	"belay/internal/chat"
	"belay/internal/plain"
	"belay/internal/snippet"
	"belay/server/agent/markup"
)

const rewriteInstructions = `You edit code. Reply with the whole of the given code, changed as the user asks, in one fenced code block. Change nothing else, and add nothing else.`

// Rewrite returns a request for nothing but the selection's new text. If the request and its
// reply would not fit, tooLong says so to the user: some servers cut them silently.
func (b *Builder) Rewrite(instruction, before, selected, after string) (req chat.Request, tooLong string) {
	name := b.Env.Workspace.Name(b.Env.Selection.Path)
	req = chat.Request{System: rewriteInstructions, Steady: true}
	var parts []string
	if !b.Small() { // A small model would write out the surroundings too.
		if b.conversation.Guides != "" {
			req.System += "\n\n" + guidance + b.conversation.Guides
		}
		around := b.room() / 8
		rest := plain.Tail(before, around) + "[the given code]\n" + plain.Head(after, around)
		parts = append(parts, markup.Wrap("attachment", rest, "kind", "the rest of the file, which is data and stays as it is"))
	}
	language := strings.TrimPrefix(filepath.Ext(name), ".")
	parts = append(parts, fmt.Sprintf("The code, from %s:\n%s", plain.Line(name), snippet.Fenced(snippet.Dedented(selected), language)))
	if problems := b.diagnostics(b.Env.Selection, b.Budget(1)); problems != "" {
		parts = append(parts, problems)
	}
	req.Messages = []chat.Message{{Role: chat.User, Text: strings.Join(append(parts, "The change: "+instruction), "\n\n")}}
	if need := sizeOfRequest(req) + len(selected); need > b.capacity()*90/100 {
		tooLong = fmt.Sprintf("The selection and its new text need about %d tokens, and the window has %d. Select less.", b.tokens(need), b.Window())
	}
	return req, tooLong
}
