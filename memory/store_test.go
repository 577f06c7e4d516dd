package memory

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"go.etcd.io/bbolt"

	"belay/internal/chat"
	"belay/internal/snapshot"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// newStore returns a store whose consistency is checked when the test ends.
func newStore(t testing.TB) *Store {
	s := New(filepath.Join(t.TempDir(), "data"))
	t.Cleanup(func() {
		check(t, s.view(func(tx txn) (err error) {
			for fault := range tx.Check() {
				err = errors.Join(err, fault)
			}
			return err
		}))
	})
	return s
}

func typed(text string) Entry {
	return Entry{Typed: text, Message: chat.Message{Role: chat.User, Text: text}}
}

func addSession(t testing.TB, s *Store, id string, entries ...Entry) {
	r := must(s.Create(id, "/p"))
	defer r.Release()
	check(t, r.Commit(entries...))
}

func TestOneProcessRunsASessionAndAllMayReadIt(t *testing.T) {
	s := newStore(t)
	addSession(t, s, "abc1", typed("hello"))
	r := must(s.Claim("abc1"))

	other := New(s.dir)
	if _, err := other.Claim("abc1"); !errors.Is(err, ErrBusy) {
		t.Errorf("a second claim got %v", err)
	}
	if e := must(other.Export("AB")); len(e.Transcript) != 1 || len(must(other.Sessions("/p"))) != 1 {
		t.Errorf("export = %+v", e)
	}
	r.Release()
	must(other.Claim("abc1")).Release()
}

func TestFindingByPrefix(t *testing.T) {
	s := newStore(t)
	addSession(t, s, "abc1")
	addSession(t, s, "abd2")
	for prefix, want := range map[string]string{"abc": "abc1", "ABD": "abd2", "ab": "could be session abc1 or abd2", "x": `no session "x"`, "": "no session"} {
		session, _, err := s.Find(prefix)
		if got := fmt.Sprint(session.ID, err); !strings.Contains(got, want) {
			t.Errorf("Find(%q) = %s, want %s", prefix, got, want)
		}
	}
}

func TestTheDataIsPrivate(t *testing.T) {
	s := newStore(t)
	addSession(t, s, "a")
	putSmallFiles(t, s.Blobs(), 0, 1)
	putSmallFiles(t, s.Blobs(), 1, 100)
	paths, _ := blobFiles(s)
	for _, path := range append(paths, s.dir, s.path()) {
		if mode := must(os.Stat(path)).Mode(); mode&0o077 != 0 {
			t.Errorf("%s has mode %v", path, mode)
		}
	}
}

func TestANewerOrDamagedStoreIsReportedAndLeftUntouched(t *testing.T) {
	rewrite := func(f func([]byte) []byte) func(string) error {
		return func(path string) error { return os.WriteFile(path, f(must(os.ReadFile(path))), 0o600) }
	}
	set := func(bucket, key, value string) func(string) error {
		return func(path string) error {
			db := must(bbolt.Open(path, 0o600, nil))
			defer db.Close()
			return db.Update(func(tx *bbolt.Tx) error { return tx.Bucket([]byte(bucket)).Put([]byte(key), []byte(value)) })
		}
	}
	page := os.Getpagesize()
	for name, c := range map[string]struct {
		spoil func(path string) error
		want  string
	}{
		"newer":        {set(metaBucket, "format", "3"), "newer Belay"},
		"a bad record": {set(sessionsBucket, "a", "{"), "damaged"},
		"not a store":  {rewrite(func(b []byte) []byte { return bytes.Repeat([]byte("x"), len(b)) }), "damaged"},
		"emptied":      {rewrite(func([]byte) []byte { return nil }), "damaged"},
		"cut short":    {rewrite(func(b []byte) []byte { return b[:2*page] }), "damaged"},
		"bad pages":    {rewrite(func(b []byte) []byte { return append(b[:2*page], bytes.Repeat([]byte{0xff}, len(b)-2*page)...) }), "damaged"},
	} {
		t.Run(name, func(t *testing.T) {
			s := New(t.TempDir())
			addSession(t, s, "a", typed("hello"))
			check(t, c.spoil(s.path()))
			before := must(os.ReadFile(s.path()))

			_, readErr := s.Sessions("/p")
			writeErr := s.update(func(tx txn) error { _, _, err := tx.find("a"); return err })
			_, againErr := s.Claim("a")
			for _, err := range []error{readErr, writeErr, againErr} {
				if err == nil || !strings.Contains(err.Error(), c.want) {
					t.Errorf("got %v, want %q", err, c.want)
				}
			}
			if !bytes.Equal(before, must(os.ReadFile(s.path()))) {
				t.Error("the store was changed")
			}
		})
	}
}

func TestSweepKeepsOnlyWhatIsNeeded(t *testing.T) {
	s := newStore(t)
	blobs := s.Blobs()
	needed, stray := must(blobs.Put([]byte("needed"))), must(blobs.Put([]byte("stray")))
	check(t, blobs.Sync())
	has := func(hash string) bool { _, err := blobs.Get(hash); return err == nil }

	r := must(s.Create("a", "/p"))
	check(t, r.CommitCheckpoint(Checkpoint{Turn: 1, Changes: []snapshot.Change{{Path: "/p/f", Before: snapshot.State{Mode: 0o644, Hash: needed}}}}))
	if must(s.Sweep(1 << 20)); !has(stray) {
		t.Error("content was swept while a session was at work")
	}
	r.Release()
	if must(s.Sweep(1)); has(stray) || !has(needed) {
		t.Errorf("stray kept: %v; the newest checkpoint kept: %v", has(stray), has(needed))
	}

	r = must(s.Claim("a"))
	check(t, r.Delete())
	r.Release()
	if must(s.Sweep(1 << 20)); has(needed) {
		t.Error("a deleted session's content was kept")
	}
}

func BenchmarkAppend(b *testing.B) {
	for _, messages := range []int{100, 10_000} {
		b.Run(fmt.Sprint("at ", messages), func(b *testing.B) {
			entry := typed(strings.Repeat("a line of text\n", 60))
			r := must(newStore(b).Create("a", "/p"))
			defer r.Release()
			for range messages / 100 {
				check(b, r.Commit(slices.Repeat([]Entry{entry}, 100)...))
			}
			for b.Loop() {
				check(b, r.Commit(entry))
			}
		})
	}
}

func BenchmarkList1000Sessions(b *testing.B) {
	s := newStore(b)
	for range 1000 {
		addSession(b, s, NewSessionID(), typed("hello"))
	}
	for b.Loop() {
		if n := len(must(s.Sessions("/p"))); n != 1000 {
			b.Fatal(n)
		}
	}
}

func TestALockThatCannotBeMadeIsNotTakenForAnotherBelay(t *testing.T) {
	s := New(t.TempDir())
	check(t, os.MkdirAll(filepath.Join(s.dir, "locks", "store"), 0o700)) // A folder cannot be opened as the lock file.
	if _, err := s.Key(); err == nil || strings.Contains(err.Error(), "another Belay") {
		t.Errorf("the error is %v", err)
	}
}
