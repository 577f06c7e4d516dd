package config

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"sync"
	"unicode"
	"unicode/utf8"
)

// Text that was copied from a page, or typed in a word processor, has characters that
// TOML allows only in strings and comments. The parser names just their first byte.

// stringOrStray matches TOML's strings and comments, and each other character beyond ASCII.
var stringOrStray = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?s)"""(?:\\.|[^\\])*?"{3,5}|'''.*?'{3,5}|"(?:\\.|[^"\\\n])*"|'[^'\n]*'|#[^\n]*|[^[:ascii:]]`)
})

// withPlainSpaces replaces the unusual spaces outside strings, and drops what is invisible there.
func withPlainSpaces(content []byte) []byte {
	if utf8.RuneCount(content) == len(content) {
		return content
	}
	return stringOrStray().ReplaceAllFunc(content, func(match []byte) []byte {
		switch r, _ := utf8.DecodeRune(match); {
		case unicode.Is(unicode.Zs, r):
			return []byte(" ")
		case unicode.Is(unicode.Cf, r):
			return nil
		}
		return match
	})
}

// blameCharacter returns the fault of a line that does not parse, if that lies in a
// character beyond ASCII.
func blameCharacter(line []byte) error {
	if !utf8.Valid(line) {
		return errors.New("the line is not UTF-8: save the file in that encoding")
	}
	var strays []rune
	for _, match := range stringOrStray().FindAll(line, -1) {
		if r, _ := utf8.DecodeRune(match); r >= utf8.RuneSelf {
			strays = append(strays, r)
		} else if escaped := badEscape(match); escaped != 0 {
			return fmt.Errorf(`a backslash cannot stand before %#U: double it, or use single quotes`, escaped)
		}
	}
	if i := slices.IndexFunc(strays, isQuote); i >= 0 {
		return fmt.Errorf(`%#U is a typographic quote: use a plain " or '`, strays[i])
	}
	if len(strays) > 0 {
		return fmt.Errorf("%#U is not ASCII, and so can only stand between quotes or in a comment", strays[0])
	}
	return nil
}

func isQuote(r rune) bool { return unicode.Is(unicode.Quotation_Mark, r) }

// badEscape returns the first character beyond ASCII that a string in double quotes escapes, or zero.
func badEscape(token []byte) rune {
	if token[0] != '"' {
		return 0
	}
	for _, rest := range bytes.Split(bytes.ReplaceAll(token, []byte(`\\`), nil), []byte(`\`))[1:] {
		if r, _ := utf8.DecodeRune(rest); r >= utf8.RuneSelf {
			return r
		}
	}
	return 0
}
