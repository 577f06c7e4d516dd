package lsp

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"belay/internal/testkit"
)

type review struct {
	Turns []pendingTurn
	Redo  string
}

func (w *world) review(sessionIDs ...string) (r review) {
	w.t.Helper()
	w.Decode(w.Call("belay/review", object{"sessionIds": sessionIDs}), &r)
	return r
}

// String lists each hunk as "turn status file:line+lines old>new".
func (r review) String() string {
	var lines []string
	for _, turn := range r.Turns {
		for _, f := range turn.Files {
			for _, h := range f.Hunks {
				line := fmt.Sprintf("%d %s %s:%d+%d %s>%s", turn.Turn, f.Status, filepath.Base(f.Path), h.Line, h.Lines, h.Old, h.New)
				lines = append(lines, strings.ReplaceAll(line, "\n", ""))
			}
		}
	}
	return strings.Join(lines, "; ")
}

// hunks returns the params for the hunks at some places in the list, or for all.
func (r review) hunks(places ...int) object {
	var all, picked []string
	for _, turn := range r.Turns {
		for _, f := range turn.Files {
			for _, h := range f.Hunks {
				all = append(all, h.ID)
			}
		}
	}
	for _, i := range places {
		picked = append(picked, all[i])
	}
	if places == nil {
		picked = all
	}
	return object{"hunks": picked}
}

func (w *world) revert(places ...int) {
	w.t.Helper()
	w.outcome(w.Start("belay/revertHunks", w.review().hunks(places...)), "done")
}

// onDisk lists the project's files with their content.
func (w *world) onDisk() (all string) {
	entries, _ := os.ReadDir(w.root)
	for _, entry := range entries {
		content, _ := os.ReadFile(filepath.Join(w.root, entry.Name()))
		all += entry.Name() + "=" + strings.ReplaceAll(string(content), "\n", "|") + " "
	}
	return all
}

func bash(script string) testkit.Step { return testkit.Call("run_bash", object{"command": script}) }

func auto() object { return object{"mode": "auto"} }

func TestAnUndoLeavesWhatWasKept(t *testing.T) {
	t.Parallel()
	w := start(t, setup{manner: testkit.VSCode(), options: auto(), files: files{"a": "1\n-\n2\n", "b": "3\n", "c": "4\n"},
		script: script{bash("sed -i s/^[0-9]/x/ a b c; mkdir d; echo new > d/e"), done()}})
	w.chat("go")
	w.Call("belay/keepHunks", w.review().hunks(0))
	w.Call("belay/keep", object{"uri": w.URI("b")})
	equal(t, "the review", w.review().String(), "1 modified a:2+1 2>x; 1 modified c:0+1 4>x; 1 created e:0+1 >new")

	holds(t, w.outcome(w.Start("belay/undo", object{"turn": 1}), "done").Text, "What you kept stays: a, b")
	equal(t, "the files", w.onDisk(), "a=x|-|2| b=x| c=4| ")
	equal(t, "the review", w.review().String(), "")
	w.outcome(w.execute("belay.redo", object{"sessionId": w.review().Redo}), "done")
	equal(t, "the review", w.review().String(), "1 modified a:2+1 2>x; 1 modified c:0+1 4>x; 1 created e:0+1 >new")

	w.revert()
	equal(t, "the files", w.onDisk(), "a=x|-|2| b=x| c=4| ")
	w.chat("/undo") // Only kept work is left, so that is what is meant.
	equal(t, "the files", w.onDisk(), "a=1|-|2| b=3| c=4| ")
}

func TestAHunkKeptInMidTurnStaysKeptWhenTheNextLineChanges(t *testing.T) {
	t.Parallel()
	reached, kept := make(chan struct{}), make(chan struct{})
	w := start(t, setup{manner: testkit.VSCode(), options: auto(), files: files{"a": "1\n2\n"},
		script: script{edit("a", "1", "one"), testkit.After(func() { close(reached); <-kept }, edit("a", "2", "two")), done()}})
	turn := w.say("go")
	<-reached
	w.Call("belay/keepHunks", w.review().hunks())
	close(kept)
	w.outcome(turn, "done")
	equal(t, "the review", w.review().String(), "1 modified a:1+1 2>two")
	w.chat("/undo")
	equal(t, "the files", w.onDisk(), "a=one|2| ")
}

