package tools

import (
	"cmp"
	"math/rand/v2"
	"os"
	"strings"
	"testing"

	"belay/internal/policy"
	"belay/internal/testkit"
	"belay/internal/workspace"
)

func edit(old, with string) args { return args{"path": "f", "old_string": old, "new_string": with} }

func TestEditChangesOnlyTheMatch(t *testing.T) {
	for _, c := range []struct{ name, file, old, with, want string }{
		{"plain", "a\nb\nc\n", "b", "x", "a\nx\nc\n"},
		{"deletion", "a\nb\nc\n", "b\n", "", "a\nc\n"},
		{"no final newline", "a\nb", "b", "x", "a\nx"},
		{"a final newline that the file lacks", "a\nb", "b\n", "x\n", "a\nx"},
		{"CRLF quoted as LF", "a\r\nb\r\nc\r\n", "a\nb\n", "x\ny\nz\n", "x\r\ny\r\nz\r\nc\r\n"},
		{"CRLF gains a line", "a\r\nb\r\n", "a", "a\nx", "a\r\nx\r\nb\r\n"},
		{"CRLF gains a last line", "a\r\nb", "b", "b\nc", "a\r\nb\r\nc"},
		{"CRLF is not split", "a\r\nb\r\n", "\nb", "", "a\r\n"},
		{"LF quoted as CRLF", "a\nb\n", "a\r\nb", "x\r\ny", "x\ny\n"},
		{"mixed endings", "a\nb\r\nc\r\nd\ne\r\n", "b\nc", "x\ny", "a\nx\r\ny\r\nd\ne\r\n"},
		{"a lone CR", "a\rb\nc\n", "c", "x", "a\rb\nx\n"},
		{"a byte order mark", "\ufeffa\nb\n", "a", "x", "\ufeffx\nb\n"},
		{"UTF-16LE", "\xff\xfea\x00\r\x00\n\x00b\x00", "a\nb", "é\nb", "\xff\xfe\xe9\x00\r\x00\n\x00b\x00"},
		{"UTF-16BE", "\xfe\xff\x00a\x00b", "b", "😀", "\xfe\xff\x00a\xd8\x3d\xde\x00"},
		{"Latin-1", "caf\xe9\nb\xff\n", "b", "x", "caf\xe9\nx\xff\n"},
		{"Latin-1 after a mark", "\ufeffcaf\xe9\nb\n", "b", "x", "\ufeffcaf\xe9\nx\n"},
		{"exact beats loose", "a\r\nb\r\na\nb\n", "a\nb", "x", "a\r\nb\r\nx\n"},

		{"spaces for tabs", "f {\n\tif a {\n\t\tb\n\t}\n}\n", "    if a {\n        b\n    }", "    if a {\n        for {\n            b\n        }\n    }",
			"f {\n\tif a {\n\t\tfor {\n\t\t\tb\n\t\t}\n\t}\n}\n"},
		{"tabs for spaces", "f:\n  if a:\n    b\n", "\tif a:\n\t\tb\n", "\tif a:\n\t\tif c:\n\t\t\tb\n", "f:\n  if a:\n    if c:\n      b\n"},
		{"quoted with no indentation", "f:\n    a\n    b\n", "a\nb", "if c:\n    a\n\nb", "f:\n    if c:\n        a\n\n    b\n"},
		{"quoted from after the indentation", "\tif a {\n\t\tb\n\t}\n", "if a {\n        b\n    }", "if c {\n        d\n    }", "\tif c {\n\t\td\n\t}\n"},
		{"and deleted", "\tif a {\n\t\tb\n\t}\n\tc\n", "if a {\n        b\n    }\n", "", "\tc\n"},
		{"indented and CRLF", "x\r\n\ta\r\n\tb\r\ny\n", "  a\n  b\n", "  c\n  d\n", "x\r\n\tc\r\n\td\r\ny\n"},
	} {
		t.Run(c.name, func(t *testing.T) {
			r := newRig(t, files{"f": c.file})
			r.expect("edit_file", edit(c.old, c.with), "Changed f.")
			r.wantFile("f", c.want)
		})
	}
}

