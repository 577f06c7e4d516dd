package gitignore

import (
	"regexp"
	"strings"
)

// This file reads and matches the wildcards of git's ignore files. Libraries for
// globs differ from git in braces, classes and what ** matches.

// A namePattern matches one name of a path, a byte at a time as git does. Each
// element is the bytes that may stand there, or nil for a *.
type namePattern []*byteSet

// A pathPattern matches the names of a path. A nil element is a **.
type pathPattern []namePattern

type byteSet [256 / 8]byte

func (s *byteSet) has(b byte) bool { return s[b/8]&(1<<(b%8)) != 0 }

// add adds a range of bytes, and if fold is set the other case of each letter.
func (s *byteSet) add(low, high byte, fold bool) {
	for b := int(low); b <= int(high); b++ {
		s[b/8] |= 1 << (b % 8)
		if lower := b | 0x20; fold && 'a' <= lower && lower <= 'z' {
			s[(b^0x20)/8] |= 1 << (b % 8)
		}
	}
}

// parsePathPattern reports false for a malformed pattern, which matches nothing.
func parsePathPattern(text string, fold bool) (pathPattern, bool) {
	var pattern pathPattern
	for name := range strings.SplitSeq(text, "/") {
		if len(name) > 1 && strings.Trim(name, "*") == "" {
			pattern = append(pattern, nil)
			continue
		}
		parsed, ok := parseNamePattern(name, fold)
		if !ok {
			return nil, false
		}
		pattern = append(pattern, parsed)
	}
	if pattern[len(pattern)-1] == nil {
		// A final ** matches what is in a folder, and not the folder itself.
		pattern = append(pattern[:len(pattern)-1], namePattern{nil}, nil)
	}
	return pattern, true
}

func parseNamePattern(text string, fold bool) (namePattern, bool) {
	pattern := namePattern{}
	for text != "" {
		set, ok := new(byteSet), true
		switch text[0] {
		case '*':
			set, text = nil, text[1:]
		case '?':
			set.add(0, 255, false)
			text = text[1:]
		case '[':
			text, ok = set.addClass(text[1:], fold)
		default:
			var b byte
			b, text, ok = cutByte(text)
			set.add(b, b, fold)
		}
		if !ok {
			return nil, false
		}
		pattern = append(pattern, set)
	}
	return pattern, true
}

// cutByte takes the first byte off text, or the second if a backslash escapes it.
func cutByte(text string) (b byte, rest string, ok bool) {
	text = strings.TrimPrefix(text, `\`)
	if text == "" {
		return 0, "", false
	}
	return text[0], text[1:], true
}

// addClass reads a class from after its [, and returns what follows its ].
func (s *byteSet) addClass(text string, fold bool) (rest string, ok bool) {
	negated := strings.HasPrefix(text, "!") || strings.HasPrefix(text, "^")
	if negated {
		text = text[1:]
	}
	// A ] that comes first is a member like any other.
	for first := true; first || !strings.HasPrefix(text, "]"); first = false {
		text, ok = s.addMember(text, fold)
		if !ok {
			return "", false
		}
	}
	if negated {
		for i := range s {
			s[i] = ^s[i]
		}
	}
	return text[1:], true
}

// addMember reads one member of a class: a byte, a range, or a name such as [:digit:].
func (s *byteSet) addMember(text string, fold bool) (rest string, ok bool) {
	name, rest, closed := strings.Cut(text, "]")
	if closed && len(name) > 2 && strings.HasPrefix(name, "[:") && strings.HasSuffix(name, ":") {
		class, err := regexp.Compile("[" + name + "]]")
		if err != nil {
			return "", false
		}
		for b := range byte(128) {
			if class.Match([]byte{b}) {
				s.add(b, b, fold)
			}
		}
		return rest, true
	}
	low, rest, ok := cutByte(text)
	s.add(low, low, fold)
	if ok && strings.HasPrefix(rest, "-") && !strings.HasPrefix(rest, "-]") {
		var high byte
		high, rest, ok = cutByte(rest[1:])
		s.add(low, high, fold)
	}
	return rest, ok
}

func (p namePattern) match(name string) bool {
	if len(p) == 0 || name == "" {
		return false
	}
	// Each name meets every rule, and its last byte settles most of them at once.
	if last := p[len(p)-1]; last != nil && !last.has(name[len(name)-1]) {
		return false
	}
	return matchWithStars(len(p), len(name), func(i int) bool { return p[i] == nil }, func(i, j int) bool { return p[i].has(name[j]) })
}

func (p pathPattern) match(names []string) bool {
	if last := p[len(p)-1]; last != nil && (len(names) == 0 || !last.match(names[len(names)-1])) { // This too is a short cut.
		return false
	}
	return matchWithStars(len(p), len(names), func(i int) bool { return p[i] == nil }, func(i, j int) bool { return p[i].match(names[j]) })
}

// matchWithStars matches a pattern's elements against a subject's. A star takes
// any number of them, and each other element takes one that it fits. Only the
// latest star is ever retried, so no pattern takes exponential time.
func matchWithStars(patternLen, subjectLen int, isStar func(i int) bool, fits func(i, j int) bool) bool {
	star, starEnd := -1, 0
	i, j := 0, 0
	for j < subjectLen {
		switch {
		case i < patternLen && isStar(i):
			star, starEnd = i, j
			i++
		case i < patternLen && fits(i, j):
			i, j = i+1, j+1
		case star >= 0:
			starEnd++
			i, j = star+1, starEnd
		default:
			return false
		}
	}
	for i < patternLen && isStar(i) {
		i++
	}
	return i == patternLen
}
