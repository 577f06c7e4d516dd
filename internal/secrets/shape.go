package secrets

import (
	"iter"
	"math"
	"strings"
)

const (
	upper  = "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
	lower  = "abcdefghijklmnopqrstuvwxyz"
	digits = "0123456789"
)

func isUpper(c byte) bool  { return 'A' <= c && c <= 'Z' }
func isLower(c byte) bool  { return 'a' <= c && c <= 'z' }
func isDigit(c byte) bool  { return '0' <= c && c <= '9' }
func isLetter(c byte) bool { return isLower(c) || isUpper(c) }
func isAlnum(c byte) bool  { return isLetter(c) || isDigit(c) }

func isNameByte(c byte) bool { return isAlnum(c) || c == '_' || c == '.' || c == '-' }

// candidateTokens yields the stretches of text that could hold a generated secret: ten
// or more bytes of a token with a digit or an @ among them, or sixteen letters and dashes
// in a row. Little of ordinary code or prose is like that.
func candidateTokens(text string) iter.Seq[span] {
	return func(yield func(span) bool) {
		for i := 0; i < len(text); i++ {
			start, letters, likely := i, 0, false
		token:
			for ; i < len(text); i++ {
				switch c := text[i]; {
				case isLetter(c) || c == '_' || c == '-':
					letters++
					likely = likely || letters >= 16
				case isDigit(c) || c == '@':
					likely = true
				case c > ' ' && strings.IndexByte(".+/=:~%|!#$^*", c) >= 0:
					letters = 0
				default:
					break token
				}
			}
			if likely && i-start >= 10 && !yield(span{start, i}) {
				return
			}
			if strings.HasPrefix(text[i:], `\n`) || strings.HasPrefix(text[i:], `\t`) {
				i++
			}
		}
	}
}

// classChanges counts the places where s turns from letters to digits or back, or from
// small letters to capitals.
func classChanges(s string) int {
	n := 0
	for i := 1; i < len(s); i++ {
		a, b := s[i-1], s[i]
		if isDigit(a) && isLetter(b) || isLetter(a) && isDigit(b) || isLower(a) && isUpper(b) {
			n++
		}
	}
	return n
}

// isRandom reports whether s looks generated. Random text changes class about
// every other byte, and a name made of words every fifth byte or less.
func isRandom(s string) bool { return 4*classChanges(s) >= len(s) }

// isWordLike reports whether s reads as a word or a name in code, by a wide margin:
// it is short and plain, or has few digits, few changes and no long run.
func isWordLike(s string) bool {
	numerals, run, longest := 0, 0, 0
	for i := range len(s) {
		if isDigit(s[i]) {
			numerals++
		}
		if run++; !isAlnum(s[i]) {
			run = 0
		}
		longest = max(longest, run)
	}
	return len(s) < 12 && classChanges(s) == 0 || numerals <= 2 && longest < 16 && 6*classChanges(s) < len(s)
}

// entropy returns the Shannon entropy of s, in bits a byte.
func entropy(s string) float64 {
	var counts [256]int
	for i := range len(s) {
		counts[s[i]]++
	}
	var bits float64
	for _, n := range counts {
		if n > 0 {
			p := float64(n) / float64(len(s))
			bits -= p * math.Log2(p)
		}
	}
	return bits
}
