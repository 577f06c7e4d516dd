package secrets

import (
	"iter"
	"math"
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

// minToken is the length of the shortest token that could hold a generated secret.
const minToken = 10

// inTokens says which bytes a token is made of.
var inTokens = func() (set [256]bool) {
	for _, c := range []byte(upper + lower + digits + "_-@.+/=:~%|!#$^*") {
		set[c] = true
	}
	return set
}()

// longTokens yields the tokens of at least minToken bytes. The letter of a \n or a \t is
// no part of one.
//
// It looks first at the byte where such a token would reach its length, and from there
// backwards. So it passes over most bytes unseen.
func longTokens(text string) iter.Seq[span] {
	return func(yield func(span) bool) {
		for from := 0; from+minToken <= len(text); {
			start, end := from+minToken, from+minToken
			for start > from && inTokens[text[start-1]] {
				start--
			}
			if start > from {
				from = start
				continue
			}
			for end < len(text) && inTokens[text[end]] {
				end++
			}
			if start > 0 && text[start-1] == '\\' && (text[start] == 'n' || text[start] == 't') {
				start++
			}
			if end-start >= minToken && !yield(span{start, end}) {
				return
			}
			from = end + 1
		}
	}
}

// mayHoldSecret reports whether a long token has a digit or an @, or sixteen letters and dashes
// in a row. Little of ordinary code or prose is like that.
func mayHoldSecret(token string) bool {
	letters := 0
	for i := range len(token) {
		switch c := token[i]; {
		case isDigit(c) || c == '@':
			return true
		case isLetter(c) || c == '_' || c == '-':
			if letters++; letters >= 16 {
				return true
			}
		default:
			letters = 0
		}
	}
	return false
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
