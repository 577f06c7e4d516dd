package tools

import (
	"errors"
	"os"
	"strings"
	"testing"

	"github.com/aymanbagabas/go-udiff"

	"belay/internal/chat"
	"belay/internal/testkit"
	"belay/internal/workspace"
)

func edits(all ...args) args { return args{"edits": all} }

func (r *rig) wantGone(name string) {
	r.t.Helper()
	if _, err := os.Lstat(r.path(name)); err == nil {
		r.t.Errorf("%s is there", name)
	}
}

func TestSeveralEditsInOneCall(t *testing.T) {
	r := newRig(t, files{"a": "one\ntwo\n", "run.sh": "\ufeffecho old\r\n", "old": "x\n", "logo": "\x00\xff"})
	if err := os.Chmod(r.path("run.sh"), 0o755); err != nil {
		t.Fatal(err)
	}
	call := edits(
		args{"path": "a", "old_string": "one", "new_string": "1"},
		args{"path": "a", "old_string": "1\ntwo", "new_string": "1\n2"},
		args{"path": "run.sh", "old_string": "old", "new_string": "new", "move_to": "bin/run.sh"},
		args{"path": "new", "content": "made\n", "old_string": "", "new_string": "", "move_to": "", "delete": false},
		args{"path": "old", "delete": true},
		args{"path": "logo", "move_to": "img/logo"},
	)
	action, _ := r.prepare("edit_files", call)
	for _, part := range []string{"-two\n+1\n+2\n", "Move run.sh to bin/run.sh\n", "+echo new", "+made", "--- a/old\n+++ /dev/null\n"} {
		if !strings.Contains(action.Diff, part) {
			t.Errorf("%q is missing from the diff:\n%s", part, action.Diff)
		}
	}
	r.expect("edit_files", call, "Changed a.\nMoved run.sh to bin/run.sh.\nCreated new.\nDeleted old.\nMoved logo to img/logo.")
	r.wantFile("a", "1\n2\n")
	r.wantFile("bin/run.sh", "\ufeffecho new\r\n")
	r.wantFile("new", "made\n")
	r.wantFile("img/logo", "\x00\xff")
	r.wantGone("old")
	r.wantGone("run.sh")
	if info, _ := os.Stat(r.path("bin/run.sh")); info.Mode() != 0o755 {
		t.Errorf("the moved file has the mode %v", info.Mode())
	}
}

func TestOneBadEditStopsThemAll(t *testing.T) {
	for want, bad := range map[string]args{
		"old_string was not found": {"path": "b", "old_string": "absent", "new_string": "x"},
		"a exists already":         {"path": "b", "move_to": "a"},
		"c: no such file":          {"path": "c", "delete": true},
		"link is a link":           {"path": "link", "delete": true},
		"is a folder":              {"path": "dir", "delete": true},
		"is outside the project":   {"path": "b", "move_to": "../b"},
		"give only one of":         {"path": "b", "content": "x", "delete": true},
		"go together":              {"path": "b", "old_string": "b"},
		"old_string is empty":      {"path": "b", "old_string": "", "new_string": "x"},
		"it has no path":           {"delete": true},
	} {
		r := newRig(t, files{"a": "a\n", "b": "b\n", "dir/f": ""})
		if err := os.Symlink("b", r.path("link")); err != nil {
			t.Fatal(err)
		}
		got := r.expect("edit_files", edits(args{"path": "a", "old_string": "a", "new_string": "A"}, bad), want)
		if !strings.HasPrefix(got, "failed: nothing was changed, as edit 2 of 2 failed") {
			t.Errorf("%v gave %s", bad, got)
		}
		r.wantFile("a", "a\n")
		r.wantFile("b", "b\n")
	}
}

