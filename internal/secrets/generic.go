package secrets

import (
	"slices"
	"strings"
)

// ownRules covers what turns up in commands and their output and has no rule in
// gitleaks, which is written for repositories.
func ownRules() []*rule {
	return []*rule{{
		ID:        "model-provider-key",
		Regex:     `\b((?:sk-|gsk_|xai-)[\w-]{20,})`,
		Keywords:  []string{"sk-", "gsk_", "xai-"},
		Entropy:   3,
		plausible: func(m match) bool { return slices.ContainsFunc(strings.Split(m.secret, "-"), isLongAndRandom) },
	}, {
		ID:        "gemini-key",
		Regex:     `\b(AQ\.[\w-]{30,}(?:\.[\w-]{16,})*)`,
		Keywords:  []string{"aq."},
		Entropy:   3,
		plausible: isGenerated,
	}, {
		ID:        "authorization-header",
		Regex:     `(?i)(?:bearer|authorization["']?:[ \t"']*(?:basic|token))[ \t]+([\w.~+/-]{16,}=*)`,
		Keywords:  []string{"bearer", "authorization"},
		Entropy:   3,
		plausible: isGenerated,
	}, {
		ID:        "assigned-password",
		Regex:     `(?:(?i:[_.-]pass|[_.-]pwd|passphrase)|_SALT|_PEPPER)["']?[ \t]*[:=][ \t]*["']?([\w+/~-]{16,}=*)`,
		Keywords:  []string{"pass", "pwd", "_salt", "_pepper"},
		Entropy:   3,
		plausible: func(m match) bool { return isRandom(m.secret) && !isIdentifier(m.secret) && !isPath(m.secret) },
	}, {
		ID:        "url-password",
		Regex:     `://[\w.%+-]*:([\w.~%+=!*^-]{8,})@`,
		Keywords:  []string{"://"},
		Entropy:   2.5,
		plausible: func(m match) bool { return classChanges(m.secret) > 1 },
	}}
}

func isGenerated(m match) bool { return isRandom(m.secret) }

func isLongAndRandom(s string) bool { return len(s) >= 16 && isRandom(s) }

// isAssignedSecret narrows gitleaks' generic rule, which takes any unusual value
// after a word like "key" for a secret, expressions and checksums too.
func isAssignedSecret(m match) bool {
	prefix := strings.ToLower(m.prefix)
	has := func(words ...string) bool {
		return slices.ContainsFunc(words, func(word string) bool { return strings.Contains(prefix, word) })
	}
	if has(" h1:", "sha1", "sha256", "sha512", "hash", "digest", "checksum", "commit", "fingerprint") {
		return false
	}
	quoted := strings.ContainsAny(prefix[len(prefix)-1:], quotes)
	expression := has(",", "\n", ":=", "==") || isIdentifier(m.secret) || strings.Contains(m.secret, ".") && len(m.secret) < 40
	if expression && !quoted {
		return false
	}
	// Hexadecimal often falls short of the entropy that gitleaks asks for.
	hexadecimal := strings.Trim(strings.ToLower(m.secret), digits+"abcdefx-") == ""
	if entropy(m.secret) <= 3.5 && (!hexadecimal || len(m.secret) < 32) {
		return false
	}
	// A key may be that of a map or a cache; "secret" and "token" are unambiguous.
	name := strings.NewReplacer("_", "", "-", "", ".", "").Replace(prefix)
	for _, word := range []string{"secret", "token", "passw", "credential", "apikey", "accesskey", "authkey", "privatekey", "masterkey"} {
		if strings.Contains(name, word) && !has(",") {
			return classChanges(m.secret) > 1
		}
	}
	return !hexadecimal && isLongAndRandom(m.secret) && (quoted || len(m.secret) >= 24)
}

// isIdentifier reports whether s reads as a name in code: mostly words, each a
// row of three or more small letters and perhaps a capital, and two numbers at most.
func isIdentifier(s string) bool {
	if numbers := strings.FieldsFunc(s, func(r rune) bool { return r < '0' || r > '9' }); len(numbers) > 2 {
		return false
	}
	inWords := 0
	for word := range strings.FieldsFuncSeq(s, func(r rune) bool { return r < 'a' || r > 'z' }) {
		if len(word) >= 3 {
			inWords += len(word) + 1
		}
	}
	return 2*inWords >= len(s) && (len(s) < 24 || !isRandom(s))
}
