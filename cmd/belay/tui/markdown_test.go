package tui

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/charmbracelet/x/ansi"
)

func rendered(width int, pieces ...string) string {
	var md markdown
	var rows []string
	for _, piece := range pieces {
		rows = append(rows, md.write(piece, width)...)
		md.unfinished(width)
	}
	return strings.Join(append(rows, md.unfinished(width)...), "\n")
}

func TestMarkdown(t *testing.T) {
	for text, want := range map[string]string{
		"# A **b**\r\n":                          "A b",
		"a_b_c, 2 * 3 * 4, *.go":                 "a_b_c, 2 * 3 * 4, *.go",
		"*a* _b_ `*c*` ``d`e``":                  "a b *c* d`e",
		"***a*** ~~b~~ 2 \\* 3 \\*":              "a b 2 * 3 *",
		"**a** or **b**, __init__":               "a or b, __init__",
		"- [x] a\n- [ ] b":                       "✓ a\n○ b",
		"[a](https://b.example)":                 "a (https://b.example)",
		"  - one two three four five six":        "  • one two three four\n    five six",
		"12. a\n> b\n***":                        "12. a\n│ b\n───",
		"````\n```\n# **a**\n````\n**b**":        "──\n```\n# **a**\n──\nb",
		"| a | b |\n|--|:-|\n| 日本 | `\\|` |":     "a     b\n日本  |",
		"| a | one two three four five six |\nc": "a  one two three four\n   five six\nc",
		"\x1b[2J\u202ea":                         "<U+001B>[2J<U+202E>a",
	} {
		if got := ansi.Strip(rendered(24, text)); got != want {
			t.Errorf("%q became\n%s\nwant\n%s", text, got, want)
		}
	}
}

func TestCodeIsHighlightedByItsLanguage(t *testing.T) {
	for _, c := range []struct{ language, code, want string }{
		{"go", `if x == "// no" { 12 } // yes`, magenta.on("if") + " x == " + green.on(`"// no"`) + " { " + cyan.on("12") + " }" + dim.on(" // yes")},
		{"python", `a // b # c`, "a // b" + dim.on(" # c")},
		{"python", "\"\"\"a\nif\"\"\" if", green.on(`"""a`) + "\n" + green.on(`if"""`) + " " + magenta.on("if")},
		{"go", "a /* if\nif */ `b\n` 1", "a" + dim.on(" /* if") + "\n" + dim.on("if */") + " " + green.on("`b") + "\n" + green.on("`") + " " + cyan.on("1")},
		{"go", "\"`\" // `\nif", green.on("\"`\"") + dim.on(" // `") + "\n" + magenta.on("if")},
	} {
		want := dim.on("── "+c.language) + "\n" + c.want
		if got := rendered(80, "```"+c.language+"\n"+c.code); got != want {
			t.Errorf("%q became %q, want %q", c.code, got, want)
		}
	}
}

func TestARemovedCommentIsNoHeaderOfADiff(t *testing.T) {
	want := []string{bold.on("--- a/q.sql"), bold.on("+++ b/q.sql"), cyan.on("@@ -1 +1 @@"), red.on("--- old"), green.on("+-- new")}
	if got := diffRows("--- a/q.sql\n+++ b/q.sql\n@@ -1 +1 @@\n--- old\n+-- new\n"); !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

func TestAReplyLooksTheSameHoweverItIsCut(t *testing.T) {
	random := rand.New(rand.NewPCG(20, 1))
	parts := []string{"\n", "\n", "```", "go", "|", "|---|", "**", "*", "_", "`", "# ", "- ", " ", "word", "日本語", "👍", "[a](b:c)", "\t", "\x1b", "/*", "*/", "~~", `\|`}
	for range 2000 {
		var pieces []string
		for range random.IntN(30) {
			pieces = append(pieces, parts[random.IntN(len(parts))])
		}
		width := 10 + random.IntN(30)
		if cut, whole := rendered(width, pieces...), rendered(width, strings.Join(pieces, "")); cut != whole {
			t.Fatalf("%q became %q, and in one piece %q", pieces, cut, whole)
		}
	}
}
