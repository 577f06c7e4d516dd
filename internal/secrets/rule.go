package secrets

import (
	"regexp"
	"slices"
	"strings"
	"sync"
)

// A rule is one form of secret. The exported fields are gitleaks' format.
type rule struct {
	ID          string
	Regex       string
	Keywords    []string
	SecretGroup int
	Entropy     float64
	Path        string
	Allowlists  []*allowlist

	compiled  func() *regexp.Regexp
	plausible func(match) bool // a further test of our own, or nil
}

// Two pieces that most of gitleaks' expressions are built from.
const (
	namePrefix = `[\w.-]{0,50}?`
	terminator = `(?:[\x60'"\s;]|\\[nr]|$)`
)

// prepare fits a rule to running text. It drops the name's prefix, which is most
// of a match's cost, and lets punctuation end a secret as it does in a sentence.
func (r *rule) prepare(global *allowlist) {
	r.compiled = sync.OnceValue(func() *regexp.Regexp {
		source := strings.ReplaceAll(r.Regex, namePrefix, "")
		return regexp.MustCompile(strings.ReplaceAll(source, terminator, `(?:[^\w(+/=-]|$)`))
	})
	switch r.ID {
	case "generic-api-key":
		r.plausible, r.Entropy = isAssignedSecret, 3
	case "sourcegraph-access-token": // it also matches any git commit hash
		r.plausible = func(m match) bool { return strings.HasPrefix(m.secret, "sgp_") }
	case "vault-service-token": // it also matches s.anyMethodOfTwentyFourBytes
		r.plausible = isGenerated
	}
	r.Allowlists = append(r.Allowlists, global)
}

// A match is a possible secret with its surroundings.
type match struct {
	prefix string // from the start of the name to the secret
	secret string
	line   string // as much of the line as is near
}

// find returns the secrets within a window on text. It passes over those in the known
// spans, which are merged, because to judge a match costs far more than to find it.
func (r *rule) find(text string, window span, known []span) []span {
	var spans []span
	for _, groups := range r.compiled().FindAllStringSubmatchIndex(window.of(text), -1) {
		s := r.secret(groups).shift(window.start)
		s.end = s.start + len(strings.TrimRight(s.of(text), `\`)) // that begins an escape
		if s.end < window.end && covers(known, s) {
			continue
		}
		name := window.start + groups[0]
		for limit := max(0, name-nameReach); name > limit && isNameByte(text[name-1]); {
			name--
		}
		if r.accepts(match{prefix: text[name:s.start], secret: s.of(text), line: lineAround(text, s)}) {
			if s.end == window.end { // it may be longer than the window
				s.end = len(text) - len(strings.TrimLeft(text[s.end:], base64Bytes+"_-"))
			}
			spans = append(spans, s)
		}
	}
	return spans
}

// secret picks the secret from a match: the rule's group, else the first that
// took part, else all of it.
func (r *rule) secret(groups []int) span {
	if r.ID != "jwt-base64" && r.ID != "microsoft-teams-webhook" { // their groups are not the secret
		for i := 2 * max(1, r.SecretGroup); i < len(groups); i += 2 {
			if groups[i] < groups[i+1] {
				return span{groups[i], groups[i+1]}
			}
		}
	}
	return span{groups[0], groups[1]}
}

func lineAround(text string, s span) string {
	before := text[max(0, s.start-tokenLead):s.start]
	after, _, _ := strings.Cut(text[s.end:min(s.end+tokenLead, len(text))], "\n")
	return text[s.start-len(before)+strings.LastIndexByte(before, '\n')+1 : s.end+len(after)]
}

func (r *rule) accepts(m match) bool {
	if r.plausible != nil && !r.plausible(m) || entropy(m.secret) <= r.Entropy {
		return false
	}
	return !slices.ContainsFunc(r.Allowlists, func(a *allowlist) bool { return a.allows(m) })
}

// An allowlist says which matches of a rule are harmless.
type allowlist struct {
	Paths       []string
	Condition   string
	RegexTarget string
	Regexes     []string
	Stopwords   []string

	once     sync.Once
	compiled []*regexp.Regexp
}

func (a *allowlist) allows(m match) bool {
	if a.Condition == "AND" && len(a.Paths) > 0 {
		return false
	}
	// A long random secret may contain a short stopword by chance.
	certain := len(m.secret) >= 20 && isRandom(m.secret)
	secret := strings.ToLower(m.secret)
	if slices.ContainsFunc(a.Stopwords, func(word string) bool { return (!certain || len(word) > 5) && strings.Contains(secret, word) }) {
		return true
	}
	target := m.secret
	switch a.RegexTarget {
	case "match":
		target = m.prefix + m.secret
	case "line":
		target = m.line
	}
	a.once.Do(func() {
		for _, source := range a.Regexes {
			a.compiled = append(a.compiled, regexp.MustCompile(source))
		}
	})
	return slices.ContainsFunc(a.compiled, func(re *regexp.Regexp) bool { return re.MatchString(target) })
}
