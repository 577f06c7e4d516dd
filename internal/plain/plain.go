// Package plain makes untrusted text safe to display, by escaping control and
// invisible characters. It also has helpers that shorten text.
package plain

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Exact spells out every character that could make text look other than it is:
// controls, direction marks and invisible formatting. Newlines and tabs stay.
// It is for what the user approves.
func Exact(text string) string {
	return escape(text, func(r rune) bool {
		return isControl(r) || unicode.In(r, unicode.Cf, unicode.Zl, unicode.Zp)
	})
}

// Line is [Exact] on one line.
func Line(text string) string {
	return strings.ReplaceAll(Exact(text), "\n", `\n`)
}

// Prose spells out what would control a terminal or reorder a line, and keeps the
// joiners that emoji and many scripts need. Carriage returns are dropped. It
// judges each character alone, so it works on the pieces of a stream.
func Prose(text string) string {
	return escape(strings.ReplaceAll(text, "\r", ""), isControl)
}

func isControl(r rune) bool {
	return r != '\n' && r != '\t' && unicode.In(r, unicode.Cc, unicode.Bidi_Control)
}

func escape(text string, hidden func(rune) bool) string {
	var b strings.Builder
	for _, r := range text {
		if hidden(r) {
			fmt.Fprintf(&b, "<U+%04X>", r)
		} else {
			b.WriteRune(r)
		}
	}
	return b.String()
}

// Head returns the start of text: at most n bytes, and no part of a character.
func Head(text string, n int) string {
	if len(text) <= n {
		return text
	}
	for n > 0 && !utf8.RuneStart(text[n]) {
		n--
	}
	return text[:max(n, 0)]
}

// Tail returns the end of text: at most n bytes, and no part of a character.
func Tail(text string, n int) string {
	i := max(0, len(text)-max(n, 0))
	for i > 0 && i < len(text) && !utf8.RuneStart(text[i]) {
		i++
	}
	return text[i:]
}

// Brief returns text on one line, cut to about n bytes.
func Brief(text string, n int) string {
	text = strings.Join(strings.Fields(text), " ")
	if len(text) > n {
		return Head(text, n) + "…"
	}
	return text
}

// Count returns "1 file" or "2 files".
func Count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
