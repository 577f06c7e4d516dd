// Package snippet puts a piece of code into a message for a model, and finds its
// new form in the reply. It knows nothing of files or models.
package snippet

import (
	"regexp"
	"strings"
)

const fence = "```"

// Fenced returns code as a Markdown block that nothing in it can close.
func Fenced(code, language string) string {
	mark := fence
	for strings.Contains(code, mark) {
		mark += "`"
	}
	return mark + language + "\n" + strings.TrimRight(code, "\r\n") + "\n" + mark
}

// HasBlock reports whether a reply has a whole block of code.
func HasBlock(reply string) bool { return len(blocks(reply)) > 0 }

// Dedented returns code with LF, and without the indentation that all its lines
// share, which models tend to drop.
func Dedented(code string) string {
	indent := commonIndent(code)
	return mapLines(code, func(line string) string { return strings.TrimPrefix(line, indent) })
}

// Replacement returns the code in a reply, made to fit the place of the original: with
// its indentation, and with the white space at its ends. A reply may show the original
// first. One with no block counts as code unless it reads as talk.
func Replacement(reply, original string) (code string, found bool) {
	all := blocks(reply)
	if all == nil && strings.TrimSpace(reply) != "" && !strings.Contains(reply, fence) && (!isTalk(reply) || isTalk(original) && !isRefusal(reply)) {
		all = []string{reply}
	}
	for _, block := range all {
		if code = fit(block, original); code != strings.ReplaceAll(original, "\r\n", "\n") {
			return code, true
		}
	}
	return original, all != nil
}

// blocks returns the content of each whole fenced block.
func blocks(reply string) (all []string) {
	var mark string
	var block strings.Builder
	for line := range strings.Lines(reply) {
		bare := strings.TrimSpace(line)
		switch {
		case mark == "" && strings.HasPrefix(bare, fence):
			mark = bare[:len(bare)-len(strings.TrimLeft(bare, "`"))]
			block.Reset()
		case mark != "" && bare == mark:
			all, mark = append(all, block.String()), ""
		case mark != "":
			block.WriteString(line)
		}
	}
	return all
}

// isTalk reports whether text begins with a sentence.
func isTalk(text string) bool {
	return regexp.MustCompile(`^\s*\p{Lu}[\p{Ll}']*[,!]? [^\n]*[.:!?]\s*(\n|$)`).MatchString(text)
}

// isRefusal reports whether a sentence is about the reply, rather than a part of it.
func isRefusal(text string) bool {
	return regexp.MustCompile(`^\s*(I|I'm|Sorry|Sure|Here|Here's|Certainly)\b`).MatchString(text)
}

func fit(code, original string) string {
	original = strings.ReplaceAll(original, "\r\n", "\n")
	if strings.TrimSpace(code) == "" {
		return ""
	}
	if indent := commonIndent(original); indent != "" {
		code = mapLines(Dedented(code), func(line string) string { return indent + line })
	}
	code = strings.TrimRight(strings.TrimLeft(strings.ReplaceAll(code, "\r\n", "\n"), "\n"), " \t\n")
	head := original[:len(original)-len(strings.TrimLeft(original, "\n"))]
	return head + code + original[len(strings.TrimRight(original, " \t\n")):]
}

// mapLines returns code with LF, and with each line that is not blank changed.
func mapLines(code string, change func(string) string) string {
	var b strings.Builder
	for line := range strings.Lines(strings.ReplaceAll(code, "\r\n", "\n")) {
		if strings.TrimSpace(line) != "" {
			line = change(line)
		}
		b.WriteString(line)
	}
	return b.String()
}

func commonIndent(code string) string {
	common, first := "", true
	for line := range strings.Lines(code) {
		if strings.TrimSpace(line) == "" {
			continue
		}
		if first {
			common, first = line[:len(line)-len(strings.TrimLeft(line, " \t"))], false
		}
		for !strings.HasPrefix(line, common) {
			common = common[:len(common)-1]
		}
	}
	return common
}
