package memory

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"belay/internal/chat"
	"belay/internal/testkit"
)

// filledDatabase returns the file of a database with five sessions of 40 messages and a checkpoint.
func filledDatabase(t *testing.T) []byte {
	s := newStore(t)
	for session := range 5 {
		id := fmt.Sprint("s", session)
		var entries []Entry
		for step := range 10 {
			text := fmt.Sprintf("<%s step %d> %s", id, step, strings.Repeat("x", 300))
			entries = append(entries, typed(text),
				Entry{Message: chat.Message{Role: chat.Assistant, Text: text, Calls: []chat.Call{{ID: "a"}, {ID: "b"}}}},
				Entry{Message: chat.Message{Role: chat.Result, Text: text, CallID: "a"}},
				Entry{Message: chat.Message{Role: chat.Result, Text: text, CallID: "b"}})
		}
		addSession(t, s, id, entries...)
		addCheckpoint(t, s, id, "/p", 1, "git:0123")
	}
	if _, err := s.Check(); err != nil || must(s.CheckContent()) != nil {
		t.Fatalf("a sound store fails its check: %v", err)
	}
	return must(os.ReadFile(s.path()))
}

// salvageAndCount salvages a database, checks that each session can go on, and counts the messages that were saved.
func salvageAndCount(t *testing.T, file []byte) (saved int, wasDamaged bool) {
	t.Helper()
	s := New(t.TempDir())
	check(t, os.WriteFile(s.path(), file, 0o600))
	_, err := s.Check()
	wasDamaged = errors.Is(err, ErrDamaged)
	if wasDamaged {
		must(s.Salvage())
		originals := must(filepath.Glob(filepath.Join(s.dir, "damaged", "*", "belay.db")))
		if len(originals) != 1 || !bytes.Equal(must(os.ReadFile(originals[0])), file) {
			t.Fatalf("the original was not kept: %v", originals)
		}
		strays, _ := os.ReadFile(filepath.Join(filepath.Dir(originals[0]), "messages.jsonl"))
		saved = bytes.Count(strays, []byte("\n"))
		_, err = s.Check()
	}
	check(t, err)
	for _, session := range must(s.Sessions("")) {
		r := must(s.Claim(session.ID))
		open := 0
		for _, e := range r.Entries {
			if strings.Contains(e.Text, " step ") {
				saved++
			}
			switch {
			case e.Rewound || !wasDamaged:
			case (e.Role == chat.Result) != (open > 0):
				t.Fatalf("the calls and results of %s do not pair up", session.ID)
			case open > 0:
				open--
			default:
				open = len(e.Calls)
			}
		}
		check(t, r.Commit(typed("and on")))
		r.Release()
		must(s.History(session.ID))
	}
	return saved, wasDamaged
}

func TestALostPageCostsOnlyWhatWasOnIt(t *testing.T) {
	testkit.Slow(t)
	file, page := filledDatabase(t), os.Getpagesize()
	found := 0
	for start := 0; start < len(file); start += page {
		if len(bytes.Trim(file[start:start+page], "\x00")) == 0 {
			continue
		}
		spoiled := slices.Clone(file)
		copy(spoiled[start:], bytes.Repeat([]byte{0xff}, page))
		saved, wasDamaged := salvageAndCount(t, spoiled)
		if saved < 200-page/300 || saved < 200 && !wasDamaged {
			t.Errorf("without page %d, %d of 200 messages are left; noticed: %v", start/page, saved, wasDamaged)
		}
		if wasDamaged {
			found++
		}
	}
	if found == 0 {
		t.Error("no damage was found")
	}
}

func TestSalvageAfterGreaterDamage(t *testing.T) {
	file, page := filledDatabase(t), os.Getpagesize()
	for name, c := range map[string]struct {
		file    []byte
		atLeast int
	}{
		"both headers": {append(make([]byte, 2*page), file[2*page:]...), 200},
		"cut short":    {file[:len(bytes.TrimRight(file, "\x00"))/4*3], 100},
		"emptied":      {[]byte{}, 0},
		"not a store":  {bytes.Repeat([]byte("x"), 5*page), 0},
	} {
		if saved, wasDamaged := salvageAndCount(t, c.file); saved < c.atLeast || !wasDamaged {
			t.Errorf("%s: %d messages are left; noticed: %v", name, saved, wasDamaged)
		}
	}
}

func TestRandomDamageToPagesNeverPanics(t *testing.T) {
	file, page := filledDatabase(t), os.Getpagesize()
	for seed := range uint64(testkit.Rounds(40)) {
		random, spoiled := rand.New(rand.NewPCG(seed, 0)), slices.Clone(file)
		for range 1 + random.IntN(8) { // A page has its structure at its start.
			spoiled[random.IntN(len(file)/page)*page+random.IntN(96)] = byte(random.Uint32())
		}
		t.Run(fmt.Sprint(seed), func(t *testing.T) { salvageAndCount(t, spoiled) })
	}
}

func TestSalvageStoresContentAgainFromTheProject(t *testing.T) {
	s := newStore(t)
	blobs := s.Blobs()
	root := addSnapshot(t, s, blobs, smallFile(0))
	testkit.Write(t, filepath.Join(root, "f1"), "changed since")
	hashes := putSmallFiles(t, blobs, 0, 2)
	addCheckpoint(t, s, "a", root, 1, hashes...)
	for _, hash := range hashes {
		d, _ := parseHash(hash)
		check(t, os.WriteFile(blobs.loosePath(d), []byte("rot"), 0o600))
	}
	if losses := must(s.CheckContent()); len(losses) != 2 || losses[0].Known {
		t.Fatalf("losses = %v", losses)
	}

	r := must(s.Claim("a"))
	if _, err := s.Salvage(); err == nil {
		t.Error("a salvage ran while a session was at work")
	}
	r.Release()
	must(s.Salvage())
	losses := must(s.CheckContent())
	if len(losses) != 1 || !losses[0].Known || losses[0].String() != "turn 1 of session a cannot undo "+filepath.Join(root, "f1") {
		t.Errorf("losses = %v", losses)
	}
	if originals := must(filepath.Glob(filepath.Join(s.dir, "damaged", "*", "*"))); len(originals) != 2 {
		t.Errorf("the originals are %v", originals)
	}
}