func TestEditRefusesToGuess(t *testing.T) {
	for _, c := range []struct{ name, file, old, want string }{
		{"several matches", "a\nb\na\nb\na\n", "a", "matches 3 times, at lines 1, 3, 5"},
		{"overlapping matches", "aaa\n", "aa", "matches 2 times"},
		{"several loose matches", "\ta\r\nb\r\n\t\ta\r\n", "  a", "matches 2 times, at lines 1, 3"},
		{"very many matches", strings.Repeat("a\n", 50), "a", "19, 20, …"},
		{"a similar line", "one\ntwo\nreturn total + 1\nfour\nfive\n", "return total - 1", "nearest lines are:\n2\ttwo\n3\treturn total + 1\n4\tfour"},
		{"other nesting", "if a:\n    b\nc\n", "if a:\n  b\n  c", "not found"},
		{"other spaces within a line", "a  = 1\n", "a = 1", "not found"},
		{"only spaces", "a\n", "  ", "not found"},
		{"an empty file", "", "a", "not found"},
		{"a binary file", "a\x00b", "a", "f is a binary file"},
		{"UTF-16 with no mark", "a\x00b\x00", "a", "f is a binary file"},
		{"no change", "new\n", "new", "are the same"},
	} {
		t.Run(c.name, func(t *testing.T) {
			r := newRig(t, files{"f": c.file})
			r.expect("edit_file", edit(c.old, "new"), c.want)
			r.wantFile("f", c.file)
		})
	}
	newRig(t, nil).expect("edit_file", edit("a", "b"), "create it with write_file")
}

func TestReplaceAllKeepsEachLinesEnding(t *testing.T) {
	r := newRig(t, files{"f": "a\r\na\naaa"})
	r.expect("edit_file", args{"path": "f", "old_string": "aa", "new_string": "c", "replace_all": true}, "Changed")
	r.expect("edit_file", args{"path": "f", "old_string": "a", "new_string": "x\ny", "replace_all": true}, "Changed")
	r.wantFile("f", "x\r\ny\r\nx\ny\ncx\ny")
}

func TestBytesOutsideTheMatchStay(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pick := func(from ...string) string { return from[random.IntN(len(from))] }
	noise := func() (text string) {
		for range random.IntN(12) {
			text += pick("a", " ", "\t", "\n", "\r\n", "\r", "é", "😀", "\xe9", "\xf0\x9f", "\ufeff")
		}
		return text
	}
	for range 5000 {
		ending, indent := pick("\n", "\r\n"), pick("", "\t", "  ")
		before, after := noise()+"\n", pick("\n", "\r\n")+noise()
		if random.IntN(4) == 0 {
			after = ""
		}
		quoted := pick("", "\t", "    ")
		text := before + indent + "ONE" + ending + indent + "TWO" + after
		old := quoted + "ONE" + pick("\n", "\r\n") + quoted + "TWO"

		got, err := replace(text, old, quoted+"NEW\n"+quoted+"END", false, workspace.Span{})
		if want := before + indent + "NEW" + ending + indent + "END" + after; err != nil || got != want {
			t.Fatalf("replacing %q in %q gave\n%q, %v; want\n%q", old, text, got, err, want)
		}
	}
}

func TestAnEditInASelection(t *testing.T) {
	const text = "x = 1\n# belay: double it\nx = 1\ny = 1\n"
	for _, c := range []struct {
		name, old, comment, want string
		inside                   bool
	}{
		{"one match inside is enough", "x = 1", "", "x = 1\n# belay: double it\nnew\ny = 1\n", true},
		{"the instruction goes with it", "x = 1", "# belay: double it\n", "x = 1\nnew\ny = 1\n", true},
		{"a match outside is no selected edit", "y = 1", "", "x = 1\n# belay: double it\nx = 1\nnew\n", false},
	} {
		t.Run(c.name, func(t *testing.T) {
			r := newRig(t, files{"f": "typed since\n" + text})
			start := strings.LastIndex(text, "x = 1")
			r.Selection = &Selection{Path: r.path("f"), Text: text, Span: workspace.Span{Start: start, End: start + 6}, Comment: c.comment}
			if action, err := r.prepare("edit_file", edit(c.old, "new")); err != nil || action.Effects.Edits[0].Selected != c.inside {
				t.Fatalf("got %+v, %v", action.Effects.Edits[0], err)
			}
			r.expect("edit_file", edit(c.old, "new"), "Changed")
			r.wantFile("f", "typed since\n"+c.want)
		})
	}
}

func TestAnEditMeetsWhatChangedWhileItWaited(t *testing.T) {
	for meanwhile, want := range map[string]string{"mine\na\nb\nc\n": "mine\na\nb\nx\n", "a\nb\nmine\n": ""} {
		r := newRig(t, files{"f": "a\nb\nc\n"})
		action, err := r.prepare("edit_file", edit("c", "x"))
		if err != nil {
			t.Fatal(err)
		}
		testkit.Write(t, r.path("f"), meanwhile)
		if _, err := action.Run(t.Context()); (err != nil) != (want == "") {
			t.Errorf("after %q, the edit gave %v", meanwhile, err)
		}
		r.wantFile("f", cmp.Or(want, meanwhile))
	}
}