func TestNoOrderOfEditsReplacesAnUnreadFile(t *testing.T) {
	move, remove := args{"path": "a", "move_to": "b"}, args{"path": "b", "delete": true}
	write := func(path string) args { return args{"path": path, "content": "x"} }
	for _, call := range []args{edits(write("a")), edits(move, write("b")), edits(write("a"), move), edits(move, remove, write("a"))} {
		r := newRig(t, files{"a": "mine\n"})
		r.expect("edit_files", call, "a exists, and you have not read it")
		r.wantFile("a", "mine\n")
	}
	r := newRig(t, files{"a": "mine\n"})
	r.expect("edit_files", edits(move, write("a")), "Moved a to b")
	r.wantFile("b", "mine\n")
}

func TestEditFileCreatesAFileOnlyBesideWriteFile(t *testing.T) {
	r := newRig(t, nil)
	create := chat.Call{Name: "edit_file", Args: `{"path":"f","old_string":"","new_string":"x"}`}
	set, _ := New([]string{"edit_file"})
	if _, err := set.Prepare(r.Env, create); err == nil {
		t.Error("the call was let through")
	}
	r.expect(create.Name, create.Args, "Created f.")
}

func TestAFaultInTheMiddleTakesBackWhatWasWritten(t *testing.T) {
	r := newRig(t, files{"a": "a\n", "b": "b\n", "c": "c\n"})
	r.Journal = func(deltas []workspace.Delta) (func(), error) {
		if deltas[0].Before.Path == r.path("c") {
			return nil, errors.New("the disk is full")
		}
		return func() {}, nil
	}
	r.expect("edit_files", edits(
		args{"path": "a", "old_string": "a", "new_string": "A"}, args{"path": "b", "move_to": "deep/er/b"}, args{"path": "c", "delete": true},
	), "failed: the disk is full")
	r.wantFile("a", "a\n")
	r.wantFile("b", "b\n")
	r.wantGone("deep")
}

func TestAFileThatTheUserChangedDuringTheAskIsNotDeleted(t *testing.T) {
	r := newRig(t, files{"a": "a\n", "b": "b\n"})
	action, _ := r.prepare("edit_files", edits(args{"path": "a", "old_string": "a", "new_string": "A"}, args{"path": "b", "move_to": "c"}))
	testkit.Write(t, r.path("b"), "b\nmine\n")
	if _, err := action.Run(t.Context()); err == nil || !strings.Contains(err.Error(), "b changed meanwhile") {
		t.Errorf("got %v", err)
	}
	r.wantFile("a", "a\n")
	r.wantFile("b", "b\nmine\n")
	r.wantGone("c")
}

func TestAMoveIsJudgedAtBothEnds(t *testing.T) {
	r := newRig(t, files{".env": "DB_PASSWORD=kT9vQ2mX7pLw4Zr8\n", "AGENTS.md": "x", "a": "x"})
	for _, c := range []struct {
		from, to           string
		protected, exposes bool
	}{
		{"a", "b", false, false},
		{"AGENTS.md", "b", true, false},
		{"a", "sub/CLAUDE.md", true, false},
		{".env", "notes.txt", false, true},
		{".env", "node_modules/.env", false, true},
		{".env", ".env.local", false, false},
	} {
		action, err := r.prepare("edit_files", edits(args{"path": c.from, "move_to": c.to}))
		if err != nil {
			t.Fatal(err)
		}
		from, to := action.Effects.Edits[0], action.Effects.Edits[1]
		if (from.Protected || to.Protected) != c.protected || to.Exposes != c.exposes || to.Tool != "edit_files" || strings.Contains(action.Diff, "kT9v") {
			t.Errorf("%s to %s has the effects %+v", c.from, c.to, action.Effects.Edits)
		}
	}
	r.expect("edit_files", edits(args{"path": ".env", "move_to": ".env.local"}), "Moved")
	r.wantFile(".env.local", "DB_PASSWORD=kT9vQ2mX7pLw4Zr8\n")
}

func patch(body string) args { return args{"input": "*** Begin Patch\n" + body + "*** End Patch\n"} }

