package memory

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"belay/internal/snapshot"
	"belay/internal/testkit"
	"belay/internal/trace"
	"belay/internal/workspace"
)

// BenchmarkGoTree measures checkpoints on a copy of the Go distribution's source.
func BenchmarkGoTree(b *testing.B) {
	root := filepath.Join(testkit.Dir(b, nil), "src")
	run := func(name string, args ...string) string {
		return strings.TrimSpace(string(must(exec.Command(name, args...).Output())))
	}
	run("cp", "-rL", "--no-preserve=mode", filepath.Join(run("go", "env", "GOROOT"), "src"), root)
	time.Sleep(time.Second) // or git would read every file again, as too new to judge by its time
	git := func(args string) { run("git", append([]string{"-C", root}, strings.Fields(args)...)...) }
	git("init -q")
	git("add .")
	git("-c user.name=b -c user.email=b@localhost -c gc.auto=0 commit -qm all")

	var tracker *snapshot.Tracker
	first := func(b *testing.B) {
		blobs := newStore(b).Blobs()
		tracker = snapshot.NewTracker(workspace.New([]string{root}, nil), blobs)
		check(b, tracker.FirstScan(b.Context()))
		check(b, tracker.Snapshot(b.Context()))
		must(tracker.Save())
		check(b, blobs.Sync())
	}
	b.Run("first checkpoint", func(b *testing.B) {
		for b.Loop() {
			first(b)
		}
	})
	b.Run("git status", func(b *testing.B) {
		for b.Loop() {
			git("status --porcelain")
		}
	})
	b.Run("scans around a command", func(b *testing.B) {
		first(b)
		for b.Loop() {
			check(b, tracker.Scan(b.Context(), trace.Trace{}))
			check(b, tracker.Snapshot(b.Context()))
			tracker.Survey()
			must(tracker.Save())

			check(b, tracker.Scan(b.Context(), trace.Trace{}))
			tracker.NewProtected(b.Context(), trace.Trace{})
			must(tracker.Changes(b.Context(), trace.Trace{Blind: true}))
			tracker.Survey()
		}
	})
}
