// Package secrets keeps secrets out of the text that leaves Belay. It swaps them
// for placeholders, and swaps them back in an edit to the file they came from.
//
// A secret is a value learnt from the environment or a .env file, a private key,
// or a match of one of gitleaks' patterns. One that has been re-encoded or cut
// into pieces is not recognised.
//
// The package does no I/O, and does not know where a text comes from or goes.
package secrets

import (
	"slices"
	"strings"
	"sync"
)

// A Vault knows the secrets of one project. It is safe for concurrent use.
type Vault struct {
	key       []byte
	exempt    []string
	variables int
	inherited []needle // from the environment
	learnt    sync.Map // the hashes of the files that Learn has been through

	mu    sync.RWMutex
	known needleSet
}

// New returns a vault that knows the values of the secret-looking variables in
// environ, and of those named in also. The values in exempt are never redacted.
//
// Placeholders are an HMAC under key: the same in every process that has the
// key, and no help in guessing to anyone without it.
func New(key []byte, environ, also, exempt []string) *Vault {
	v := &Vault{key: slices.Clone(key)}
	for _, value := range exempt {
		v.exempt = append(v.exempt, pieces(value)...)
	}
	for _, entry := range environ {
		name, value, _ := strings.Cut(entry, "=")
		found := variable{name: name, prefix: name + "=", value: value}.needles()
		if slices.Contains(also, name) && isDistinctive(value) {
			found = append(found, bareNeedles(value)...)
		}
		if len(found) > 0 {
			v.variables++
			v.inherited = append(v.inherited, found...)
		}
	}
	v.remember(v.inherited)
	return v
}

// Variables returns how many variables of the environment held a secret.
func (v *Vault) Variables() int { return v.variables }

func (v *Vault) remember(needles []needle) {
	v.mu.Lock()
	defer v.mu.Unlock()
	for _, n := range needles {
		v.known.add(n)
	}
}

// knownSpans finds the values that the vault has learnt.
func (v *Vault) knownSpans(text string) []span {
	v.mu.RLock()
	defer v.mu.RUnlock()
	return v.known.find(text)
}

// Reveals reports whether a text holds a value that the vault knows. It is far quicker
// than [Vault.Redact].
func (v *Vault) Reveals(text string) bool {
	return len(v.withoutExempt(text, v.knownSpans(text))) > 0
}
