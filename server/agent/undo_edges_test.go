package agent_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"belay/internal/chat"
	"belay/internal/testkit"
)

func background(script string) testkit.Step {
	return testkit.Call("run_bash", args{"command": script, "background": true})
}

// idle waits until another process could take the session.
func (b *bench) idle() {
	other := b.otherProcess()
	defer other.close()
	for strings.Contains(other.send("/title free").Text, "running elsewhere") {
		time.Sleep(10 * time.Millisecond)
	}
}

func TestOnceABackgroundCommandHasEndedChangesAreTheUsers(t *testing.T) {
	t.Parallel()
	b := newBench(t, map[string]string{"a": "1\n-\n2\n"}, nil)
	b.turn(edit("a", "1", "one"))
	testkit.Write(t, b.path("a"), "one\n-\nmine\n")
	wait, release := gate(t)
	b.turn(background(wait + "; echo late >> a; touch .envrc"))
	release(func() {})
	b.idle()
	testkit.Write(t, b.path("AGENTS.md"), "mine")

	b.answers = []string{chat.Deny}
	b.do("/undo force")
	if len(b.asks) != 1 || b.asks[0].Title != "Put .envrc back" {
		t.Errorf("asks = %+v", b.asks)
	}
	if a, agents := testkit.Read(t, b.path("a")), testkit.Read(t, b.path("AGENTS.md")); a != "one\n-\nmine\n" || agents != "mine" {
		t.Errorf("a = %q, AGENTS.md = %q", a, agents)
	}
}

func TestUndoDeletesNothingThatItCouldNotStore(t *testing.T) {
	t.Parallel()
	b := newBench(t, nil, nil)
	sh(t, b.root, "truncate -s 11M big")
	b.turn(bash("cp big packed; rm big"))
	contains(t, b.send("/undo").Text, "left alone big", "removed packed", "is now at")
	if held, _ := filepath.Glob(filepath.Join(b.dirs.Data, "held/*/*packed")); len(held) != 1 {
		t.Errorf("held: %v", held)
	}
}

func TestAFileCreatedOnDiskAndEditedInItsBufferIsUndone(t *testing.T) {
	t.Parallel()
	b := newBench(t, nil, nil)
	b.turn(testkit.Call("write_file", args{"path": "n", "content": "first\n"}))
	b.editor.set(b.path("n"), "first\n")
	b.turn(edit("n", "first", "second"))
	if got := b.do("/undo all"); got != "removed n" {
		t.Errorf("undo = %q", got)
	}
}

func TestContentThatHasGoneMissingIsStoredAgain(t *testing.T) {
	t.Parallel()
	b := newBench(t, map[string]string{"f": "abc"}, nil)
	b.turn(bash("sleep 0.1"), bash("true")) // by when the file is too old to be read again for that alone
	const sha256OfABC = "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad"
	if err := os.Remove(filepath.Join(b.dirs.Data, "blobs", "ba", sha256OfABC)); err != nil {
		t.Fatal(err)
	}
	b.turn(bash("rm f"))
	contains(t, b.do("/undo"), "restored f")
}

func TestAConflictHoldsUpNoOtherRedo(t *testing.T) {
	t.Parallel()
	b := newBench(t, map[string]string{"f": "f", "g": "g"}, nil)
	b.turn(edit("f", "f", "F"))
	b.turn(edit("g", "g", "G"))
	b.do("/undo")
	b.do("/undo")
	testkit.Write(t, b.path("f"), "mine")
	contains(t, b.send("/redo").Text, "left alone f")
	contains(t, b.do("/redo"), "restored g")
}
