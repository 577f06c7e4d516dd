package secrets

import (
	"strings"

	"github.com/pelletier/go-toml/v2"
	gitleaks "github.com/zricethezav/gitleaks/v8/config"
)

// patterns is gitleaks' rules and our own, indexed by keyword. Regular
// expressions are slow, so one runs only where its keyword stands in or just
// before a suspect stretch, and is compiled only then.
type patterns struct {
	Allowlist *allowlist
	Rules     []*rule

	keywords [1 << 10][]keyword // by the hash of their first two bytes
}

type keyword struct {
	text    string
	rule    *rule
	outside bool // it may come before the secret, as its name, and not be part of it
	initial bool // it is short enough to turn up by chance, unless it starts a word
}

func loadPatterns() *patterns {
	p := new(patterns)
	if err := toml.Unmarshal([]byte(gitleaks.DefaultConfig), p); err != nil {
		panic("secrets: gitleaks' embedded rules do not parse: " + err.Error())
	}
	for _, r := range append(p.Rules, ownRules()...) {
		if r.Path != "" || r.ID == "private-key" { // we know no file names, and find keys by shape
			continue
		}
		r.prepare(p.Allowlist)
		spelt := strings.ToLower(strings.ReplaceAll(r.Regex, `\`, ""))
		for _, text := range r.Keywords {
			k := keyword{text: text, rule: r}
			k.outside = strings.Contains(r.Regex, namePrefix) || strings.Contains(r.Regex, `[ \t`) || !strings.Contains(spelt, text)
			k.initial = !k.outside && len(text) <= 4 && strings.Trim(text, lower+digits) == ""
			p.keywords[bucket(text)] = append(p.keywords[bucket(text)], k)
		}
	}
	return p
}

// bucket hashes the first two bytes of s, whatever their letter case.
func bucket(s string) int { return int(s[0]&31)<<5 | int(s[1]&31) }

// How far a rule looks from its keyword.
const (
	nameReach  = 64       // from the start of a name to its value
	valueReach = 512      // from a name to the end of its value
	tokenLead  = 128      // back to the start of the token that holds it
	tokenReach = 16 << 10 // on to that token's end
)

// patternSpans finds the secrets that have a known form.
func (v *Vault) patternSpans(text string) []span {
	windows := map[*rule][]span{}
	for suspect := range suspects(text) {
		v.patterns().locate(text, suspect, windows)
	}
	var spans []span
	for r, each := range windows {
		for _, window := range merge(each) {
			spans = append(spans, r.find(text, window)...)
		}
	}
	return spans
}

// locate adds to windows the places around suspect where a rule may match.
func (p *patterns) locate(text string, suspect span, windows map[*rule][]span) {
	end := min(suspect.end+1, len(text)) // rules look at the byte after a secret
	for i := max(0, suspect.start-nameReach); i+1 < suspect.end; i++ {
		for _, k := range p.keywords[bucket(text[i:])] {
			if i < suspect.start && !k.outside || !hasPrefixFold(text[i:], k.text) {
				continue
			}
			if k.initial && i > suspect.start && isAlnum(text[i-1]) {
				continue
			}
			window := span{max(suspect.start, i-tokenLead), min(end, i+tokenReach)}
			if k.outside {
				window = span{min(i, window.start), min(end, i+valueReach)}
			}
			windows[k.rule] = append(windows[k.rule], window)
		}
	}
}

func hasPrefixFold(s, prefix string) bool {
	return len(s) >= len(prefix) && strings.EqualFold(s[:len(prefix)], prefix)
}
