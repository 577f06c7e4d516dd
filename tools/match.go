package tools

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"belay/internal/workspace"
)

// replace puts with in the place of old, which must match once, unless all is
// set or just one match lies in the selection. It never guesses by similarity.
func replace(text, old, with string, all bool, selection workspace.Span) (string, error) {
	matches := exactMatches(text, old, with)
	if matches == nil {
		matches = looseMatches(text, toLF(old), toLF(with))
	}
	selected := slices.DeleteFunc(slices.Clone(matches), func(m workspace.Edit) bool {
		return m.Start < selection.Start || m.End > selection.End
	})
	switch {
	case matches == nil:
		return "", fmt.Errorf("old_string was not found. %s", explainMismatch(toLF(text), toLF(old)))
	case all:
	case len(selected) == 1:
		matches = selected
	case len(matches) > 1:
		return "", fmt.Errorf("old_string matches %d times, at lines %s: quote more of the text around it, or set replace_all",
			len(matches), lineNumbers(text, matches))
	}

	var b strings.Builder
	done := 0
	for _, m := range matches {
		if m.Start >= done { // else it overlaps the one before
			b.WriteString(text[done:m.Start] + m.New)
			done = m.End
		}
	}
	return b.String() + text[done:], nil
}

func exactMatches(text, old, with string) (matches []workspace.Edit) {
	splitsCRLF := func(i int) bool { return i > 0 && strings.HasPrefix(text[i-1:], "\r\n") }
	for _, m := range occurrences(text, old, with) {
		if splitsCRLF(m.Start) || splitsCRLF(m.End) {
			continue
		}
		if strings.Contains(with, "\n") && !strings.Contains(with, "\r") {
			m.New = withEnding(with, endingAt(text, m.Start))
		}
		matches = append(matches, m)
	}
	return matches
}

// looseMatches finds old where only line endings, or else indentation or blank lines, differ.
func looseMatches(text, old, with string) []workspace.Edit {
	bare := toLF(text)
	matches := occurrences(bare, old, with)
	if matches == nil {
		matches = indentedMatches(bare, old, with)
	}
	if matches == nil {
		matches = lineForLineMatches(bare, old, with)
	}

	var dropped []int // where bare lacks a carriage return
	for i := range len(text) {
		if strings.HasPrefix(text[i:], "\r\n") {
			dropped = append(dropped, i-len(dropped))
		}
	}
	inText := func(offset int) int {
		before, _ := slices.BinarySearch(dropped, offset)
		return offset + before
	}
	for i, m := range matches {
		start := inText(m.Start)
		matches[i] = workspace.Edit{Start: start, End: inText(m.End), New: withEnding(m.New, endingAt(text, start))}
	}
	return matches
}

// occurrences finds old in text, where it overlaps itself too.
func occurrences(text, old, with string) (matches []workspace.Edit) {
	for at := 0; ; at++ {
		i := strings.Index(text[at:], old)
		if i < 0 {
			return matches
		}
		at += i
		matches = append(matches, workspace.Edit{Start: at, End: at + len(old), New: with})
	}
}

func toLF(text string) string { return strings.ReplaceAll(text, "\r\n", "\n") }

func withEnding(text, ending string) string { return strings.ReplaceAll(toLF(text), "\n", ending) }

// endingAt returns the ending of the line at an offset, or else of the one before.
func endingAt(text string, offset int) string {
	end := offset + strings.IndexByte(text[offset:], '\n')
	if end < offset {
		end = strings.LastIndexByte(text, '\n')
	}
	if end > 0 && text[end-1] == '\r' {
		return "\r\n"
	}
	return "\n"
}

func lineNumbers(text string, matches []workspace.Edit) string {
	const most = 20
	var numbers []string
	for _, m := range matches[:min(len(matches), most)] {
		numbers = append(numbers, strconv.Itoa(1+strings.Count(text[:m.Start], "\n")))
	}
	if len(matches) > most {
		numbers = append(numbers, "…")
	}
	return strings.Join(numbers, ", ")
}