func TestAHunkThatIsUndoneInTheEditorIsNotMarked(t *testing.T) {
	t.Parallel()
	const before, after = "gone\n-\nold\n--\n", "-\nnew\n--\nadded\n"
	w := start(t, setup{manner: testkit.VSCode(), options: auto(), files: files{"a": before}, open: true,
		script: script{edit("a", before, after), done()}})
	w.chat("go")
	for _, step := range [][2]string{
		{"typed\ngone\n-\nnew\n--\nadded\n", "1 modified a:3+1 old>new; 1 modified a:5+1 >added"},
		{"-\nold\n--\nadded\n", "1 modified a:0+0 gone>; 1 modified a:3+1 >added"},
		{"-\nnewer\n--\n", "1 modified a:0+0 gone>; 1 modified a:1+1 old>newer"},
		{before, ""},
		{after, "1 modified a:0+0 gone>; 1 modified a:1+1 old>new; 1 modified a:3+1 >added"},
	} {
		w.Type("a", w.Text("a"), step[0])
		equal(t, "the review of "+step[0], w.review().String(), step[1])
	}
}

func TestTurnsThatChangeOneLineHaveOneHunk(t *testing.T) {
	t.Parallel()
	w := start(t, setup{manner: testkit.VSCode(), options: auto(), files: files{"a": "1\n-\n2\n-\n3\n"}, script: script{
		bash("sed -i 's/1/one/; s/2/two/; s/3/three/' a; echo x > b; echo y > c"), done(),
		bash("sed -i 's/one/ONE/; s/three/3/' a; echo z >> b; rm c"), done(),
	}})
	w.chat("go")
	w.chat("again")
	equal(t, "the review", w.review().String(), "1 modified a:2+1 2>two; 2 modified a:0+1 1>ONE; 2 created b:0+2 >xz")
	w.revert(1, 2)
	equal(t, "the files", w.onDisk(), "a=1|-|two|-|3| ")
	w.chat("/redo")
	w.Call("belay/keepHunks", w.review().hunks(1, 2))
	equal(t, "the review", w.review().String(), "1 modified a:2+1 2>two")
}

func TestARenameIsOneRowAndRevertsWhole(t *testing.T) {
	t.Parallel()
	const code = "first line\nsecond line\nthird\n"
	w := start(t, setup{manner: testkit.VSCode(), options: auto(), files: files{"a": "same\n", "b": code},
		script: script{bash("mv a x; sed s/third/3rd/ b > y; rm b"), done()}})
	before := w.onDisk()
	w.chat("go")
	equal(t, "the review", w.review().String(), "1 moved x:0+0 >; 1 moved y:2+1 third>3rd")
	equal(t, "the old name", string(w.review().Turns[0].Files[0].FromURI), w.URI("a"))
	w.revert(1)
	w.chat("/undo x")
	equal(t, "the files", w.onDisk(), before)
}

func TestMarksOutlastANewSession(t *testing.T) {
	t.Parallel()
	w := start(t, setup{manner: testkit.VSCode(), options: auto(), files: files{"a": "1\n"}, script: script{edit("a", "1", "2"), done(), edit("a", "2", "3"), done()}})
	w.chat("one")
	w.chat("/new")
	w.chat("two")
	r := w.review("0123456789abcdef")
	equal(t, "the titles", r.Turns[0].SessionTitle+r.Turns[1].SessionTitle, "onetwo")
	w.revert()
	equal(t, "the files", w.onDisk(), "a=1| ")
}

func TestARevertSeesThroughAFormatter(t *testing.T) {
	eachEditor(t, func(t *testing.T, manner testkit.Manner) {
		w := start(t, setup{manner: manner, options: auto(), files: files{"a": "old\n"}, open: true, script: script{edit("a", "old", "f(a,'b')"), done()}})
		w.chat("go")
		const saved = "mine;\nf(a, \"b\");\n"
		w.Type("a", w.Text("a"), saved)
		w.Save("a")
		w.revert()
		equal(t, "the buffer", w.Text("a"), "mine;\nold\n")
		w.chat("/redo")
		equal(t, "the buffer", w.Text("a"), saved)
	})
}

func TestAFullClientIsAskedBeforeTypedOrKeptLinesGo(t *testing.T) {
	t.Parallel()
	w := start(t, setup{manner: fullClient(), options: auto(), files: files{"a": "1\n", "b": "2\n"}, script: script{bash("sed -i s/^/x/ a b"), done()}})
	w.chat("go")
	testkit.Write(t, w.root+"/a", "typed\n")
	w.Call("belay/keep", object{"uri": w.URI("b")})
	allow, deny := object{"option": "Allow"}, object{"option": "Deny"}
	for _, answers := range [][]object{{deny}, {allow, deny}, {allow, allow}} {
		equal(t, "the files", w.onDisk(), "a=typed| b=x2| ")
		rewind := w.Start("belay/rewind", object{"turn": 1})
		for i, answer := range answers {
			w.serve("belay/ask", []string{"Take back what you kept", `-typed\n+1\n`}[i], answer)
		}
		w.outcome(rewind, "done")
	}
	equal(t, "the files", w.onDisk(), "a=1| b=2| ")
	w.chat("/redo")
	equal(t, "the files", w.onDisk(), "a=typed| b=x2| ")
}
