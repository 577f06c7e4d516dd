package workspace

import (
	"slices"
	"strings"
	"unicode"

	"github.com/aymanbagabas/go-udiff"
)

// Force is [Delta.Onto] that settles a conflict in the delta's favour. lossy reports that this
// drops or moves more than a formatter's work. ok is false if the conflict is not one between texts.
func (d Delta) Force(f File) (_ File, lossy, ok bool) {
	if next, ok := d.Onto(f); ok {
		return next, false, true
	}
	switch {
	case !f.IsText():
		return f, false, false
	case d.EditsText():
		f.Text, lossy = forceMerge(d.Before.Text, d.After.Text, f.Text)
		return f, lossy, true
	case d.Before.IsText() && !d.After.Exists:
		return File{Path: f.Path}, withoutLayout(f.Text) != withoutLayout(d.Before.Text), true
	case !d.Before.Exists && d.After.IsText():
		return f.WithText(d.After.Text), withoutLayout(f.Text) != withoutLayout(d.After.Text), true
	}
	return f, false, false
}

// forceMerge is [merge] in which ours wins. It drops only those of their edits that collide with
// ours, and even of those it keeps the lines that were added whole.
func forceMerge(base, ours, theirs string) (merged string, lossy bool) {
	own := LineEdits(base, ours)
	all := slices.Clone(own)
	for _, e := range editsPastLayout(base, theirs) {
		i := slices.IndexFunc(own, func(o Edit) bool { return collide(o, e) || collide(e, o) })
		switch {
		case i < 0:
			all = append(all, e)
		case e == own[i], withoutLayout(base[e.Start:e.End]) == withoutLayout(e.New):
		case e.Start == e.End && (all[i].New == "" || strings.HasSuffix(all[i].New, "\n")):
			all[i].New, lossy = all[i].New+e.New, true
		default:
			lossy = true
		}
	}
	udiff.SortEdits(all)
	merged, _ = udiff.Apply(base, all) // No two of them overlap.
	return merged, lossy
}

// editsPastLayout is [LineEdits] that keeps a line whose layout has changed apart from its
// neighbours, so that a line that was typed next to it is an edit of its own.
func editsPastLayout(before, after string) (edits []Edit) {
	old, now := slices.Collect(strings.Lines(before)), slices.Collect(strings.Lines(after))
	bare := func(lines []string) string {
		var b strings.Builder
		for _, line := range lines {
			b.WriteString(withoutLayout(line) + "\n")
		}
		return b.String()
	}
	offset := 0
	replace := func(removed, added int) {
		was, is := strings.Join(old[:removed], ""), strings.Join(now[:added], "")
		if was != is {
			edits = append(edits, Edit{Start: offset, End: offset + len(was), New: is})
		}
		offset, old, now = offset+len(was), old[removed:], now[added:]
	}
	from, at := bare(old), 0
	for _, e := range append(LineEdits(from, bare(now)), Edit{Start: len(from), End: len(from)}) {
		for range strings.Count(from[at:e.Start], "\n") {
			replace(1, 1)
		}
		replace(strings.Count(from[e.Start:e.End], "\n"), strings.Count(e.New, "\n"))
		at = e.End
	}
	return edits
}

// withoutLayout removes what formatters change: white space, the kind of quotes, and
// the separators that a language lets them add.
func withoutLayout(text string) string {
	return strings.Map(func(r rune) rune {
		switch {
		case unicode.IsSpace(r), r == ';', r == ',':
			return -1
		case r == '\'':
			return '"'
		}
		return r
	}, text)
}
