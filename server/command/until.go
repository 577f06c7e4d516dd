package command

import (
	"cmp"
	"strings"
	"unicode/utf8"

	"belay/internal/config"
	"belay/server/agent"
)

// parseUntil reads `"CHECK" TEXT`, or a check alone.
func parseUntil(in *agent.Input, arg string) error {
	check, text, quoted := cutQuoted(arg)
	if !quoted {
		check, text = arg, ""
	}
	if check == "" {
		return config.Errorf(`/until needs a command, as in /until "go test ./..." Fix the parser`)
	}
	in.Until, in.Expanded = check, cmp.Or(text, "Make the check pass.")
	return nil
}

// cutQuoted splits off the text between the quotes or backticks with which s begins, if it does.
func cutQuoted(s string) (inside, rest string, ok bool) {
	opening, size := utf8.DecodeRuneInString(s)
	closing, ok := map[rune]string{'"': `"`, '\'': "'", '`': "`", '“': "”", '‘': "’"}[opening]
	if ok {
		inside, rest, ok = strings.Cut(s[size:], closing)
	}
	return strings.TrimSpace(inside), strings.TrimSpace(rest), ok
}
