package agent_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"belay/internal/chat"
	"belay/internal/config"
	"belay/internal/testkit"
	"belay/server/agent/history"
)

func TestUndoRestoresWhatACommandDid(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ setup, command string }{
		"ignored data":                   {"echo data/ > .gitignore; mkdir data; echo rows > data/db", "rm -r data"},
		"same size and time":             {"echo one > f; cp -p f ref", "echo two > f; touch -r ref f"},
		"a name that is not UTF-8":       {`echo x > "$(printf 'caf\351')"`, `rm caf?`},
		"a folder made ignored":          {"mkdir target; echo mine > target/f", "echo target > .gitignore; rm target/f"},
		"a hard link forced":             {"echo a > a; echo b > b", "ln -f a b"},
		"a hard link written":            {"echo a > a; ln a b", "echo more >> a"},
		"a folder become a link":         {"mkdir d e; echo x > d/f", "rm -r d; ln -s e d"},
		"a folder become a file":         {"mkdir d; echo x > d/f", "rm -r d; echo y > d"},
		"a rebuilt folder renamed":       {"echo target > .gitignore; mkdir target; echo p > target/p", "mv target elsewhere"},
		"data in a folder called target": {"echo data > .gitignore; mkdir -p data/target; echo x > data/target/f", "rm -r data"},
		"a private folder moved":         {"echo node_modules > .gitignore; mkdir -p app/node_modules; chmod 700 app", "mv app web"},
		"a new large folder":             {"echo out > .gitignore", "mkdir out; truncate -s 101M out/f"},
		"a read-only folder removed":     {"mkdir -p ro/in; echo x > ro/in/f; chmod 555 ro/in ro", "echo chmod -R u+w ro > open.sh; sh open.sh; rm -r ro"},
		"a read-only folder copied":      {"mkdir ro; echo x > ro/f; chmod 555 ro", "cp -a ro ro2"},
		"a new large file":               {"true", "truncate -s 11M big"},
		"a file grown large":             {"echo small > log", "truncate -s 11M log"},
		"what is not stored moved":       {"echo node_modules > .gitignore; mkdir -p app/node_modules; echo p > app/node_modules/p; truncate -s 11M app/big", "mv app web"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			b := newBench(t, nil, nil)
			sh(t, b.root, c.setup)
			defer sh(t, b.root, "chmod -R u+w .")
			want := tree(t, b.root)
			b.turn(bash(c.command))
			contains(t, b.lastRequest().Last(), "[Exit code 0.]")
			b.restart()
			b.do("/undo")
			sameTrees(t, "after undo", tree(t, b.root), want)
		})
	}
}

func TestRebuiltFoldersAreOutsideUndo(t *testing.T) {
	t.Parallel()
	b := newBench(t, map[string]string{".gitignore": "node_modules/\n", "node_modules/p/index.js": "1"}, nil)
	b.turn(bash("echo 2 > node_modules/p/index.js; mkdir node_modules/p/.vscode"))
	contains(t, b.do("/undo"), "nothing to undo")
	if len(b.asks) > 0 {
		t.Errorf("asked %+v", b.asks)
	}
}

func needNative(t *testing.T, b *bench) {
	t.Helper()
	if o := b.send("hello", testkit.Say("hello")); o.StopReason != chat.StopDone {
		testkit.Missing(t, "the native sandbox: "+o.Text)
	}
}

