// Package linematch finds the lines that match a regular expression. Package regexp is
// too slow to run over a whole project. So only the lines that contain one of a few literals,
// without which no match is possible, are looked at, and an automaton decides those.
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
	re        *regexp.Regexp
	automaton *automaton
	needles   []needle // if there are none, any line may match
}

// Compile reads a pattern in RE2's syntax.
func Compile(pattern string) (*Pattern, error) {
	tree, err := syntax.Parse(pattern, syntax.Perl)
	if err != nil {
		return nil, err
	}
	program, err := syntax.Compile(tree.Simplify())
	if err != nil {
		return nil, err
	}
	p := &Pattern{automaton: newAutomaton(program)}
	for _, literal := range requiredLiterals(tree) {
		p.needles = append(p.needles, needlesFor(literal)...)
	}
	p.re, err = regexp.Compile(pattern)
	return p, err
}

// Lines returns the lines of text that match, by their numbers, and without their line endings.
func (p *Pattern) Lines(text []byte) iter.Seq2[int, []byte] {
	return func(yield func(int, []byte) bool) {
		for number, line := range p.candidates(text) {
			verdict := p.automaton.run(line)
			if (verdict == match || verdict == unknown && p.re.Match(line)) && !yield(number, line) {
				return
			}
		}
	}
}

// Matches reports whether any line of text matches.
func (p *Pattern) Matches(text []byte) bool {
	for range p.Lines(text) {
		return true
	}
	return false
}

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

// candidates returns the lines of text that have a needle, or all of them if there is none.
func (p *Pattern) candidates(text []byte) iter.Seq2[int, []byte] {
	return func(yield func(int, []byte) bool) {
		next := slices.Repeat([]int{-1}, len(p.needles)) // where each needle is next seen
		for at, number := 0, 1; at < len(text); number++ {
			if p.needles != nil {
				for i, c := range p.needles {
					if next[i] < at {
						next[i] = c.index(text, at)
					}
				}
				found := slices.Min(next)
				if found == len(text) {
					return
				}
				passed := text[at : at+bytes.LastIndexByte(text[at:found], '\n')+1]
				at, number = at+len(passed), number+bytes.Count(passed, newline)
			}
			line := text[at:]
			if end := bytes.IndexByte(line, '\n'); end >= 0 {
				line = line[:end]
			}
			at += len(line) + 1
			for len(line) > 0 && line[len(line)-1] == '\r' {
				line = line[:len(line)-1]
			}
			if !yield(number, line) {
				return
			}
		}
	}
}

var newline = []byte{'\n'}
