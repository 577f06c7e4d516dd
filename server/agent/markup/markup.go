// Package markup puts text into the tags by which the model tells the user's orders
// from data, and takes it out again.
package markup

import (
	"crypto/sha256"
	"fmt"
	"html"
	"strings"

	"belay/internal/plain"
)

// Wrap puts content in a tag, with attributes given as names and values in turn.
// Both ends carry an id that the content lacks. So content cannot close its
// wrapper, and needs no escaping, which would keep edits from quoting it.
func Wrap(tag, content string, attributes ...string) string {
	sum := sha256.Sum256([]byte(content))
	for strings.Contains(content, fmt.Sprintf("%x", sum[:4])) {
		sum = sha256.Sum256(sum[:])
	}
	var b strings.Builder
	b.WriteString("<" + tag)
	for i := 0; i < len(attributes); i += 2 {
		fmt.Fprintf(&b, ` %s="%s"`, attributes[i], html.EscapeString(plain.Brief(attributes[i+1], 300)))
	}
	fmt.Fprintf(&b, " id=\"%[1]x\">\n%[2]s\n</%[3]s id=\"%[1]x\">", sum[:4], strings.TrimSuffix(content, "\n"), tag)
	return b.String()
}

// Unwrap removes both ends of a tag, if the text begins with it.
func Unwrap(tag, text string) string {
	opening, rest, _ := strings.Cut(text, "\n")
	id := strings.LastIndex(opening, " id=")
	if id < 0 || !strings.HasPrefix(opening, "<"+tag+" ") {
		return text
	}
	return strings.Replace(rest, "\n</"+tag+opening[id:], "", 1)
}

// Note wraps words to the model from Belay itself.
func Note(text string) string { return Wrap("belay_note", text) }

// Clip keeps the head and the tail of a text that is longer than budget.
func Clip(text string, budget int) string {
	if len(text) <= budget {
		return text
	}
	half := max(budget-100, 0) / 2
	return fmt.Sprintf("%s\n[%d bytes cut. Ask for a smaller part to see them.]\n%s", plain.Head(text, half), len(text)-2*half, plain.Tail(text, half))
}