func TestWhatIsTooLargeToStoreIsReadOnlyUntilGranted(t *testing.T) {
	testkit.Slow(t)
	t.Parallel()
	b := newBench(t, map[string]string{".gitignore": "corpus/\n", "corpus/notes": "mine"}, config.Values{"sandbox": "native"})
	sh(t, b.root, "truncate -s 11M big.bin; for i in $(seq 11); do truncate -s 10M corpus/$i; done")
	needNative(t, b)

	if o := b.send("tidy", bash("rm -r big.bin corpus"), testkit.Say("no luck")); !o.Unanswered {
		t.Errorf("outcome = %+v, want an unanswered ask", o)
	}
	contains(t, b.notices(), "--allow path:big.bin", "--allow path:corpus")
	if _, err := os.Stat(b.path("big.bin")); err != nil || testkit.Read(t, b.path("corpus/notes")) != "mine" {
		t.Fatalf("data was lost: %v", err)
	}

	b.answers = []string{chat.Allow}
	b.turn(bash("rm big.bin"), bash("rm big.bin"))
	contains(t, b.lastRequest().Last(), "[Exit code 0.]")
	contains(t, b.send("/undo").Text, "left alone big.bin: was too large to store")

	// What a command built itself is no loss, so the next may build it again.
	b.turn(bash("truncate -s 11M built"))
	b.turn(bash("truncate -s 12M built"))
	contains(t, b.lastRequest().Last(), "[Exit code 0.]")
}

func TestAProtectedPathThatACommandCreatesIsTakenOut(t *testing.T) {
	t.Parallel()
	const create = "mkdir -p sub/.VSCode && echo canary > sub/.VSCode/tasks.json"
	for name, c := range map[string]struct {
		mode, answer string
		asks         int
	}{
		"no one there": {"auto", "", 1}, "denied": {"auto", chat.Deny, 1}, "allowed": {"auto", chat.Allow, 1},
		"never asked": {"dangerouslySkipPermissions", chat.Allow, 0},
	} {
		t.Run(name, func(t *testing.T) {
			b := newBench(t, nil, config.Values{"mode": c.mode})
			b.answers = strings.Fields(c.answer)
			b.turn(bash(create))
			if len(b.asks) != c.asks {
				t.Fatalf("asks = %+v, want %d", b.asks, c.asks)
			}
			if name != "allowed" {
				held, _ := filepath.Glob(filepath.Join(b.dirs.Data, "held/*/*/tasks.json"))
				if _, err := os.Lstat(b.path("sub/.VSCode")); err == nil || len(held) != 1 {
					t.Errorf("it is still in the project, or is not held: %v", held)
				}
				contains(t, b.lastRequest().Last(), "taken out")
				return
			}
			contains(t, b.asks[0].Detail, "sub/.VSCode/tasks.json", "+canary")
			contains(t, testkit.Read(t, b.path("sub/.VSCode/tasks.json")), "canary")
			b.do("/undo")
			if left := tree(t, b.root); len(left) != 1 {
				t.Errorf("undo left %v", left)
			}
		})
	}
}

// gate returns a script that stops half way, and a function that runs f then.
func gate(t *testing.T) (wait string, meanwhile func(f func())) {
	dir := testkit.Dir(t, nil)
	sh(t, dir, "mkfifo reached go")
	return "echo > " + dir + "/reached; read -r _ < " + dir + "/go", func(f func()) {
		_, err := os.ReadFile(dir + "/reached")
		f()
		if err != nil || os.WriteFile(dir+"/go", []byte("\n"), 0) != nil {
			t.Error("the command is not waiting:", err)
		}
	}
}

func TestASaveDuringACommandIsTheUsers(t *testing.T) {
	t.Parallel()
	b := newBench(t, map[string]string{"mine": "old\n", "theirs": "old\n"}, nil)
	wait, meanwhile := gate(t)
	go meanwhile(func() {
		for _, name := range []string{"mine", "AGENTS.md"} {
			b.editor.set(b.path(name), "typed\n")
			testkit.Write(t, b.path(name), "typed\n")
			b.editor.workspace.Saved(b.path(name))
		}
	})
	b.turn(bash("echo new > theirs; " + wait))
	if got := b.do("/undo"); got != "restored theirs" || len(b.asks) > 0 {
		t.Errorf("undo = %q, asks = %+v", got, b.asks)
	}
}

