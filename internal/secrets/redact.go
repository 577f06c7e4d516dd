package secrets

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"iter"
	"regexp"
	"slices"
	"strings"
)

const (
	placeholderStart  = "[REDACTED:"
	placeholderLength = len("[REDACTED:01234567]")
)

// HasPlaceholder reports whether text holds a placeholder, from any vault.
func HasPlaceholder(text string) bool {
	for range placeholders(text) {
		return true
	}
	return false
}

// ReplacePlaceholders returns text with something else in the place of each placeholder.
func ReplacePlaceholders(text, with string) string {
	var out strings.Builder
	at := 0
	for s := range placeholders(text) {
		out.WriteString(text[at:s.start])
		out.WriteString(with)
		at = s.end
	}
	return out.String() + text[at:]
}

func placeholders(text string) iter.Seq[span] {
	return func(yield func(span) bool) {
		for s := range occurrences(text, placeholderStart) {
			end := s.start + placeholderLength
			if end <= len(text) && text[end-1] == ']' && strings.Trim(text[s.end:end-1], digits+"abcdef") == "" && !yield(span{s.start, end}) {
				return
			}
		}
	}
}

func (v *Vault) placeholder(secret string) string {
	mac := hmac.New(sha256.New, v.key)
	mac.Write([]byte(secret))
	return placeholderStart + hex.EncodeToString(mac.Sum(nil)[:4]) + "]"
}

// Redact replaces each secret in text by a placeholder, one for each of its
// lines. Every other byte stays, and a second Redact changes nothing.
func (v *Vault) Redact(text string) string { return v.redact(text).text }

// ForPrograms returns redacted text that programs can still parse. In a URL, a placeholder's
// brackets would mark an IPv6 address, so there it has letters, digits and a dash alone.
func ForPrograms(redacted string) string {
	placeholder := regexp.MustCompile(`\[(REDACTED):([0-9a-f]{8})\]`)
	return regexp.MustCompile(`://\S*`).ReplaceAllStringFunc(redacted, func(url string) string { return placeholder.ReplaceAllString(url, "$1-$2") })
}

// Restore returns edited, a changed copy of Redact(original), with the secrets
// put back. Its error, for a placeholder from elsewhere, is meant for the model.
func (v *Vault) Restore(edited, original string) (string, error) {
	if !HasPlaceholder(edited) {
		return edited, nil
	}
	originals := v.redact(original).originals()
	uses := map[string]int{}
	for s := range placeholders(edited) {
		uses[s.of(edited)]++
	}
	var out strings.Builder
	var secrets []string
	at := 0
	for s := range placeholders(edited) {
		name := s.of(edited)
		values := originals[name]
		switch {
		case len(values) == 0:
			return "", fmt.Errorf("%s stands for a secret that is not in this file, and a secret cannot be copied to another: "+
				"have the code read it from the environment, or ask the user to put it there", name)
		case len(values) > 1 && len(values) != uses[name]:
			return "", fmt.Errorf("%s stands for different text in different places of this file: keep each of them, in order", name)
		case len(values) > 1:
			originals[name] = values[1:]
			uses[name]--
		}
		out.WriteString(edited[at:s.start])
		out.WriteString(values[0])
		at = s.end
		if values[0] != name {
			secrets = append(secrets, values[0])
		}
	}
	restored := out.String() + edited[at:]
	v.keepHidden(secrets, restored, original)
	return restored, nil
}

// keepHidden learns the secrets that an edit has taken out of the context by
// which they were recognised, or reading the file again would show them.
func (v *Vault) keepHidden(secrets []string, restored, original string) {
	if restored == original {
		return
	}
	shown := foundIn(v.Redact(restored), secrets)
	for _, secret := range secrets {
		if isDistinctive(secret) && shown[secret] {
			v.remember(bareNeedles(secret))
		}
	}
}

