// Package linematch finds the lines that match a regular expression. Package
// regexp is too slow to run over a whole project, so it is given only the lines
// that contain one of a few literals, without which no match is possible.
package linematch

import (
	"bytes"
	"iter"
	"regexp"
	"regexp/syntax"
	"slices"
)

// A Pattern is a compiled regular expression. It is safe for concurrent use.
type Pattern struct {
	re      *regexp.Regexp
	needles []needle // if there are none, any line may match
}

// Compile reads a pattern in RE2's syntax.
func Compile(pattern string) (*Pattern, error) {
	tree, err := syntax.Parse(pattern, syntax.Perl)
	if err != nil {
		return nil, err
	}
	p := new(Pattern)
	for _, literal := range requiredLiterals(tree) {
		p.needles = append(p.needles, needlesFor(literal)...)
	}
	p.re, err = regexp.Compile(pattern)
	return p, err
}

// Match reports whether a line matches.
func (p *Pattern) Match(line []byte) bool { return p.re.Match(line) }

// Locate returns where the first match in a line starts, or 0 if there is none.
// In a match of more than width bytes it returns where the first required literal
// is, as that says more: .*foo starts with the line, but is about foo.
func (p *Pattern) Locate(line []byte, width int) int {
	match := p.re.FindIndex(line)
	if match == nil {
		return 0
	}
	start, end := match[0], match[1]
	if end-start <= width || p.needles == nil {
		return start
	}
	first := end
	for _, c := range p.needles {
		first = min(first, c.index(line[:end], start))
	}
	return first
}

// HasClue reports whether text contains one of the literals that a match requires.
func (p *Pattern) HasClue(text string) bool {
	return p.needles == nil || slices.ContainsFunc(p.needles, func(c needle) bool { return c.index([]byte(text), 0) < len(text) })
}

// Candidates returns the lines of text that may match, by their numbers, and
// without their line endings.
func (p *Pattern) Candidates(text []byte) iter.Seq2[int, []byte] {
	return func(yield func(int, []byte) bool) {
		next := slices.Repeat([]int{-1}, len(p.needles)) // where each needle is next seen
		for at, number := 0, 1; at < len(text); number++ {
			found := at
			if p.needles != nil {
				for i, c := range p.needles {
					if next[i] < at {
						next[i] = c.index(text, at)
					}
				}
				if found = slices.Min(next); found == len(text) {
					return
				}
			}
			start := at + bytes.LastIndexByte(text[at:found], '\n') + 1
			line, _, _ := bytes.Cut(text[start:], newline)
			number += bytes.Count(text[at:start], newline)
			if at = start + len(line) + 1; !yield(number, bytes.TrimRight(line, "\r")) {
				return
			}
		}
	}
}

var newline = []byte{'\n'}
