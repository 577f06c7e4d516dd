package tools

import (
	"cmp"
	"strings"
)

// A listing gathers the lines of a search's result, up to a budget.
type listing struct {
	strings.Builder
	budget int
	full   bool
}

// add appends a line, and reports whether there was room.
func (l *listing) add(line string) bool {
	l.full = l.full || l.Len()+len(line) > l.budget-200
	if !l.full {
		l.WriteString(line)
		l.WriteByte('\n')
	}
	return !l.full
}

func (l *listing) result(ifEmpty string) Result {
	if l.full {
		l.WriteString("[There is more. Narrow the pattern or the path to see the rest.]\n")
	}
	return Result{Text: cmp.Or(l.String(), ifEmpty)}
}
