//go:build unix

package snapshot

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"
	"testing"

	"belay/internal/testkit"
	"belay/internal/trace"
	"belay/internal/workspace"
)

// A shelf keeps blobs in memory.
type shelf struct {
	sync.Map
	full bool
}

func (s *shelf) Put(content []byte) (string, error) {
	if s.full {
		return "", errors.New("the shelf is full")
	}
	hash := fmt.Sprintf("%x", sha256.Sum256(content))
	s.Store(hash, slices.Clone(content))
	return hash, nil
}

func (s *shelf) Get(hash string) ([]byte, error) {
	if content, ok := s.Load(hash); ok {
		return content.([]byte), nil
	}
	return nil, errors.New("it is not on the shelf")
}

func (s *shelf) Missing(hashes []string) []string {
	return slices.DeleteFunc(slices.Clone(hashes), func(hash string) bool {
		_, ok := s.Load(hash)
		return ok
	})
}

func TestAManifestInPartsComesBackWhole(t *testing.T) {
	t.Parallel()
	ws, blobs := workspace.New([]string{"/project"}, nil), &shelf{}
	tracker := NewTracker(ws, blobs)
	for i := range 2*partSize + 1 {
		tracker.put(&item{Path: fmt.Sprint("/project/f", i), Hash: fmt.Sprint(i)})
	}
	for turn := range 3 { // Each saves how it differs from the parts, as the one before loaded them.
		hash, err := tracker.Save()
		check(t, err)
		next := NewTracker(ws, blobs)
		check(t, next.Load(hash))
		needed, err := Needs(blobs, hash)
		check(t, err)
		slices.Sort(needed)
		if len(next.base) != len(tracker.base) || len(next.manifest.touched) != 2*turn {
			t.Fatalf("turn %d loaded %d of %d items, of which %d differ from the parts", turn, len(next.base), len(tracker.base), len(next.manifest.touched))
		}
		for path, want := range tracker.base {
			if _, kept := slices.BinarySearch(needed, want.Hash); !kept || *next.was(path) != *want {
				t.Fatalf("turn %d has %+v, want %+v; its content is kept: %t", turn, next.was(path), want, kept)
			}
		}
		tracker = next
		edited, removed := fmt.Sprint("/project/f", turn), fmt.Sprint("/project/f", partSize+turn)
		tracker.put(&item{Path: edited, Hash: "edited"})
		tracker.remove(removed)
		tracker.manifest.touch(edited)
		tracker.manifest.touch(removed)
	}
}

// The user's edit must never pass for a command's, however the snapshot before it came about.
func TestAChangeStartsFromWhatTheUserLeft(t *testing.T) {
	t.Parallel()
	for name, mishap := range map[string]func(tracker *Tracker, blobs *shelf, manifest string){
		"nothing goes wrong": func(*Tracker, *shelf, string) {},
		"storing fails at first": func(tracker *Tracker, blobs *shelf, _ string) {
			blobs.full = true
			if tracker.Snapshot(t.Context()) == nil {
				t.Error("the snapshot succeeded")
			}
			blobs.full = false
		},
		"it is prepared a second time": func(tracker *Tracker, _ *shelf, manifest string) {
			check(t, tracker.Snapshot(t.Context()))
			tracker.Prepare(t.Context(), manifest)
		},
	} {
		root, blobs := testkit.Dir(t, map[string]string{"edited": "old", "same": "same", "lost": "lost"}), &shelf{}
		begin := func(manifest string) *Tracker {
			tracker := NewTracker(workspace.New([]string{root}, nil), blobs)
			check(t, tracker.FirstScan(t.Context()))
			for it := range tracker.seen() {
				it.Fresh = false // as if the files were older
			}
			tracker.Prepare(t.Context(), manifest)
			return tracker
		}
		tracker := begin("")
		check(t, tracker.Snapshot(t.Context()))
		manifest, err := tracker.Save()
		check(t, err)
		blobs.Delete(tracker.was(root + "/lost").Hash)
		testkit.Write(t, root+"/edited", "the user's")

		tracker = begin(manifest)
		mishap(tracker, blobs, manifest)
		check(t, tracker.Snapshot(t.Context()))
		for _, name := range []string{"edited", "same", "lost"} {
			check(t, os.Remove(root+"/"+name))
		}
		check(t, tracker.Scan(t.Context(), trace.Trace{}))
		changes, err := tracker.Changes(t.Context(), trace.Trace{Blind: true})
		check(t, err)
		var before []string
		for _, c := range changes {
			content, _ := blobs.Get(c.Before.Hash)
			before = append(before, string(content))
		}
		if want := []string{"the user's", "lost", "same"}; !slices.Equal(before, want) {
			t.Errorf("if %s, undo would bring back %q, want %q", name, before, want)
		}
	}
}
