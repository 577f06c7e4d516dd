package snapshot

import (
	"strings"
	"testing"

	"belay/internal/workspace"
)

// A diff may put the blank line that goes with a new paragraph at either end of it.
func TestAnInsertionThatWasFormattedIsNotUndone(t *testing.T) {
	const (
		before = "package report\n\nimport (\n\t\"fmt\"\n\n\t\"shop/cart\"\n)\n\n// Receipt words the price.\nfunc Receipt() {\n\treturn\n}\n"
		added  = "func dollars(cents int) float64 { return float64(cents)/100 }\n\n"
	)
	at := strings.Index(before, "// Receipt")
	file := func(text string) workspace.File { return workspace.File{Exists: true, Text: text} }
	after := before[:at] + added + before[at:]
	delta := workspace.Delta{Before: file(before), After: file(after)}
	for _, start := range []int{at, at - 1} {
		p := part{delta: &delta, before: workspace.Span{Start: start, End: start}, after: workspace.Span{Start: start, End: start + len(added)}}
		for now, want := range map[string]bool{
			after: false, strings.Replace(after, ")/100", ") / 100", 1): false,
			before: true, before + "typed\n": true,
		} {
			if got := (diffCache{}).isUndone(p, file(now)); got != want {
				t.Errorf("inserted at %d: undone is %t in\n%s", start, got, now)
			}
		}
	}
}
