package workspace

import (
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/aymanbagabas/go-udiff"
)

// An Edit replaces the bytes from Start to End with New.
type Edit = udiff.Edit

// Edits returns small edits, in order, that turn one text into another. No edit
// begins or ends inside a character or a CRLF, which no editor position can name.
func Edits(before, after string) []Edit {
	edits := LineEdits(before, after)
	for i, e := range edits {
		// Editors disagree about the position after the final newline, so an edit
		// there takes in the line ending before it, and is trimmed from its end.
		if e.End == len(before) && e.Start > 0 {
			from := e.Start - len("\n")
			if strings.HasSuffix(before[:from], "\r") {
				from--
			}
			e.Start, e.New = from, before[from:e.Start]+e.New
		}
		old := before[e.Start:e.End]

		n := commonSuffix(old, e.New)
		for !isCharBoundary(old, len(old)-n) || !isCharBoundary(e.New, len(e.New)-n) {
			n--
		}
		old, e.New, e.End = old[:len(old)-n], e.New[:len(e.New)-n], e.End-n

		n = commonPrefix(old, e.New)
		for !isCharBoundary(old, n) || !isCharBoundary(e.New, n) {
			n--
		}
		edits[i] = Edit{Start: e.Start + n, End: e.End, New: e.New[n:]}
	}
	return edits
}

func isCharBoundary(s string, i int) bool {
	return i == 0 || i == len(s) || utf8.RuneStart(s[i]) && s[i-1:i+1] != "\r\n"
}

func commonPrefix(a, b string) (n int) {
	for n < len(a) && n < len(b) && a[n] == b[n] {
		n++
	}
	return n
}

func commonSuffix(a, b string) (n int) {
	for n < len(a) && n < len(b) && a[len(a)-1-n] == b[len(b)-1-n] {
		n++
	}
	return n
}

// LineEdits returns edits of whole lines, no two of which touch.
func LineEdits(before, after string) []Edit {
	var edits []Edit
	for _, e := range udiff.Lines(before, after) {
		if last := len(edits) - 1; last >= 0 && edits[last].End == e.Start {
			edits[last].End, edits[last].New = e.End, edits[last].New+e.New
		} else {
			edits = append(edits, e)
		}
	}
	return edits
}

// merge combines two texts that each grew out of base. It fails where both
// changed the same line differently, or put different lines at the same place.
func merge(base, ours, theirs string) (string, bool) {
	switch {
	case ours == base, ours == theirs:
		return theirs, true
	case theirs == base:
		return ours, true
	}
	all := append(LineEdits(base, ours), LineEdits(base, theirs)...)
	udiff.SortEdits(all)
	all = slices.Compact(all)
	for i := 1; i < len(all); i++ {
		if collide(all[i-1], all[i]) {
			return "", false
		}
	}
	merged, err := udiff.Apply(base, all)
	return merged, err == nil
}

// collide reports whether b, which does not start before a, cannot be made together with it.
func collide(a, b Edit) bool {
	unended := a.New != "" && !strings.HasSuffix(a.New, "\n") // it would run into what follows
	return a.Start <= b.Start && (b.Start < a.End && (a.Start < b.End || a.Start < b.Start) || b.Start == a.Start && b.End == a.End || b.Start == a.End && unended)
}

// Diff returns a unified diff of two states of the file called name. A nil text
// is a file that does not exist.
func Diff(name string, before, after *string) string {
	side := func(prefix string, text *string) (string, string) {
		if text == nil {
			return "/dev/null", ""
		}
		return prefix + strings.TrimPrefix(name, "/"), *text
	}
	from, old := side("a/", before)
	to, text := side("b/", after)
	if diff := udiff.Unified(from, to, old, text); diff != "" || (before == nil) == (after == nil) {
		return diff
	}
	return "--- " + from + "\n+++ " + to + "\n"
}

// A Span is a range of bytes in a text.
type Span struct{ Start, End int }

// Follow returns where a span of one text lies in a later version of it. Text
// that was put in at its very edges stays outside.
func (s Span) Follow(before, after string) Span { return s.Through(Edits(before, after)) }

// Through is [Span.Follow] for the edits between the two texts.
func (s Span) Through(edits []Edit) Span {
	moved := s
	for _, e := range edits {
		grown := len(e.New) - (e.End - e.Start)
		switch {
		case e.End <= s.Start:
			moved.Start += grown
			moved.End += grown
		case e.Start >= s.End:
		default: // if it crosses an edge, its new text is left outside
			if e.Start < s.Start {
				moved.Start += e.Start + len(e.New) - s.Start
			}
			if e.End > s.End {
				moved.End -= s.End - e.Start
			} else {
				moved.End += grown
			}
		}
	}
	moved.End = max(moved.Start, moved.End)
	return moved
}
