package tui

import (
	"regexp"
	"slices"
	"strings"
	"sync"
)

// keywords are those that many languages share.
const keywords = `as async await break case catch chan class const continue def default defer do done elif else enum esac except export ` +
	`extends false fi finally fn for from func function go if impl import in interface let local match mut new nil null package ` +
	`private pub public raise range return select static struct switch then throw trait true try type use var void while with yield True False None`

// Each of these lexers serves the languages that write comments and long strings alike.
var (
	slashLexer = newLexer(`//`, `"""|`+"`"+`|(?:^|\s)/\*`)
	hashLexer  = newLexer(`#`, `"""|'''`)
	dashLexer  = newLexer(`--`, `(?:^|\s)/\*`)
)

// newLexer returns a pattern that is compiled on first use. Its groups are opener, comment, string, number
// and keyword. An opener begins a comment or a string that may span lines.
func newLexer(comment, opener string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(` + opener + `)|((?:^|\s)` + comment + `.*)|("(?:[^"\\]|\\.)*"|\B'(?:[^'\\]|\\.)*'\B|` + "`[^`]*`)" +
			`|\b(\d[\w.]*)|\b(` + strings.ReplaceAll(keywords, " ", "|") + `)\b`)
	})
}

// A highlighter colours a block of code line by line, by the rules that most languages share.
// Chroma knows each language, but reads some 250 of them in init.
type highlighter struct {
	language string
	closer   string // what ends the comment or the string that is open, if one is
}

func (h *highlighter) line(line string) string {
	among := func(names string) bool { return slices.Contains(strings.Fields(names), h.language) }
	switch {
	case h.language == "" || among("text txt plain console markdown md"):
		return line
	case among("diff patch"):
		return strings.Join(diffRows(line), "")
	case among("python py sh bash shell zsh fish ruby rb perl r yaml yml toml make makefile dockerfile elixir nix"):
		return h.colour(line, hashLexer())
	case among("lua sql haskell hs"):
		return h.colour(line, dashLexer())
	}
	return h.colour(line, slashLexer())
}

func (h *highlighter) colour(line string, lexer *regexp.Regexp) string {
	var out strings.Builder
	line = h.untilClosed(&out, "", line)
	for {
		at := lexer.FindStringSubmatchIndex(line)
		if at == nil {
			return out.String() + line
		}
		out.WriteString(line[:at[0]])
		token, rest := line[at[0]:at[1]], line[at[1]:]
		if at[2] >= 0 {
			h.closer = strings.Replace(strings.TrimSpace(token), "/*", "*/", 1)
			rest = h.untilClosed(&out, token, rest)
		}
		for group, s := range []style{dim, green, cyan, magenta} {
			if at[4+2*group] >= 0 {
				out.WriteString(s.on(token))
			}
		}
		line = rest
	}
}

// untilClosed writes the open comment or string as far as it goes in a line, and returns the rest.
func (h *highlighter) untilClosed(out *strings.Builder, opener, line string) (rest string) {
	if h.closer == "" {
		return line
	}
	s := green
	if h.closer == "*/" {
		s = dim
	}
	inside, rest, closed := strings.Cut(line, h.closer)
	if closed {
		inside, h.closer = inside+h.closer, ""
	}
	out.WriteString(s.on(opener + inside))
	return rest
}
