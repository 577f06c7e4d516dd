package audit

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"belay/internal/testkit"
)

// add appends events to the log at path, and returns its new head.
func add(t *testing.T, path string, head Head, events ...string) Head {
	t.Helper()
	log, err := Open(path, "s1", head)
	if err != nil {
		t.Fatal(err)
	}
	defer log.Close()
	for _, event := range events {
		_ = log.Record(event, Fields{"text": "<a>\n\xff" + hashField, "nested": Fields{"a": 1, "hash": "x"}})
	}
	if head, err = log.Sync(); err != nil {
		t.Fatal(err)
	}
	return head
}

func newPath(t *testing.T) string { return filepath.Join(t.TempDir(), "audit", "s1.jsonl") }

func TestARecordIsALineOfJSONInAPrivateFile(t *testing.T) {
	path := newPath(t)
	head := add(t, path, Head{}, "one")
	var record struct{ TS, Session, Event, Text, Hash string }
	if err := json.Unmarshal([]byte(testkit.Read(t, path)), &record); err != nil {
		t.Fatal(err)
	}
	if record.TS == "" || record.Session != "s1" || record.Event != "one" || !strings.HasPrefix(record.Text, "<a>\n") || record.Hash != head.Hash {
		t.Errorf("got %+v", record)
	}
	if info, _ := os.Stat(path); info.Mode().Perm() != 0o600 {
		t.Errorf("the mode is %v", info.Mode())
	}
}

func TestVerifyFindsTamperingEvenAfterTheSessionGoesOn(t *testing.T) {
	for _, c := range []struct {
		name   string
		tamper func(lines []string) string
		want   string
	}{
		{"changed", func(l []string) string { return l[0] + strings.Replace(l[1], "two", "owt", 1) + l[2] }, "line 2 was changed"},
		{"removed", func(l []string) string { return l[0] + l[2] }, "line 2"},
		{"the first removed", func(l []string) string { return l[1] + l[2] }, "line 1"},
		{"reordered", func(l []string) string { return l[0] + l[2] + l[1] }, "line 2"},
		{"repeated", func(l []string) string { return l[0] + l[1] + l[2] + l[2] }, "line 4"},
		{"a blank line", func(l []string) string { return l[0] + "\n" + l[1] + l[2] }, "line 2"},
		{"cut", func(l []string) string { return l[0] + l[1] }, "2 of 3 records are left"},
		{"cut within a line", func(l []string) string { return l[0] + l[1] + l[2][:20] }, "cut off"},
		{"emptied", func([]string) string { return "" }, "0 of 3"},
		{"rewritten", func([]string) string {
			other := newPath(t)
			add(t, other, Head{}, "eno", "owt", "eerht")
			return testkit.Read(t, other)
		}, "rewritten"},
	} {
		path := newPath(t)
		head := add(t, path, Head{}, "one", "two", "three")
		testkit.Write(t, path, c.tamper(strings.SplitAfter(testkit.Read(t, path), "\n")))
		if _, err := Verify(path, head); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v, want %q", c.name, err, c.want)
		}
		if _, err := Verify(path, add(t, path, head, "four")); err == nil {
			t.Errorf("%s: a further record hid it", c.name)
		}
	}
}

func TestACrashAtAnyByteIsNotTampering(t *testing.T) {
	path := newPath(t)
	stored := add(t, path, Head{}, "one")
	add(t, path, stored, "two", "three") // and their head was never stored
	whole := testkit.Read(t, path)
	for size := len(whole); size >= int(stored.Size); size -= 23 {
		testkit.Write(t, path, whole[:size])
		left := strings.Count(whole[:size], "\n")
		if n, err := Verify(path, stored); n != left || err != nil {
			t.Fatalf("at byte %d: got %d, %v", size, n, err)
		}
		if n, err := Verify(path, add(t, path, stored, "resumed")); n != left+1 || err != nil {
			t.Fatalf("resumed at byte %d: got %d, %v", size, n, err)
		}
	}
}

func TestAFailureStopsTheLog(t *testing.T) {
	log, err := Open(newPath(t), "s1", Head{})
	if err != nil {
		t.Fatal(err)
	}
	log.Close()
	first := log.Record("one", nil)
	if head, err := log.Sync(); first == nil || err == nil || log.Err() == nil || head.Records != 0 {
		t.Errorf("got %v, then %+v and %v", first, head, err)
	}
}

func TestExcerpt(t *testing.T) {
	short, long := strings.Repeat("x", 8192), strings.Repeat("x", 8193)
	got := Excerpt(long).(Fields)
	if Excerpt(short) != short || got["start"] != short || got["size"] != 8193 || got["sha256"] != fmt.Sprintf("%x", sha256.Sum256([]byte(long))) {
		t.Errorf("got %.80v", got)
	}
}