func TestWriteReplacesOnlyWhatTheModelHasRead(t *testing.T) {
	r := newRig(t, files{"f": "\ufeffa\r\nb\r\n", "empty": ""})
	write := func(content string) args { return args{"path": "f", "content": content} }
	r.expect("write_file", write("x\n"), "read it first")
	r.expect("edit_file", edit("a", "c"), "Changed")
	r.expect("write_file", write("x\n"), "read it first")
	r.expect("read_file", args{"path": "f"}, "1\tc\n")
	r.expect("edit_file", edit("c", "d"), "Changed")
	r.expect("write_file", write("x\n"), "Changed f.")
	r.expect("write_file", write("x\ny\n"), "Changed f.")
	r.wantFile("f", "\ufeffx\r\ny\r\n")

	r.Seen.Sent(func(int) bool { return false })
	r.expect("write_file", write("z\n"), "or that output was dropped")

	r.expect("read_file", args{"path": "f"}, "1\tx\n")
	testkit.Write(t, r.path("f"), "the user's\n")
	r.expect("write_file", write("z\n"), "read it first")
	r.wantFile("f", "the user's\n")

	r.expect("write_file", args{"path": "empty", "content": "x"}, "Changed empty.")
	r.expect("write_file", args{"path": "new/deep/f", "content": ""}, "Created new/deep/f.")
	r.wantFile("new/deep/f", "")
}

func TestAnEditDeclaresItsEffects(t *testing.T) {
	r := newRig(t, files{"f": "a\nb\n", ".git/config": "", "real/settings.json": ""})
	for link, target := range map[string]string{"innocent": ".git/config", ".vscode": "real"} {
		if err := os.Symlink(target, r.path(link)); err != nil {
			t.Fatal(err)
		}
	}
	r.call("read_file", args{"path": "f"})
	for _, c := range []struct {
		path, content string
		want          policy.Edit
	}{
		{"f", "a\nc\n", policy.Edit{Path: "f", Added: "c\n"}},
		{"f", "", policy.Edit{Path: "f", Empties: true}},
		{"sub/../sub/Agents.MD", "x", policy.Edit{Path: "sub/Agents.MD", Added: "x", Protected: true}},
		{"innocent", "x", policy.Edit{Path: ".git/config", Added: "x", Protected: true}},
		{".vscode/settings.json", "x", policy.Edit{Path: "real/settings.json", Added: "x", Protected: true}},
	} {
		c.want.Tool = "write_file"
		action, err := r.prepare("write_file", args{"path": c.path, "content": c.content})
		if err != nil || action.Effects.Edits[0] != c.want || !strings.Contains(action.Diff, "+++ b/"+c.want.Path) {
			t.Errorf("%s: got %+v, %q, %v; want %+v", c.path, action.Effects.Edits[0], action.Diff, err, c.want)
		}
	}
	r.wantFile("f", "a\nb\n")
}

func TestAPlaceholderStandsForItsSecretOnlyInItsOwnFile(t *testing.T) {
	r := newRig(t, files{"f": "token " + fakeKey + "\nport 1\n"})
	placeholder := r.Vault.Redact(fakeKey)
	r.expect("read_file", args{"path": "f"}, "token "+placeholder)
	r.expect("grep", args{"pattern": fakeKey[:6]}, "No line matches")
	r.expect("edit_file", edit("token "+fakeKey[:6], "x"), "not found. The nearest lines are:\n1\ttoken "+placeholder)

	if action, _ := r.prepare("edit_file", edit("port 1", "port 2")); !strings.Contains(action.Diff, placeholder) {
		t.Errorf("the diff is\n%s", action.Diff)
	}
	r.expect("edit_file", edit("token "+placeholder, "key "+placeholder), "Changed")
	r.expect("write_file", args{"path": "f", "content": "port 2\nkey " + placeholder + "\n"}, "Changed")
	r.wantFile("f", "port 2\nkey "+fakeKey+"\n")

	r.expect("write_file", args{"path": "g", "content": placeholder}, "cannot be copied")
	r.expect("run_bash", args{"command": "echo " + placeholder}, "failed: the command holds a placeholder")
	r.expect("webfetch", args{"url": "https://example.com/" + placeholder}, "failed: the address holds a placeholder")
}

func TestAFolderOrAReadOnlyFileIsNotWritten(t *testing.T) {
	r := newRig(t, files{"a": "old"})
	if err := os.Chmod(r.path("a"), 0o444); err != nil {
		t.Fatal(err)
	}
	r.expect("edit_file", args{"path": "a", "old_string": "old", "new_string": "new"}, "failed: a is read-only")
	r.wantFile("a", "old")
	r.expect("write_file", args{"path": "dir/", "content": "x"}, "failed: dir/ names a folder")
}
