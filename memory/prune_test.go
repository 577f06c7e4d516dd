package memory

import (
	"crypto/rand"
	"fmt"
	"strings"
	"testing"
	"time"

	"belay/internal/snapshot"
	"belay/internal/testkit"
	"belay/internal/workspace"
)

func noise(kb int) []byte {
	data := make([]byte, kb<<10)
	rand.Read(data)
	return data
}

func putNoise(t *testing.T, blobs *Blobs, kb int) string {
	hash := must(blobs.Put(noise(kb)))
	check(t, blobs.Sync())
	return hash
}

// addSnapshot stores the snapshot of a new project that has one file, f0.
func addSnapshot(t *testing.T, s *Store, blobs *Blobs, content []byte) (root string) {
	root = testkit.Dir(t, map[string]string{"f0": string(content)})
	tracker := snapshot.NewTracker(workspace.New([]string{root}, nil), blobs)
	check(t, tracker.FirstScan(t.Context()))
	check(t, tracker.Snapshot(t.Context()))
	manifest := must(tracker.Save())
	check(t, blobs.Sync())
	check(t, s.SetManifest(root, manifest))
	return root
}

func turnsOf(s *Store, id string) string {
	var turns []int
	for _, c := range must(s.History(id)).Checkpoints {
		turns = append(turns, c.Turn)
	}
	return fmt.Sprint(turns)
}

func TestPruningSparesEachProjectsLastCheckpointAndSaysWhatWent(t *testing.T) {
	s := newStore(t)
	blobs := s.Blobs()
	for turn := 1; turn <= 3; turn++ {
		addCheckpoint(t, s, "quiet", "/quiet", turn, putNoise(t, blobs, 100))
	}
	for turn := 1; turn <= 3; turn++ {
		addCheckpoint(t, s, "busy", "/busy", turn, putNoise(t, blobs, 300))
	}
	notices := strings.Join(must(s.Prune(blobs, 1<<20)).Notices(), "\n")
	if got := turnsOf(s, "quiet") + turnsOf(s, "busy"); got != "[3][2 3]" {
		t.Errorf("the turns that are left are %s", got)
	}
	if !strings.HasSuffix(notices, "turn 1 of session busy in /busy; turns 1 to 2 of session quiet in /quiet.") {
		t.Errorf("the notices are %q", notices)
	}
}

func TestASnapshotInUseStaysEvenOverTheQuota(t *testing.T) {
	s := newStore(t)
	blobs := s.Blobs()
	one, other, idle := addSnapshot(t, s, blobs, noise(700)), addSnapshot(t, s, blobs, noise(700)), addSnapshot(t, s, blobs, noise(700))
	for _, root := range []string{one, other, idle} {
		for turn := 1; turn <= 2; turn++ {
			addCheckpoint(t, s, map[string]string{one: "one", other: "other", idle: "idle"}[root], root, turn, putNoise(t, blobs, 1))
		}
	}
	r := must(s.Claim("idle"))
	r.Updated = time.Now().Add(-2 * snapshotLifetime)
	check(t, r.Commit())
	r.Release()

	notices := must(s.Prune(blobs, 1<<20)).Notices()
	if must(s.Manifest(one)) == "" || must(s.Manifest(other)) == "" || must(s.Manifest(idle)) != "" {
		t.Error("the wrong snapshots were kept")
	}
	if got := turnsOf(s, "one") + turnsOf(s, "idle"); got != "[1 2][1 2]" {
		t.Errorf("snapshots pushed out small checkpoints, leaving %s", got)
	}
	if len(notices) != 1 || !strings.Contains(notices[0], "takes 2 MB, which is over its quota of 1 MB") {
		t.Errorf("the notices are %q", notices)
	}

	stray := putNoise(t, blobs, 1)
	if notices := must(s.Prune(blobs, 1<<20)).Notices(); notices != nil || !blobs.Has(stray) {
		t.Errorf("the next small turn swept again, and said %q", notices)
	}
}
