package linematch

import (
	"regexp/syntax"
	"slices"
)

// Gap stands in a line for text that is hidden. It is a NUL, which classes such as
// . and \S and [^"] match, and classes such as \w and [a-z] do not.
const Gap = "\x00"

// Outline returns a looser pattern, which matches each line that p does. If it matches a line with
// [Gap] in it, then it also matches that line with any text in the place of each gap.
//
// To that end, whatever could match a gap matches any text instead, and \b and \B always hold.
func (p *Pattern) Outline() (*Pattern, error) {
	tree, err := syntax.Parse(p.re.String(), syntax.Perl)
	if err != nil {
		return nil, err
	}
	loosen(tree)
	return Compile(tree.String())
}

func loosen(re *syntax.Regexp) {
	for _, part := range re.Sub {
		loosen(part)
	}
	switch {
	case re.Op == syntax.OpWordBoundary, re.Op == syntax.OpNoWordBoundary:
		*re = syntax.Regexp{Op: syntax.OpEmptyMatch}
	case readsGap(re):
		*re = syntax.Regexp{Op: syntax.OpStar, Sub: []*syntax.Regexp{{Op: syntax.OpAnyChar}}}
	}
}

// readsGap reports whether re is a literal or a class that has a gap in it.
func readsGap(re *syntax.Regexp) bool {
	return re.Op == syntax.OpAnyChar || re.Op == syntax.OpAnyCharNotNL || slices.Contains(re.Rune, rune(Gap[0]))
}
