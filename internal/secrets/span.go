package secrets

import (
	"cmp"
	"iter"
	"slices"
	"strings"
)

// A span is the bytes text[start:end] of some text.
type span struct{ start, end int }

func (s span) of(text string) string { return text[s.start:s.end] }

func (s span) shift(by int) span { return span{s.start + by, s.end + by} }

// merge sorts spans, and joins those that overlap.
func merge(spans []span) []span {
	slices.SortFunc(spans, func(a, b span) int { return cmp.Compare(a.start, b.start) })
	merged := spans[:0]
	for _, s := range spans {
		if last := len(merged) - 1; last >= 0 && s.start < merged[last].end {
			merged[last].end = max(merged[last].end, s.end)
		} else {
			merged = append(merged, s)
		}
	}
	return merged
}

// covers reports whether one of the merged spans holds all of s.
func covers(merged []span, s span) bool {
	i, _ := slices.BinarySearchFunc(merged, s.end, func(m span, end int) int { return cmp.Compare(m.end, end) })
	return i < len(merged) && merged[i].start <= s.start
}

// occurrences yields each place where sub stands in text.
func occurrences(text, sub string) iter.Seq[span] {
	return func(yield func(span) bool) {
		for at := 0; sub != ""; at += len(sub) {
			i := strings.Index(text[at:], sub)
			if at += i; i < 0 || !yield(span{at, at + len(sub)}) {
				return
			}
		}
	}
}
