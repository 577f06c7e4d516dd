// Package testkit holds what Belay's tests share: a scripted model server, a
// fake editor, and the real programs that some tests drive.
package testkit

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
)

// Missing ends a test that needs something this machine lacks. In CI, where
// everything is installed, that is a failure; elsewhere the test is skipped.
func Missing(t testing.TB, what string) {
	t.Helper()
	if os.Getenv("CI") != "" {
		t.Fatalf("CI must have %s", what)
	}
	if file, err := os.OpenFile(os.Getenv("TEST_SKIPS"), os.O_WRONLY|os.O_APPEND, 0); err == nil {
		defer file.Close()
		fmt.Fprintf(file, "Some tests were skipped, as they need %s.\n", what)
	}
	t.Skipf("needs %s", what)
}

// Rounds returns how often a test repeats itself with other random input: n times, or a fifth
// of that with -short.
func Rounds(n int) int {
	if testing.Short() {
		return (n + 4) / 5
	}
	return n
}

// Slow skips a test with -short.
func Slow(t testing.TB) {
	t.Helper()
	if testing.Short() {
		t.Skip("too slow for -short")
	}
}

// Docker returns the engine and image that were started for the tests. No test
// talks to any other engine, so DOCKER_HOST is ignored.
func Docker(t testing.TB) (host, image string) {
	t.Helper()
	host, image = os.Getenv("TEST_DOCKER_HOST"), os.Getenv("TEST_DOCKER_IMAGE")
	if host == "" || image == "" {
		Missing(t, "a Docker engine of its own: see .ci/docker")
	}
	return host, image
}

// Dir returns a new temporary folder, free of links, that holds the given
// files. Their names are relative and use slashes.
func Dir(t testing.TB, files map[string]string) string {
	t.Helper()
	dir, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	for name, content := range files {
		Write(t, filepath.Join(dir, name), content)
	}
	return dir
}

// Write writes a file, and the folders above it.
func Write(t testing.TB, path, content string) {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(content), 0o644); err != nil {
		t.Fatal(err)
	}
}

// Read returns the content of a file that must exist.
func Read(t testing.TB, path ...string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(path...))
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}
