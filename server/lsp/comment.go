package lsp

import (
	"regexp"
	"strings"
	"sync"

	"belay/internal/workspace"
)

// A comment such as `// belay: use a map` stands in for the text prompt that LSP
// lacks.
type comment struct {
	// Span is what goes with the edit: the whole line, if nothing else is on it.
	workspace.Span
	instruction string
}

const commentMarks = `//+|#+|--+|;+|%+|\{?/\*+|<!--|\(\*`

var (
	instructionComment = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?i)(?:^\s*|\s+)(?:` + commentMarks + `)\s*belay\s*:\s*(\S.*?)\s*(?:\*/\}?|-->|\*\))?\s*$`)
	})
	blankOrComment = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^\s*($|\*|` + commentMarks + `)`) })
)

// findComment returns the first instruction on the lines of a selection, or else
// the nearest among the comments right above it.
func findComment(text string, selection workspace.Span) (comment, bool) {
	lines := wholeLines(text, selection)
	at := lines.Start
	for line := range strings.Lines(text[lines.Start:lines.End]) {
		if c, ok := commentIn(line, at); ok {
			return c, true
		}
		at += len(line)
	}
	for end := lines.Start; end > 0; {
		start := lineStart(text, end-1)
		if !blankOrComment().MatchString(text[start:end]) {
			break
		}
		if c, ok := commentIn(text[start:end], start); ok {
			return c, true
		}
		end = start
	}
	return comment{}, false
}

// commentIn looks in one line, which begins at an offset and has its ending.
func commentIn(line string, at int) (comment, bool) {
	bare := strings.TrimRight(line, "\r\n")
	m := instructionComment().FindStringSubmatchIndex(bare)
	if m == nil {
		return comment{}, false
	}
	c := comment{Span: workspace.Span{Start: at + m[0], End: at + len(bare)}, instruction: bare[m[2]:m[3]]}
	if m[0] == 0 {
		c.End = at + len(line)
	}
	return c, true
}

// target returns what the instruction is about: the selection, or if that holds
// no code, the paragraph from the comment on.
func (c comment) target(text string, selection workspace.Span) workspace.Span {
	if selection.Start < selection.End && (selection.Start < c.Start || selection.End > c.End) {
		return selection
	}
	paragraph := wholeLines(text, workspace.Span{Start: c.Start, End: max(c.End, selection.End)})
	for line := range strings.Lines(text[paragraph.End:]) {
		if strings.TrimSpace(line) == "" {
			break
		}
		paragraph.End += len(line)
	}
	return paragraph
}

func lineStart(text string, offset int) int { return strings.LastIndexByte(text[:offset], '\n') + 1 }

// wholeLines widens a span to the lines that it touches, with their endings.
func wholeLines(text string, s workspace.Span) workspace.Span {
	last := max(s.Start, s.End-1)
	end := len(text)
	if i := strings.IndexByte(text[last:], '\n'); i >= 0 {
		end = last + i + 1
	}
	return workspace.Span{Start: lineStart(text, s.Start), End: end}
}
