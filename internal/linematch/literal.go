package linematch

import (
	"bytes"
	"cmp"
	"regexp/syntax"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Past this many, looking for literals is no faster than matching.
const maxLiterals = 32

// requiredLiterals returns literals such that every match of re contains one, or nil.
func requiredLiterals(re *syntax.Regexp) (literals []*syntax.Regexp) {
	switch re.Op {
	case syntax.OpLiteral:
		if !slices.Contains(re.Rune, utf8.RuneError) { // which matches any invalid byte
			return []*syntax.Regexp{re}
		}
	case syntax.OpCapture, syntax.OpPlus, syntax.OpRepeat:
		if re.Op != syntax.OpRepeat || re.Min > 0 {
			return requiredLiterals(re.Sub[0])
		}
	case syntax.OpConcat:
		for _, part := range re.Sub {
			if other := requiredLiterals(part); shortest(other) > shortest(literals) {
				literals = other
			}
		}
	case syntax.OpAlternate:
		for _, choice := range re.Sub {
			more := requiredLiterals(choice)
			literals = append(literals, more...)
			if more == nil || len(literals) > maxLiterals {
				return nil
			}
		}
	}
	return literals
}

func shortest(literals []*syntax.Regexp) int {
	if literals == nil {
		return 0
	}
	return len(slices.MinFunc(literals, func(a, b *syntax.Regexp) int { return cmp.Compare(len(a.Rune), len(b.Rune)) }).Rune)
}

// A needle is a literal, to be found by the rarest of its characters: the processor
// can look for one byte many times faster than for several.
type needle struct {
	text         []byte
	fold         bool
	anchor       []byte // the character, in one letter case
	anchorOffset int    // the bytes before it
}

// common lists characters by how often source code has them.
const common = " \te\ntrnaisoc,l0()u/dfp.m_\"g1=hx:bv{}y2-ST*ARwk"

func rarity(r rune) int {
	if i := strings.IndexRune(common, r); i >= 0 {
		return i
	}
	return len(common)
}

// needlesFor returns a needle for each letter case in which the anchor may appear.
// Case variants of another byte length are not found: the Kelvin sign for k, or ſ for s.
func needlesFor(literal *syntax.Regexp) (needles []needle) {
	text, fold := string(literal.Rune), literal.Flags&syntax.FoldCase != 0
	anchor := slices.MaxFunc(literal.Rune, func(a, b rune) int {
		if fold {
			a, b = unicode.ToLower(a), unicode.ToLower(b)
		}
		return cmp.Compare(rarity(a), rarity(b))
	})
	for r := anchor; ; {
		if utf8.RuneLen(r) == utf8.RuneLen(anchor) {
			needles = append(needles, needle{[]byte(text), fold, []byte(string(r)), strings.IndexRune(text, anchor)})
		}
		r = unicode.SimpleFold(r)
		if r == anchor || !fold {
			return needles
		}
	}
}

// index returns the offset of the first n at or after from, or len(text) if there is none.
func (n needle) index(text []byte, from int) int {
	for ; from+len(n.text) <= len(text); from++ {
		i := bytes.Index(text[from+n.anchorOffset:], n.anchor)
		if from += i; i < 0 || from+len(n.text) > len(text) {
			break
		}
		if here := text[from : from+len(n.text)]; bytes.Equal(here, n.text) || n.fold && bytes.EqualFold(here, n.text) {
			return from
		}
	}
	return len(text)
}
