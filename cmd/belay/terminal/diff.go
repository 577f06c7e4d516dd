package terminal

import (
	"iter"
	"slices"
	"strings"
)

// DiffLines yields each line of a unified diff with its ending, after the style to show it in.
func DiffLines(diff string) iter.Seq2[Style, string] {
	lines := slices.Collect(strings.Lines(diff))
	// One line alone may be a change, such as the removal of an SQL comment.
	headerAt := func(i int) bool {
		return i >= 0 && i+1 < len(lines) && strings.HasPrefix(lines[i], "--- ") && strings.HasPrefix(lines[i+1], "+++ ")
	}
	styles := map[byte]Style{'+': green, '-': red, '@': cyan}
	return func(yield func(Style, string) bool) {
		for i, line := range lines {
			s := styles[line[0]]
			if headerAt(i) || headerAt(i-1) {
				s = bold
			}
			if !yield(s, line) {
				return
			}
		}
	}
}