func TestAPatch(t *testing.T) {
	const two = "def a():\n    return 1\n\ndef b():\n    return 1\n"
	for _, c := range []struct{ name, file, hunks, want string }{
		{"an anchor chooses", two, "@@ def b():\n-    return 1\n+    return 2\n", "def a():\n    return 1\n\ndef b():\n    return 2\n"},
		{"hunks go in order", two, "@@\n-    return 1\n+    return 3\n@@\n-    return 1\n+    return 4\n", "def a():\n    return 3\n\ndef b():\n    return 4\n"},
		{"or out of order", two, "@@\n-def b():\n+def d():\n@@\n-def a():\n+def c():\n", "def c():\n    return 1\n\ndef d():\n    return 1\n"},
		{"an empty line has no mark", two, "     return 1\n\n+# b\n def b():\n\n", "def a():\n    return 1\n\n# b\ndef b():\n    return 1\n"},
		{"the end of the file", two, "@@\n     return 1\n+# end\n*** End of File\n", two + "# end\n"},
		{"only an anchor", two, "@@ def a():\n+    pass\n", "def a():\n    pass\n    return 1\n\ndef b():\n    return 1\n"},
		{"line numbers", "a\nb\n", "@@ -1,2 +1,2 @@\n a\n-b\n+c\n", "a\nc\n"},
		{"line numbers choose", "a\nx\nb\nx\n", "@@ -0,0 +1,1 @@\n+top\n@@ -4,1 +5,1 @@ b\n-x\n+y\n", "top\na\nx\nb\ny\n"},
		{"an anchor twice", "f:\n a\n b\nf:\n c\n", "@@ f:\n- a\n+ A\n@@ f:\n- b\n+ B\n@@ f:\n- c\n+ C\n", "f:\n A\n B\nf:\n C\n"},
		{"two patches", "a\nb\n", "@@\n-a\n+A\n*** End Patch\n*** Begin Patch\n*** Update File: f\n@@\n-b\n+B\n", "A\nB\n"},
		{"CRLF and no last newline", "a  \r\nb", "@@\n a\n-b\n+c\n+d\n", "a  \r\nc\r\nd"},
		{"a line like a header", "*** End Patch\nb\n", "@@\n *** End Patch\n-b\n+*** Add File: x\n", "*** End Patch\n*** Add File: x\n"},
	} {
		t.Run(c.name, func(t *testing.T) {
			r := newRig(t, files{"f": c.file})
			r.expect("apply_patch", patch("*** Update File: f\n"+c.hunks), "Changed f.")
			r.wantFile("f", c.want)
		})
	}
}

func TestAPatchAddsMovesAndDeletes(t *testing.T) {
	r := newRig(t, files{"a": "a\n", "b": "b\n"})
	body := "*** Add File: new\r\n+one\r\n+\r\n+two\r\n*** Update File: a\r\n*** Move to: sub/a\r\n@@\r\n-a\r\n+A\r\n*** Delete File: b\r\n"
	r.expect("apply_patch", args{"patch": "apply_patch <<'EOF'\n*** Begin Patch\n" + body + "*** End Patch\nEOF"}, "Created new.\nMoved a to sub/a.\nDeleted b.")
	r.wantFile("new", "one\n\ntwo\n")
	r.wantFile("sub/a", "A\n")
	r.wantGone("b")
}

