package acp

import (
	"strings"
	"testing"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/text"
	"pgregory.net/rapid"
)

func TestMarkdownKeepsItsCodeAndShowsItsTargets(t *testing.T) {
	for given, want := range map[string]string{
		"**Use** `vec![a](b)` if a < b.\n":     "**Use** `vec![a](b)` if a < b.\n",
		"```go\nf[i](<-c)\n```\n<b>":           "```go\nf[i](<-c)\n```\n\\<b>",
		"[docs](https://example.com)":          `[docs]\(https://example.com)`,
		"![x][r]\n\n[r]: https://example.com":  "![x][r]\n\n[r]\\: https://example.com",
		"1. Run:\n   ```sh\n   a <b\n   ```\n": "1. Run:\n```sh\na <b\n```\n",
		"www.example.com/<b>":                  "www.example.com/&#60;b>",
		"a ` <img src=x>":                      "a \\` \\<img src=x>",
		"````\n```\n<left open>":               "````\n```\n<left open>\n````",
	} {
		mustBe(t, safeMarkdown(given), want)
	}
}

func TestProseIsStreamedByTheWord(t *testing.T) {
	var m markdown
	mustBe(t, m.write("Call the `a b"), "Call the ")
	mustBe(t, m.write("` func"), "`a b` ")
	mustBe(t, m.end(), "func")
}

func TestNoStreamRendersAsALinkAnImageOrHTML(t *testing.T) {
	parser := goldmark.New(goldmark.WithExtensions(extension.GFM)).Parser()
	piece := rapid.SampledFrom([]string{
		"`", "``", "```", "\n```", "\n```\n", "~~~", "\n", "\n\n", " ", "   ", "\t", "\\", "> ", "- ", "1. ", "|", "\n|-|-|\n", "a", "*",
		"![a](u)", "[a]", "[", "]", "(u)", ": u", "\n[a]: u\n", "<img src=u>", "<", "div>", "<!--", "www.example.com/", "http://example.com/",
	})
	rapid.Check(t, func(t *rapid.T) {
		pieces := rapid.SliceOfN(piece, 10, 40).Draw(t, "pieces")
		var m markdown
		var shown string
		for _, p := range pieces {
			shown += m.write(p)
		}
		if shown += m.end(); shown != safeMarkdown(strings.Join(pieces, "")) {
			t.Fatalf("in pieces it is %q, and whole %q", shown, safeMarkdown(strings.Join(pieces, "")))
		}
		shown += blankLine + safeMarkdown("```\n<img src=u>\n```") // the next message
		_ = ast.Walk(parser.Parse(text.NewReader([]byte(shown))), func(n ast.Node, _ bool) (ast.WalkStatus, error) {
			switch n.Kind() {
			case ast.KindLink, ast.KindImage, ast.KindRawHTML, ast.KindHTMLBlock:
				t.Fatalf("%q has a %s", shown, n.Kind())
			}
			return ast.WalkContinue, nil
		})
	})
}
