package secrets

import (
	"slices"
	"strings"
)

// headLength is the length of the shortest needle: a password of one byte, as in ":x@".
const headLength = 3

// A needleSet finds any number of needles in one pass over a text. At each place it looks up
// the lengths of the needles that start so, and then the text of each length.
//
// An Aho-Corasick automaton would do the same, but takes seconds to build for a large .env
// file, and has to be built again for each value that is learnt later.
type needleSet struct {
	byText  map[string][]needle
	lengths map[string][]int // by head
	starts  *startTable      // which rules out most places
}

func (set *needleSet) add(n needle) {
	text := n.before + n.secret + n.after
	if len(text) < headLength || slices.Contains(set.byText[text], n) {
		return
	}
	if set.byText == nil {
		set.byText, set.lengths, set.starts = map[string][]needle{}, map[string][]int{}, new(startTable)
	}
	set.byText[text] = append(set.byText[text], n)
	head := text[:headLength]
	if !slices.Contains(set.lengths[head], len(text)) {
		set.lengths[head] = append(set.lengths[head], len(text))
	}
	set.starts[pair(text)] = true
}

// find returns the place of each secret in text. Places may overlap.
func (set *needleSet) find(text string) (spans []span) {
	if len(set.byText) == 0 {
		return nil
	}
	for at := set.nextStart(text, 0); at+headLength <= len(text); at = set.nextStart(text, at+1) {
		rest := text[at:]
		for _, length := range set.lengths[rest[:headLength]] {
			if length > len(rest) {
				continue
			}
			for _, n := range set.byText[rest[:length]] {
				spans = append(spans, span{at + len(n.before), at + length - len(n.after)})
			}
		}
	}
	return spans
}

// A startTable says whether any needle may begin with two bytes. Its index is their [pair].
type startTable [1 << 12]bool

// pair is a hash of a text's first two bytes.
func pair(text string) uint16 { return (uint16(text[0]) | uint16(text[1])<<8) * 40503 >> 4 }

// nextStart returns the first offset from at on where a needle may start, or one too near the end for any.
func (set *needleSet) nextStart(text string, at int) int {
	starts := set.starts
	for ; at+5 <= len(text); at += 4 { // Four places at a time is twice as fast.
		if s := text[at : at+5]; starts[pair(s)] || starts[pair(s[1:])] || starts[pair(s[2:])] || starts[pair(s[3:])] {
			break
		}
	}
	for at+2 <= len(text) && !starts[pair(text[at:])] {
		at++
	}
	return at
}

// foundIn says which of some values stand in text.
func foundIn(text string, values []string) map[string]bool {
	var set needleSet
	found := map[string]bool{}
	for _, value := range values {
		set.add(needle{secret: value})
		if len(value) < headLength {
			found[value] = strings.Contains(text, value)
		}
	}
	for _, s := range set.find(text) {
		found[s.of(text)] = true
	}
	return found
}