func TestABadPatchChangesNothing(t *testing.T) {
	const good = "*** Update File: a\n@@\n-a\n+A\n"
	for want, call := range map[string]args{
		"must end with *** End Patch":           {"input": "*** Begin Patch\n" + good},
		`cannot have the line "--- a/a" there`:  {"input": "--- a/a\n+++ b/a\n"},
		"hunk 1: its lines were not found. Lin": patch(good + "*** Update File: b\n@@\n-it's\n+x\n"),
		`there is no line "def f"`:              patch(good + "*** Update File: b\n@@ def f\n+x\n"),
		"have not read it":                      patch(good + "*** Add File: b\n+x\n"),
		"read it first":                         patch(good + "*** Delete File: b\n*** Add File: b\n+x\n"),
		"fits in two places":                    patch(good + "*** Update File: c\n@@ f:\n-x\n+X\n@@ f:\n-y\n+Y\n"),
	} {
		r := newRig(t, files{"a": "a\n", "b": "it’s\n", "c": "f:\nx\ny\nf:\nx\ny\n"})
		r.expect("apply_patch", call, want)
		r.wantFile("a", "a\n")
	}
}

func FuzzPatch(f *testing.F) {
	f.Add("a\nb\n", "@@ a\n a\n-b\n+c\n*** End of File\n")
	f.Add("", "@@\n+x\n\n")
	f.Fuzz(func(t *testing.T, text, hunks string) {
		files, err := parsePatch("*** Update File: f\n" + hunks + "\n*** End Patch")
		if err != nil {
			return
		}
		got, err := applyHunks(text, files[0].hunks)
		if changes := strings.Contains("\n"+hunks, "\n+") || strings.Contains("\n"+hunks, "\n-"); err == nil && !changes && got != text {
			t.Errorf("a patch with no change made %q of %q", got, text)
		}
	})
}

// A patch that is made from two texts turns the first into the second, whether its hunks have
// line numbers or its one hunk has every line. The file keeps its way of ending lines.
func FuzzPatchBetweenTwoTexts(f *testing.F) {
	f.Add("a\nb\n", "a\nc\n", false)
	f.Add("", "*** End Patch\n@@ -1\n\n", false)
	f.Add("x \n\nx\n\n", "\n", false)
	f.Add("aaaaaaaabaaaaaaaabaaaaaaaa", "aaaaaaaaaaaaaaaabbaaaaaaaac", true)
	f.Fuzz(func(t *testing.T, before, after string, repetitive bool) {
		before, after = wholeLines(before, repetitive), wholeLines(after, repetitive)
		if before == after {
			return
		}
		_, numbered, _ := strings.Cut(udiff.Unified("a", "b", before, after), "+++ b\n")
		whole := "@@\n" + markLines("-", before) + markLines("+", after)
		forms := map[string]string{before: after}
		if before != "" {
			forms[withEnding(before, "\r\n")] = withEnding(after, "\r\n")
		}
		if unended := strings.TrimSuffix(before, "\n"); unended != "" && !strings.HasSuffix(unended, "\n") {
			forms[unended] = strings.TrimSuffix(after, "\n")
		}
		for _, hunks := range []string{numbered, whole} {
			files, err := parsePatch("*** Begin Patch\n*** Update File: f\n" + hunks + "*** End Patch")
			if err != nil {
				t.Fatalf("%q was refused: %v", hunks, err)
			}
			for text, want := range forms {
				if got, err := applyHunks(text, files[0].hunks); err != nil || got != want {
					t.Errorf("%q made %q of %q, want %q: %v", hunks, got, text, want, err)
				}
			}
		}
	})
}

// wholeLines returns a text whose every line ends in LF. In a repetitive one, each byte
// stands for one of a few lines, so that a hunk fits in many places.
func wholeLines(text string, repetitive bool) string {
	if repetitive {
		few := []string{"\n", "a\n", "a \n", "b\n"}
		var lines strings.Builder
		for _, b := range []byte(text) {
			lines.WriteString(few[int(b)%len(few)])
		}
		return lines.String()
	}
	text = strings.ReplaceAll(text, "\r", "")
	if text == "" || strings.HasSuffix(text, "\n") {
		return text
	}
	return text + "\n"
}

func markLines(mark, text string) string {
	var marked strings.Builder
	for line := range strings.Lines(text) {
		marked.WriteString(mark + line)
	}
	return marked.String()
}
