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
	lengths map[string][]int     // by head
	starts  [1 << 16 / 64]uint64 // a bit for the first two bytes of each, which rules out most places
}

func (set *needleSet) add(n needle) {
	text := n.before + n.secret + n.after
	if len(text) < headLength || slices.Contains(set.byText[text], n) {
		return
	}
	if set.byText == nil {
		set.byText, set.lengths = map[string][]needle{}, map[string][]int{}
	}
	set.byText[text] = append(set.byText[text], n)
	head := text[:headLength]
	if !slices.Contains(set.lengths[head], len(text)) {
		set.lengths[head] = append(set.lengths[head], len(text))
	}
	word, bit := startBit(text)
	set.starts[word] |= bit
}

func startBit(text string) (word int, bit uint64) {
	pair := int(text[0])<<8 | int(text[1])
	return pair / 64, 1 << (pair % 64)
}

// find returns the place of each secret in text. Places may overlap.
func (set *needleSet) find(text string) (spans []span) {
	for at := 0; at+headLength <= len(text); at++ {
		rest := text[at:]
		word, bit := startBit(rest)
		if set.starts[word]&bit == 0 {
			continue
		}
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
