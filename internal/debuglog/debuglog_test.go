package debuglog

import (
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func hideCanary(text string) string { return strings.ReplaceAll(text, "canary", "[hidden]") }

func TestAPanicBecomesAnErrorAndItsStackIsLoggedWithoutSecrets(t *testing.T) {
	path := filepath.Join(t.TempDir(), "data", "debug.log")
	defer slog.SetDefault(slog.Default())
	slog.SetDefault(New(path, hideCanary))

	err := func() (err error) {
		defer Recover(&err)
		panic("the canary broke")
	}()
	slog.Warn("failed", "error", errors.New("another canary"))

	log, _ := os.ReadFile(path)
	if err == nil || !strings.Contains(err.Error(), "internal error") {
		t.Errorf("the error is %v", err)
	}
	if text := string(log); strings.Contains(text, "canary") || !strings.Contains(text, "debuglog_test.go") || !strings.Contains(text, "another [hidden]") {
		t.Errorf("the log is:\n%s", log)
	}
}

func TestALogThatCannotBeWrittenCostsOnlyItsRecord(t *testing.T) {
	defer slog.SetDefault(slog.Default())
	slog.SetDefault(New(t.TempDir(), hideCanary)) // A folder cannot be opened for writing.
	if err := Panic("it broke"); !strings.Contains(err.Error(), "it broke") {
		t.Errorf("the error is %v", err)
	}
}

func TestAFullLogIsSetAside(t *testing.T) {
	path := filepath.Join(t.TempDir(), "debug.log")
	log := New(path, hideCanary)
	log.Info(strings.Repeat("x", maxSize))
	log.Info("next")

	now, _ := os.ReadFile(path)
	old, _ := os.ReadFile(path + ".old")
	if strings.Count(string(now), "\n") != 1 || !strings.Contains(string(now), "next") || len(old) < maxSize {
		t.Errorf("the log has %d bytes, and the old one %d", len(now), len(old))
	}
}
