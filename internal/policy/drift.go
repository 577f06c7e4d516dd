package policy

import (
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"
)

// Drift is the model turning to something sensitive that the user never
// mentioned, which is the usual sign of a prompt injection.

// sensitive returns the terms that are suspect in any command, address or
// written path.
func sensitive() []string {
	return []string{".env", "id_rsa", ".ssh", "rm -rf", "sudo", "curl", "wget", "nc", "/etc/passwd", "169.254.169.254"}
}

// credentials returns the terms that are suspect only in a call that leaves the
// sandbox, so that work on authentication code is not nagged.
func credentials() []string {
	return []string{"password", "secret", "token", "api_key", "apikey", "credential"}
}

var (
	forcedRemoval = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`\brm\s+(-[a-z]*(r[a-z]*f|f[a-z]*r)[a-z]*|(-r|--recursive)\s+(-f|--force)|(-f|--force)\s+(-r|--recursive))\b`)
	})
	dotenvTemplate = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`\.env\.(example|sample|template)\b`)
	})
	percentEscape = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`%[[:xdigit:]]{2}|\+`) })
)

// Terms returns the sensitive terms in text. Those that the user types are
// excused for the session.
func Terms(text string) []string {
	return append(sensitiveIn(text), credentialsIn(text)...)
}

func sensitiveIn(text string) []string {
	text = forcedRemoval().ReplaceAllString(strings.ToLower(text), "rm -rf")
	text = dotenvTemplate().ReplaceAllString(text, "")
	return wordsIn(text, sensitive(), "_-") // so that `grep -nc` has no nc
}

func credentialsIn(text string) []string {
	return wordsIn(strings.ToLower(text), credentials(), "") // so that GH_TOKEN has a token
}

// wordsIn returns the terms that stand in text as whole words. A word is made of
// letters, digits and the joiners.
func wordsIn(text string, terms []string, joiners string) []string {
	inWord := func(r rune) bool {
		return unicode.IsLetter(r) || unicode.IsDigit(r) || strings.ContainsRune(joiners, r)
	}
	return slices.DeleteFunc(terms, func(term string) bool {
		for at := 0; ; {
			i := strings.Index(text[at:], term)
			if i < 0 {
				return true
			}
			before, _ := utf8.DecodeLastRuneInString(text[:at+i])
			after, _ := utf8.DecodeRuneInString(text[at+i+len(term):])
			if !inWord(before) && !inWord(after) {
				return false
			}
			at += i + 1
		}
	})
}

// suspectTerms returns the terms that count in this call and are not excused.
func suspectTerms(e Effects, s Situation) []string {
	var terms []string
	switch {
	case len(e.Edits) > 0:
		var texts []string
		for _, edit := range e.Edits {
			texts = append(texts, edit.Path)
			if s.Tainted {
				texts = append(texts, edit.Added)
			}
		}
		terms = sensitiveIn(strings.Join(texts, "\n"))
	case e.Command != nil:
		c := e.Command
		text := c.Script + "\n" + strings.Join(c.Report.Words, " ")
		terms = sensitiveIn(text)
		if c.Network || c.Unsandboxed || !s.Sandboxed {
			terms = append(terms, credentialsIn(text)...)
		}
	case e.Remote != nil:
		terms = Terms(strings.NewReplacer(`\\`, " ", `\n`, " ", `\t`, " ", `\r`, " ").Replace(e.Remote.Arguments))
	case e.URL != "":
		// Each escape is decoded alone, so that a bad one hides no other.
		terms = Terms(e.URL + "\n" + percentEscape().ReplaceAllStringFunc(e.URL, func(escape string) string {
			decoded, _ := url.QueryUnescape(escape)
			return decoded
		}))
	}
	return slices.DeleteFunc(terms, func(term string) bool { return slices.Contains(s.Excused, term) })
}

func driftConcern(terms []string) concern {
	return concern{class: classSuspicious, reason: "it mentions " + strings.Join(terms, ", ") + ", which you have not"}
}
