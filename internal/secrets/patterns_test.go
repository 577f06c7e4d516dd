package secrets

import (
	"math/rand/v2"
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"
	"testing"
)

// example makes up a typical match of re: random printable bytes, with each
// repetition at some length and the optional parts left out.
func example(out *strings.Builder, re *syntax.Regexp, random *rand.Rand) {
	switch re.Op {
	case syntax.OpLiteral:
		out.WriteString(string(re.Rune))
	case syntax.OpCharClass:
		var choices []byte
		for i := 0; i < len(re.Rune); i += 2 {
			for c := max(re.Rune[i], ' '); c <= min(re.Rune[i+1], '~'); c++ {
				if c != '\\' {
					choices = append(choices, byte(c))
				}
			}
		}
		out.WriteByte(choices[random.IntN(len(choices))])
	case syntax.OpAnyChar, syntax.OpAnyCharNotNL:
		out.WriteByte('.')
	case syntax.OpAlternate:
		example(out, re.Sub[0], random)
	case syntax.OpConcat, syntax.OpCapture:
		for _, sub := range re.Sub {
			example(out, sub, random)
		}
	case syntax.OpPlus, syntax.OpRepeat:
		n := re.Min
		if re.Op == syntax.OpPlus || re.Min > 0 && (re.Max < 0 || re.Max >= re.Min+20) {
			n += 20
		}
		for range n {
			example(out, re.Sub[0], random)
		}
	}
}

// The search runs a rule only near its keywords, in text of a certain shape. This
// holds it to what each rule finds when it is given the whole text, and fails when
// a new version of gitleaks brings a rule that the shortcuts do not suit.
func TestTheShortcutsLoseNoRule(t *testing.T) {
	v := New(nil, nil, nil, nil)
	for _, r := range sharedPatterns().Rules {
		// Not sought: an id made of digits, a bare git commit, a password with spaces in it.
		if r.compiled == nil || strings.HasSuffix(r.ID, "-client-id") || r.ID == "sourcegraph-access-token" || r.ID == "curl-auth-user" {
			continue
		}
		re, err := syntax.Parse(r.Regex, syntax.Perl)
		if err != nil {
			t.Fatal(err)
		}
		keyword := regexp.MustCompile("(?i)" + regexp.QuoteMeta(r.Keywords[0]))
		random := rand.New(rand.NewPCG(1, 2))
		found, missed := 0, 0
		for range 20 {
			var out strings.Builder
			example(&out, re, random)
			text := out.String()
			if !keyword.MatchString(text) {
				text = r.Keywords[0] + " " + text
			}
			for _, s := range r.find(text, span{0, len(text)}, nil) {
				if found++; !covers(v.find(text), s) {
					missed++
				}
			}
		}
		if missed > 2 || found == 0 {
			t.Errorf("%s: missed %d of %d", r.ID, missed, found)
		}
	}
}

func TestNoLongTokenIsPassedOver(t *testing.T) {
	token, escapes := regexp.MustCompile(`[\w@.+/=:~%|!#$^*-]{10,}`), strings.NewReplacer(`\n`, "  ", `\t`, "  ")
	parts := []string{"a", "n", "t", "7", "=", "abcd", "efghijkl", " ", `\`, "é"}
	random := rand.New(rand.NewPCG(1, 2))
	for range 2000 {
		var out strings.Builder
		for range random.IntN(30) {
			out.WriteString(parts[random.IntN(len(parts))])
		}
		text := out.String()
		var want []span
		for _, at := range token.FindAllStringIndex(escapes.Replace(text), -1) {
			want = append(want, span{at[0], at[1]})
		}
		if got := slices.Collect(longTokens(text)); !slices.Equal(got, want) {
			t.Fatalf("%q: got %v, want %v", text, got, want)
		}
	}
}
