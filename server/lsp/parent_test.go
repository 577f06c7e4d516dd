package lsp

import (
	"math"
	"os"
	"os/exec"
	"testing"
)

// In another pid namespace, the editor's number may be anything.
func TestAProcessThatIsNoAncestorIsNotWatched(t *testing.T) {
	stranger := exec.CommandContext(t.Context(), "sleep", "600")
	if err := stranger.Start(); err != nil {
		t.Fatal(err)
	}
	s := &server{ctx: t.Context(), stop: func(error) { t.Error("the server was stopped") }}
	for _, pid := range []int{stranger.Process.Pid, os.Getpid(), math.MaxInt32, 0, -1} {
		s.watchEditor(pid)
	}
	_ = stranger.Process.Kill()
	_ = stranger.Wait()
	s.work.Wait()
}
