package secrets

import "strings"

// A keywordSet holds the keywords of all rules, by the hash of their first two bytes.
type keywordSet struct {
	byStart [1 << 10][]keyword
	// thirds has a bit for each byte that comes third in one of them, which rules out most places.
	thirds [1 << 10]uint32
}

// bucket hashes two bytes, whatever their letter case.
func bucket(first, second byte) int { return int(first&31)<<5 | int(second&31) }

func (set *keywordSet) add(k keyword) {
	b := bucket(k.text[0], k.text[1])
	set.byStart[b] = append(set.byStart[b], k)
	if len(k.text) > 2 {
		set.thirds[b] |= 1 << (k.text[2] & 31)
	} else {
		set.thirds[b] = 1<<32 - 1
	}
}

// A sighting is a keyword at an offset in a text.
type sighting struct {
	*keyword
	at int
}

// A keywordFinder finds the keywords near one token of a text after another. It reads
// no byte twice, however close together the tokens are.
type keywordFinder struct {
	text  string
	read  int // keywords that start before this offset have been looked for
	found []sighting
}

// near returns the keywords that start in a token, or up to nameReach bytes before it.
func (f *keywordFinder) near(token span, set *keywordSet) []sighting {
	from := max(0, token.start-nameReach)
	for len(f.found) > 0 && f.found[0].at < from {
		f.found = f.found[1:]
	}
	text := f.text
	for i := max(from, f.read); i+1 < token.end; i++ {
		b := bucket(text[i], text[i+1])
		if i+2 < len(text) && set.thirds[b]&(1<<(text[i+2]&31)) == 0 {
			continue
		}
		for j := range set.byStart[b] {
			if k := &set.byStart[b][j]; hasPrefixFold(text[i:], k.text) {
				f.found = append(f.found, sighting{k, i})
			}
		}
	}
	f.read = token.end - 1
	return f.found
}

// hasPrefixFold tries the last byte first, as that rules out nearly every keyword.
func hasPrefixFold(s, prefix string) bool {
	n := len(prefix)
	return len(s) >= n && s[n-1]&31 == prefix[n-1]&31 && strings.EqualFold(s[:n], prefix)
}