func TestUndoFindsACommandsChangeInTheBufferOrOnDisk(t *testing.T) {
	t.Parallel()
	for _, reloaded := range []bool{true, false} {
		b := newBench(t, map[string]string{"f": "old\n"}, nil)
		b.editor.set(b.path("f"), "old\n")
		b.turn(bash("echo new > f"))
		lacks(t, b.lastRequest().Last(), "unsaved")
		wantReport, wantDisk := "restored f", "old\n"
		if reloaded {
			b.editor.set(b.path("f"), "new\n")
			wantReport, wantDisk = "restored f (in the editor, not saved)", "new\n"
		}
		report := b.do("/undo")
		if buffer, disk := b.editor.open[b.path("f")], testkit.Read(t, b.path("f")); report != wantReport || buffer != "old\n" || disk != wantDisk {
			t.Errorf("reloaded %v: report %q, buffer %q, disk %q", reloaded, report, buffer, disk)
		}
	}
}

func TestBackgroundCommandsAreUndoneToo(t *testing.T) {
	t.Parallel()
	b := newBench(t, map[string]string{"f": "old\n"}, nil)
	want := tree(t, b.root)
	first, duringTurn := gate(t)
	second, afterTurn := gate(t)
	third, atLast := gate(t)
	b.turn(
		testkit.Call("run_bash", args{"command": "echo 1 > early; " + first + "; " + second + "; echo 2 > late; " + third + "; sleep 600", "background": true}),
		testkit.After(func() { duringTurn(func() {}) }, edit("f", "old", "new")),
	)
	afterTurn(func() {})
	atLast(func() {})

	other := b.otherProcess()
	contains(t, other.send("/undo").Text, "running elsewhere")
	other.close()

	b.answers = []string{chat.Allow}
	b.do("/undo")
	if len(b.asks) != 1 || b.asks[0].Detail != "late" {
		t.Errorf("asks = %+v, want one about the file that changed between turns", b.asks)
	}
	sameTrees(t, "after undo", tree(t, b.root), want)
}

func TestUndoAsksOnceHeadHasMoved(t *testing.T) {
	t.Parallel()
	b := newBench(t, map[string]string{"f": "old\n"}, nil)
	sh(t, b.root, "git init -q; git add .; git commit -qm one")
	b.turn(edit("f", "old", "new"))
	sh(t, b.root, "git commit -qam two; cp -r .git ../git-before")

	if o := b.send("/undo"); !o.Unanswered || testkit.Read(t, b.path("f")) != "new\n" || b.asks[0].Detail != "f" {
		t.Fatalf("outcome = %+v, asks = %+v", o, b.asks)
	}
	contains(t, b.do("/undo force"), "restored f")
	sh(t, b.root, "diff -r .git ../git-before")
}

func TestAMissingSnapshotIsAnError(t *testing.T) {
	t.Parallel()
	b := newBench(t, map[string]string{"f": "old\n"}, nil)
	b.turn(edit("f", "old", "new"))
	sh(t, b.dirs.Data, "rm -r blobs")
	if o := b.send("/undo"); o.StopReason != chat.StopError || !strings.Contains(o.Text, "snapshot is missing") || testkit.Read(t, b.path("f")) != "new\n" {
		t.Errorf("outcome = %+v", o)
	}
}

