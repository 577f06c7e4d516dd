package tools

import (
	"strings"

	"belay/internal/workspace"
)

// A Selection is the part of a file that the user asked to have edited.
type Selection struct {
	Path string
	// Text is the file as it stood when Span was last known.
	Text string
	Span workspace.Span
	// Comment is the text that carried the instruction, if one did. It goes with
	// the first edit.
	Comment string
	// Diagnostics are the problems that the editor reports there.
	Diagnostics []string
}

// after returns the selection once its file reads as text, less the comment,
// and reports whether the change stays inside the selection.
func (s Selection) after(text string) (next *Selection, inside bool) {
	head, tail := s.Text[:s.Span.Start], s.Text[s.Span.End:]
	inside = len(text) >= len(head)+len(tail) && strings.HasPrefix(text, head) && strings.HasSuffix(text, tail)
	span := workspace.Span{Start: len(head), End: len(text) - len(tail)}
	if !inside {
		span = s.Span.Follow(s.Text, text)
	}

	// The comment is in the selection, or is the last such text above it.
	at := strings.LastIndex(text[:min(len(text), span.End+len(s.Comment))], s.Comment)
	if s.Comment != "" && at >= 0 && strings.Count(text, s.Comment) == strings.Count(s.Text, s.Comment) {
		shift := func(offset int) int { return offset - min(max(offset-at, 0), len(s.Comment)) }
		text, span = text[:at]+text[at+len(s.Comment):], workspace.Span{Start: shift(span.Start), End: shift(span.End)}
	}
	return &Selection{Path: s.Path, Text: text, Span: span}, inside
}

// Selected returns the selected text as the model may see it, and the text on either side.
func (e *Env) Selected() (before, selected, after string, err error) {
	d, err := e.newBatch().open(e.Selection.Path)
	if err != nil {
		return "", "", "", err
	}
	span := d.selectionInView()
	return d.view[:span.Start], d.view[span.Start:span.End], d.view[span.End:], nil
}
