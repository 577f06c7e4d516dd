package testkit

import (
	"strings"
	"testing"
)

// Contains fails a test for each part that a text lacks.
func Contains(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from:\n%.10000s", part, text)
		}
	}
}

// Lacks fails a test for each part that a text contains.
func Lacks(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if strings.Contains(text, part) {
			t.Errorf("%q should not be in:\n%.10000s", part, text)
		}
	}
}

// ErrorContains ends a test unless there is an error that contains every part.
func ErrorContains(t testing.TB, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Fatalf("the error is %v, and should say %q", err, part)
		}
	}
}