func TestUndoByTurnFileAndHunk(t *testing.T) {
	t.Parallel()
	b := newBench(t, map[string]string{"f": "a\n-\nb\n-\nc\n", "g": "g\n", "h": "h\n"}, nil)
	b.turn(edit("f", "a", "A"), edit("f", "b", "B\nB2"), edit("f", "c", "C"), edit("g", "g", "G"))
	b.turn(edit("h", "h", "H"))
	testkit.Write(t, b.path("f"), "mine\n-\n"+testkit.Read(t, b.path("f")))
	files := func() string {
		return strings.Join(strings.Fields(testkit.Read(t, b.path("f"))+testkit.Read(t, b.path("g"))+testkit.Read(t, b.path("h"))), "")
	}

	turns, err := b.session().Review(history.Scope{All: true})
	if err != nil || len(turns) != 2 || len(turns[0].Files) != 2 || len(turns[0].Files[0].Hunks) != 3 {
		t.Fatalf("review = %+v, %v", turns, err)
	}
	hunks := turns[0].Files[0].Hunks
	if h := hunks[1]; h.Line != 4 || h.Lines != 2 || h.Old != "b\n" || h.New != "B\nB2\n" {
		t.Errorf("the middle hunk = %+v", h)
	}
	if err := b.session().Keep(t.Context(), history.Scope{Hunk: hunks[2].ID}); err != nil {
		t.Fatal(err)
	}

	for _, step := range [][2]string{
		{"/undo hunk " + hunks[1].ID, "mine-A-b-CGH"},
		{"/undo g", "mine-A-b-CgH"},
		{"/undo turn 1", "mine-a-b-CgH"},
		{"/redo", "mine-A-b-CgH"},
		{"/redo", "mine-A-b-CGH"},
		{"/redo", "mine-A-BB2-CGH"},
	} {
		if b.do(step[0]); files() != step[1] {
			t.Fatalf("after %s the files read %s, want %s", step[0], files(), step[1])
		}
	}
	turns, _ = b.session().Review(history.Scope{Path: "f"})
	if hunks[2].Kept = true; !slices.Equal(turns[0].Files[0].Hunks, hunks) {
		t.Errorf("hunks = %+v, want %+v", turns[0].Files[0].Hunks, hunks)
	}
	contains(t, b.send("/undo hunk 0").Text, "no such change")

	b.do("/undo")
	b.do("what now?", testkit.Say("nothing"))
	contains(t, b.lastRequest().Raw, "The user ran undo", "restored h")
}

func TestTheUndoOfAHunkSaysWhich(t *testing.T) {
	t.Parallel()
	b := newBench(t, map[string]string{"f": "a\n1\n2\n3\nb\n4\n5\n6\nc\n"}, nil)
	b.turn(edit("f", "a\n", "a\nadded\n"), edit("f", "b\n", "B\n"), edit("f", "c\n", ""))
	turns, _, err := b.session().Pending()
	if err != nil || len(turns) != 1 || len(turns[0].Files[0].Hunks) != 3 {
		t.Fatalf("pending = %+v, %v", turns, err)
	}
	for i, place := range []string{"f:2.", "f:6.", "f:10."} {
		contains(t, b.do("/undo hunk "+turns[0].Files[0].Hunks[i].ID), "That took back the hunk at "+place)
		b.do("/redo")
	}
}

func TestRewindTakesBackFilesConversationAndPlan(t *testing.T) {
	t.Parallel()
	b := newBench(t, map[string]string{"f": "0\n"}, nil)
	b.do("first", edit("f", "0", "1"), testkit.Say("one"))
	b.do("second", edit("f", "1", "2"), testkit.Call("todo_append", args{"id": "x", "content": "later plan"}), testkit.Say("two"))
	b.do("third", bash("echo 3 > f"), testkit.Say("three"))

	b.do("/rewind 2")
	b.restart()
	b.do("/resume")
	b.do("again", testkit.Call("todo_list", args{}), testkit.Say("ok"))
	sent := b.lastRequest().Raw
	contains(t, sent, "first", "again", "nothing to do")
	lacks(t, sent, "second")
	lacks(t, sent, "third")
	if all, err := b.export(); testkit.Read(t, b.path("f")) != "1\n" || err != nil || all.Transcript[4].Typed != "second" {
		t.Errorf("the file was not rewound, or the transcript is not whole: %+v, %v", all, err)
	}
}

func TestTheQuotaDropsTheOldestCheckpoints(t *testing.T) {
	t.Parallel()
	b := newBench(t, nil, config.Values{"store-quota-mb": "2"})
	var notices strings.Builder
	for range 6 {
		b.turn(bash("head -c 500000 /dev/urandom > noise"))
		notices.WriteString(b.notices())
	}
	sh(t, b.dirs.Data, `test "$(cat blobs/*/* | wc -c)" -le 2097152`)
	contains(t, notices.String(), "Old checkpoints were pruned", "of session "+b.session().ID()[:8])
	contains(t, b.do("/undo"), "restored noise")
	contains(t, b.send("/undo turn 1").Text, "no such change")
	contains(t, b.send("/rewind 1").Text, "could not do it all", "quota")
	contains(t, b.send("/undo").Text, "quota")
}
