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

// lexers holds a pattern for each way to begin a comment. Its groups are comment, string, number and keyword.
var lexers = sync.OnceValue(func() map[string]*regexp.Regexp {
	all := map[string]*regexp.Regexp{}
	for _, comment := range []string{`//|/\*`, `#`, `--`} {
		all[comment] = regexp.MustCompile(`((?:^|\s)(?:` + comment + `).*)|("(?:[^"\\]|\\.)*"|\B'(?:[^'\\]|\\.)*'\B|` + "`[^`]*`)" +
			`|\b(\d[\w.]*)|\b(` + strings.ReplaceAll(keywords, " ", "|") + `)\b`)
	}
	return all
})

// highlight colours one line of code by the rules that most languages share. Chroma knows
// each language, but reads some 250 of them in init.
func highlight(line, language string) string {
	among := func(names string) bool { return slices.Contains(strings.Fields(names), language) }
	comment := `//|/\*`
	switch {
	case language == "" || among("text txt plain console markdown md"):
		return line
	case among("diff patch"):
		return strings.Join(diffRows(line), "")
	case among("python py sh bash shell zsh fish ruby rb perl r yaml yml toml make makefile dockerfile elixir nix"):
		comment = `#`
	case among("lua sql haskell hs"):
		comment = `--`
	}
	var out strings.Builder
	end := 0
	for _, at := range lexers()[comment].FindAllStringSubmatchIndex(line, -1) {
		for group, s := range []style{dim, green, cyan, magenta} {
			if at[2+2*group] >= 0 {
				out.WriteString(line[end:at[0]] + s.on(line[at[0]:at[1]]))
			}
		}
		end = at[1]
	}
	return out.String() + line[end:]
}
