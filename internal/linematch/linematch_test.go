package linematch

import (
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"
)

func TestOnlyLinesWithANeedleAreCandidates(t *testing.T) {
	const text = "func Open()\r\nfunc Close()\nvar ОКНО int\n\nopen 12"
	for pattern, want := range map[string][]int{
		`Open`:             {1},
		`(?i)open`:         {1, 5},
		`(?i)окно`:         {3},
		`\w+ (Open|Close)`: {1, 2},
		`(func)+ \d`:       {1, 2},
		`(Close)?\d`:       {1, 2, 3, 4, 5},
		`Close|^$`:         {1, 2, 3, 4, 5},
		`absent`:           nil,
	} {
		p, err := Compile(pattern)
		if err != nil {
			t.Fatal(err)
		}
		var got []int
		for n := range p.candidates([]byte(text)) {
			got = append(got, n)
		}
		if !slices.Equal(got, want) {
			t.Errorf("%s: got lines %v, want %v", pattern, got, want)
		}
	}
}

// hasUnlikeCase reports whether s has a letter that needles do not find in each of its cases.
func hasUnlikeCase(s string) bool {
	return strings.ContainsFunc(s, func(r rune) bool {
		return r > unicode.MaxASCII && utf8.RuneLen(r) != utf8.RuneLen(unicode.SimpleFold(r))
	})
}

// compare fails unless a pattern finds the lines that package regexp does.
func compare(t *testing.T, pattern, text string) {
	t.Helper()
	re, err := regexp.Compile(pattern)
	if err != nil || hasUnlikeCase(pattern+text) {
		return
	}
	var got, want []int
	for i, line := range slices.Collect(strings.Lines(text)) {
		if re.MatchString(strings.TrimRight(line, "\r\n")) {
			want = append(want, i+1)
		}
	}
	p, _ := Compile(pattern)
	for n := range p.Lines([]byte(text)) {
		got = append(got, n)
	}
	if !slices.Equal(got, want) {
		t.Errorf("%s: got lines %v, want %v", pattern, got, want)
	}
}

var seedPatterns = []string{
	`ab`, `(?i)aB|é`, `b$`, `^$`, `a{0,2}c`, `(ab|c)+\b`, "\uFFFD", `b\r`, `b\nc`, `(?i:A)b`, `\B\w\b`, `^.{3}$`, `(?m)^\S+$`,
	`[^\x00-\x7F]`, `\p{Lu}$`, `[à-ê]|\d`, `^a|b\z`, `[^\s\S]`, `(a*)*?b`, `a\x00b`, `a\W\B`,
}

func FuzzLinesAreThoseOfRegexp(f *testing.F) {
	for _, pattern := range seedPatterns {
		f.Add(pattern, "ab\r\nc É\n\n\xffAB\naab\nßê\në")
	}
	f.Fuzz(compare)
}

func TestAPatternWithTooManyStatesStillMatches(t *testing.T) {
	const pattern = `[ac][ab]{20}$`
	random := rand.New(rand.NewPCG(1, 2))
	var text []byte
	for range 400 {
		for range 40 {
			text = append(text, "ab"[random.IntN(2)])
		}
		text = append(text, '\n')
	}
	compare(t, pattern, string(text))

	p, _ := Compile(pattern)
	for range p.Lines(text) { //nolint:revive // reading the lines makes the states
	}
	if size := p.automaton.size; size < maxAutomatonSize || size > 2*maxAutomatonSize {
		t.Errorf("the states take %d bytes", size)
	}
}

func FuzzAnOutlineHoldsForAnyHiddenText(f *testing.F) {
	for _, pattern := range seedPatterns {
		f.Add(pattern, "a", "xy z", "b")
		f.Add(pattern, "c", "1", "")
	}
	f.Fuzz(func(t *testing.T, pattern, before, hidden, after string) {
		p, err := Compile(pattern)
		whole := utf8.ValidString(before) && utf8.ValidString(hidden) && utf8.ValidString(after)
		if err != nil || !whole || hidden == "" || strings.ContainsAny(hidden, "\r\n") {
			return
		}
		outline, err := p.Outline()
		if err != nil {
			return
		}
		line := []byte(before + hidden + after)
		if (p.Matches(line) || outline.Matches([]byte(before+Gap+after))) && !outline.Matches(line) && !hasUnlikeCase(pattern+string(line)) {
			t.Errorf("the outline %s does not match", outline.re)
		}
	})
}
