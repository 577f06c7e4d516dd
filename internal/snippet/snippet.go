// Package snippet puts a piece of code into a message for a model, and finds its
// new form in the reply. It knows nothing of files or models.
package snippet

import (
	"regexp"
	"slices"
	"strings"
	"unicode"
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

// ShowsCode reports whether a reply is a block of code with few words and no question.
func ShowsCode(reply string) bool {
	all := blocks(reply)
	if len(all) != 1 {
		return false
	}
	words := strings.Replace(reply, all[0], "", 1)
	return len(words) <= maxIntroduction && !strings.Contains(words, "?")
}

// maxIntroduction is the most bytes of prose that may come with a block.
const maxIntroduction = 200

// Dedented returns code with LF, and without the indentation that all its lines
// share, which models tend to drop.
func Dedented(code string) string {
	indent := commonIndent(code)
	return mapLines(code, func(line string) string { return strings.TrimPrefix(line, indent) })
}

// Replacement returns the code in a reply, made to fit the place of the original: with
// its indentation, and with the white space at its ends. If it is unclear which
// part of the reply is meant, found is false.
func Replacement(reply, original string) (code string, found bool) {
	all := candidates(reply, original)
	for i, text := range all {
		// A reply may show the original first, and may end with an example of its use.
		code = matchWhitespace(text, original)
		if code != toLF(original) && (i == 0 || resembles(text, original)) {
			return code, true
		}
	}
	return original, all != nil
}

// candidates returns the parts of a reply that may be the original's new form.
func candidates(reply, original string) []string {
	all := blocks(reply)
	if inner := countFences(original); inner > 0 {
		// The model's own fence may be no longer than those that it is to enclose.
		lines := slices.Collect(strings.Lines(reply))
		first, last := slices.IndexFunc(lines, isFence), len(lines)-1
		for last > first && !isFence(lines[last]) {
			last--
		}
		switch countFences(reply) {
		case inner + 2:
			return []string{strings.Join(lines[first+1:last], "")}
		case inner:
			all = nil
		default:
			return nil
		}
	} else if all != nil || strings.Contains(reply, fence) {
		return all
	}
	if resembles(reply, original) && (!startsWithSentence(reply) || startsWithSentence(original) && !isChatPreamble(reply)) {
		all = []string{reply}
	}
	return all
}

func isFence(line string) bool { return strings.HasPrefix(strings.TrimSpace(line), fence) }

func countFences(text string) (n int) {
	for line := range strings.Lines(text) {
		if isFence(line) {
			n++
		}
	}
	return n
}

// resembles reports whether a text has at least half of the original's words.
func resembles(text, original string) bool {
	words := func(text string) []string {
		return strings.FieldsFunc(text, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
	}
	has := map[string]bool{}
	for _, word := range words(text) {
		has[word] = true
	}
	wanted, shared := words(original), 0
	for _, word := range wanted {
		if has[word] {
			shared++
		}
	}
	return shared > 0 && 2*shared >= len(wanted)
}

func toLF(text string) string { return strings.ReplaceAll(text, "\r\n", "\n") }

// blocks returns the content of each whole fenced block.
func blocks(reply string) (all []string) {
	var mark string
	var block strings.Builder
	for line := range strings.Lines(reply) {
		bare := strings.TrimSpace(line)
		switch {
		case mark == "" && isFence(line):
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

// startsWithSentence reports whether text begins with a sentence.
func startsWithSentence(text string) bool {
	return regexp.MustCompile(`^\s*\p{Lu}[\p{Ll}']*[,!]? [^\n]*[.:!?]\s*(\n|$)`).MatchString(text)
}

// isChatPreamble reports whether text opens as a chat reply does, with "Sure" or "Here".
func isChatPreamble(text string) bool {
	return regexp.MustCompile(`^\s*(I|I'm|Sorry|Sure|Here|Here's|Certainly)\b`).MatchString(text)
}

func matchWhitespace(code, original string) string {
	original = toLF(original)
	if strings.TrimSpace(code) == "" {
		return ""
	}
	if indent := commonIndent(original); indent != "" {
		code = mapLines(Dedented(code), func(line string) string { return indent + line })
	}
	code = strings.TrimRight(strings.TrimLeft(toLF(code), "\n"), " \t\n")
	head := original[:len(original)-len(strings.TrimLeft(original, "\n"))]
	return head + code + original[len(strings.TrimRight(original, " \t\n")):]
}

// mapLines returns code with LF, and with each line that is not blank changed.
func mapLines(code string, change func(string) string) string {
	var b strings.Builder
	for line := range strings.Lines(toLF(code)) {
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
