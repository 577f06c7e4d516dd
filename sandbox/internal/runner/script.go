package runner

import (
	"fmt"
	"strings"

	"belay/internal/plain"
)

// maxArgument stays below the 128 KB that Linux allows for one argument. All of
// them together may take a quarter of the stack's limit, which is usually 2 MB.
const maxArgument = 120 << 10

// ShellArgs returns the arguments that make a shell run script. A long script goes
// in pieces that the shell joins, so it needs no file and no standard input.
func ShellArgs(script string) []string {
	if len(script) <= maxArgument {
		return []string{"-c", script}
	}
	var pieces []string
	var joined strings.Builder
	for script != "" {
		// The engine takes arguments as JSON, which would spoil half a character.
		piece := plain.Head(script, maxArgument)
		if piece == "" {
			piece = script[:maxArgument] // It is not UTF-8.
		}
		pieces, script = append(pieces, piece), script[len(piece):]
		fmt.Fprintf(&joined, "${%d}", len(pieces))
	}
	// The script must not find its own pieces in "$@".
	return append([]string{"-c", `eval "set --; ` + joined.String() + `"`, "sh"}, pieces...)
}
