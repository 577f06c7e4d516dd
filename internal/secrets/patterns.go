package secrets

import (
	_ "embed"
	"strings"
	"sync"

	"github.com/pelletier/go-toml/v2"
)

// gitleaksRules is the default configuration of gitleaks, unchanged. Its licence is
// beside it, and rules.mk says how to update it.
//
//go:embed gitleaks/gitleaks.toml
var gitleaksRules []byte

// patterns is gitleaks' rules and our own, indexed by keyword. Regular
// expressions are slow, so one runs only where its keyword stands in or just
// before a candidate token, and is compiled only then.
type patterns struct {
	Allowlist *allowlist
	Rules     []*rule

	keywords keywordSet
}

type keyword struct {
	text  string
	place place
	rule  *rule
}

// A place is where a keyword stands in a match of its rule.
type place int

const (
	inToken    place = iota // within the secret, as ghp_ does
	startsWord              // the same, but so short that elsewhere in a word it is chance
	inName                  // in the name to which the secret is assigned
	nearby                  // anywhere close
)

func (r *rule) placeOf(keyword string) place {
	spelt := strings.ToLower(strings.ReplaceAll(r.Regex, `\`, ""))
	_, value, assigned := strings.Cut(spelt, "(?:=|>|:")
	vendor := len(keyword) > 4 && strings.Trim(keyword, lower) == "" && !strings.Contains(spelt, keyword)
	switch {
	case assigned && !strings.Contains(value, keyword):
		return inName
	case assigned || vendor || strings.Contains(r.Regex, `[ \t`):
		return nearby
	case len(keyword) <= 4 && strings.Trim(keyword, lower+digits) == "":
		return startsWord
	}
	return inToken
}

// sharedPatterns serves all vaults, because each session that has been open keeps one.
var sharedPatterns = sync.OnceValue(loadPatterns)

func loadPatterns() *patterns {
	p := new(patterns)
	if err := toml.Unmarshal(gitleaksRules, p); err != nil {
		panic("secrets: gitleaks' embedded rules do not parse: " + err.Error())
	}
	for _, r := range append(p.Rules, ownRules()...) {
		if r.Path != "" || r.ID == "private-key" { // we know no file names, and find keys by shape
			continue
		}
		r.prepare(p.Allowlist)
		for _, text := range r.Keywords {
			p.keywords.add(keyword{text, r.placeOf(text), r})
		}
	}
	return p
}

// How far a rule looks from its keyword.
const (
	nameReach  = 64       // from the start of a name to its value
	valueReach = 512      // from a name to the end of its value
	tokenLead  = 128      // back to the start of the token that holds it
	tokenReach = 16 << 10 // on to that token's end
)

// patternSpans finds the secrets that have a known form, other than those in the known spans.
func (v *Vault) patternSpans(text string, known []span) []span {
	windows := map[*rule][]span{}
	finder := keywordFinder{text: text}
	for token := range longTokens(text) {
		if mayHoldSecret(token.of(text)) {
			locate(text, token, finder.near(token, &sharedPatterns().keywords), windows)
		}
	}
	var spans []span
	for r, each := range windows {
		reached := 0
		for _, window := range merge(each) {
			if window.end > reached {
				for _, s := range r.find(text, window, known) {
					spans, reached = append(spans, s), s.end
				}
			}
		}
	}
	return spans
}

// locate adds to windows the places around token where the rule of a keyword near it may match.
func locate(text string, token span, near []sighting, windows map[*rule][]span) {
	if len(near) == 0 {
		return
	}
	mixed := classChanges(token.of(text)) > 1 // if not, only a keyword inside it can mark it as a secret
	end := min(token.end+1, len(text))        // rules look at the byte after a secret
	for _, k := range near {
		var window span
		switch i := k.at; {
		case k.place == inName && mixed && startsAssignment(text[i:end]):
			window = span{i, min(end, i+valueReach)}
		case k.place == nearby && mixed:
			window = span{max(0, token.start-nameReach, i-tokenLead), min(end, i+valueReach)}
		case k.place == inToken && i >= token.start,
			k.place == startsWord && (i == token.start || i > token.start && !isAlnum(text[i-1])):
			window = span{max(token.start, i-tokenLead), min(end, i+tokenReach)}
		default:
			continue
		}
		windows[k.rule] = append(windows[k.rule], window)
	}
}

// startsAssignment reports whether s starts with a name, an operator, and a value
// that is neither a plain word nor a call.
func startsAssignment(s string) bool {
	s = s[:min(len(s), valueReach)]
	i := skip(s, 0, func(c byte) bool { return isNameByte(c) || c == ' ' || c == '\t' })
	start := skip(s, i, func(c byte) bool { return c <= ' ' || strings.IndexByte(quotes+"=>:|?,", c) >= 0 })
	if i > nameReach || !strings.ContainsAny(s[i:start], "=>:|,") {
		return false
	}
	end := skip(s, start, func(c byte) bool { return isNameByte(c) || strings.IndexByte("+/=:%", c) >= 0 })
	return end-start >= 10 && classChanges(s[start:end]) > 1 && !strings.HasPrefix(s[end:], "(")
}

// skip returns the first index from i on whose byte fails the test.
func skip(s string, i int, test func(byte) bool) int {
	for i < len(s) && test(s[i]) {
		i++
	}
	return i
}