// Exposes reports whether a change to a file leaves one of its secrets where the
// next process, which has not seen the old text, would not recognise it.
func (v *Vault) Exposes(before, after string, dotenv bool) bool {
	redactFresh := func(text string) redaction {
		next := &Vault{key: v.key, exempt: v.exempt}
		next.remember(v.inherited)
		if dotenv {
			next.Learn([]byte(text))
		}
		return next.redact(text)
	}
	was, now := redactFresh(before), redactFresh(after)
	shownBefore, shownNow := foundIn(was.text, was.values), foundIn(now.text, was.values)
	return slices.ContainsFunc(was.values, func(secret string) bool {
		return isDistinctive(secret) && !shownBefore[secret] && shownNow[secret]
	})
}

// AllIn reports whether other has every secret of text.
func (v *Vault) AllIn(text, other string) bool {
	secrets := v.redact(text).values
	found := foundIn(other, secrets)
	return !slices.ContainsFunc(secrets, func(secret string) bool { return !found[secret] })
}

// A redaction is redacted text, and what each placeholder in it replaced, in order.
// One that was there from the start replaced itself.
type redaction struct {
	text   string
	values []string
}

// originals returns what each placeholder stands for: one value, or one for each
// of its places if they differ.
func (r redaction) originals() map[string][]string {
	originals := map[string][]string{}
	i := 0
	for s := range placeholders(r.text) {
		originals[s.of(r.text)] = append(originals[s.of(r.text)], r.values[i])
		i++
	}
	for name, values := range originals {
		if !slices.ContainsFunc(values, func(value string) bool { return value != values[0] }) {
			originals[name] = values[:1]
		}
	}
	return originals
}

// maxPasses bounds the search for secrets that show only once their neighbour is
// a placeholder.
const maxPasses = 8

func (v *Vault) redact(text string) redaction {
	r := redaction{text: text}
	for s := range placeholders(text) {
		r.values = append(r.values, s.of(text))
	}
	for range maxPasses {
		next := v.hide(r, v.find(r.text))
		if len(next.values) == len(r.values) {
			break
		}
		r = next
	}
	return r
}

// find returns the secrets in text, in order.
func (v *Vault) find(text string) []span {
	known := merge(v.withoutExempt(text, v.knownSpans(text)))
	others := v.withoutExempt(text, slices.Concat(keySpans(text), v.patternSpans(text, known)))
	return merge(append(known, others...))
}

func (v *Vault) withoutExempt(text string, spans []span) []span {
	if len(spans) == 0 {
		return nil
	}
	var exempt []span
	for _, value := range v.exempt {
		exempt = slices.AppendSeq(exempt, occurrences(text, value))
	}
	exempt = merge(exempt)
	return slices.DeleteFunc(spans, func(s span) bool { return covers(exempt, s) })
}

// hide replaces the secrets in r, around line endings and earlier placeholders.
func (v *Vault) hide(r redaction, secrets []span) redaction {
	if len(secrets) == 0 {
		return r
	}
	var out strings.Builder
	out.Grow(len(r.text))
	var values []string
	earlier := slices.Collect(placeholders(r.text))
	at, passed := 0, 0

	// advance writes the text up to end, with gap for what lies between placeholders.
	advance := func(end int, gap func(string)) {
		for ; passed < len(earlier) && earlier[passed].start < end; passed++ {
			p := earlier[passed]
			gap(r.text[at:p.start])
			out.WriteString(p.of(r.text))
			values = append(values, r.values[passed])
			at = p.end
		}
		if at < end {
			gap(r.text[at:end])
			at = end
		}
	}
	keep := func(text string) { out.WriteString(text) }
	conceal := func(text string) {
		for line := range strings.Lines(text) {
			secret := strings.TrimRight(line, "\r\n")
			if secret != "" {
				out.WriteString(v.placeholder(secret))
				values = append(values, secret)
			}
			out.WriteString(line[len(secret):])
		}
	}
	for _, s := range secrets {
		advance(s.start, keep)
		advance(s.end, conceal)
	}
	advance(len(r.text), keep)
	return redaction{out.String(), values}
}
