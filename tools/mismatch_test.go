package tools

import (
	"os"
	"strings"
	"testing"
)

func TestAFailedEditSaysWhatDiffers(t *testing.T) {
	for _, c := range []struct{ file, old, want string }{
		{"x\nsay(“hi”)\n", `say("hi")`, `Line 2 has a curly quote ("\u201c") where you wrote "\""`},
		{"a\n  // é: it’s here, and goes on\n", "it's here", `Line 2 has a curly quote ("\u2019") where you wrote "'"`},
		{"it's\n", "it’s", `Line 1 has "'" where you wrote a curly quote`},
		{"one\ntwo – three\n", "one\ntwo - three", `Line 2 has a dash ("\u2013") where you wrote "-"`},
		{"10\u00a0km\n", "10 km", `Line 1 has a no-break space ("\u00a0") where you wrote " "`},
		{"ab\u200bcd\n", "abcd", `Line 1 has an invisible character ("\u200b")`},
		{"cafe\u0301 noir\n", "café noir", `Line 1 has a letter with a separate accent ("e\u0301") where you wrote "é" ("\u00e9")`},
		{"name = \u0441at\n", "name = cat", `Line 1 has "с" ("\u0441") where you wrote "c"`},
		{"key\tvalue\n", "key value", `Line 1 has "\t" where you wrote " "`},
		{"first  \nsecond\n", "first\nsecond", "Line 1 differs in the white space at its end"},
		{"a\nb\n", "1\ta\n2\tb", "the line numbers that read_file adds"},
		{"return 1\n", "return 2", "not found. The nearest lines are:\n1\treturn 1"},
	} {
		r := newRig(t, files{"f": c.file})
		r.expect("edit_file", args{"path": "f", "old_string": c.old, "new_string": "x"}, c.want)
		r.wantFile("f", c.file)
	}
}

func FuzzMismatch(f *testing.F) {
	f.Add("é’a\n\u200bb", "'a\nb")
	f.Add("\xff", " ")
	f.Fuzz(func(t *testing.T, text, quoted string) {
		if explainMismatch(text, quoted) == "" {
			t.Error("there is no explanation")
		}
	})
}

func TestAPathThatMissesByALookAlikeNamesTheRealFile(t *testing.T) {
	for real, typed := range map[string][2]string{
		"cafe\u0301.md":           {"café.md", `"cafe\u0301.md"`},
		"Shot 9.41\u202fAM.txt":   {"Shot 9.41 AM.txt", `"Shot 9.41\u202fAM.txt"`},
		"Ada’s notes/a – b.txt":   {"Ada's notes/a - b.txt", `"Ada\u2019s notes/a \u2013 b.txt"`},
		"plain-name/with one.txt": {"plain‑name/with one.txt", `"plain-name/with one.txt"`},
	} {
		r := newRig(t, files{real: "x\n"})
		r.expect("read_file", args{"path": typed[0]}, typed[1])
		r.expect("edit_file", args{"path": typed[0], "old_string": "x", "new_string": "y"}, typed[1])
		r.expect("write_file", args{"path": typed[0], "content": "y"}, typed[1])
		r.wantGone(typed[0])
		r.expect("read_file", `{"path":`+typed[1]+`}`, "1\tx")
	}

	r := newRig(t, files{"Ada’s/a": "", "b’": ""})
	r.expect("write_file", args{"path": "Ada's/new", "content": "y"}, `"Ada\u2019s/new"`)
	r.expect("edit_files", edits(args{"path": "b’", "move_to": "Ada's/b"}), `"Ada\u2019s/b"`)
	r.expect("edit_files", edits(args{"path": "b’", "move_to": "b'"}), "Moved")
}

func TestAPathInTheWrongFolderNamesTheFilesOfThatName(t *testing.T) {
	r := newRig(t, files{"config.py": "x\n", "a/main.go": "", "web/src/main.go": "", "README.md": ""})
	r.expect("edit_file", args{"path": "app/config.py", "old_string": "x", "new_string": "y"}, "you may mean config.py")
	r.expect("read_file", args{"path": "src/main.go"}, "you may mean web/src/main.go or a/main.go")
	if _, err := os.Stat(r.path("readme.md")); err != nil { // the file system tells the cases apart
		r.expect("read_file", args{"path": "readme.md"}, "you may mean README.md")
	}
}

func TestAFileThatIsNotUTF8KeepsItsBytes(t *testing.T) {
	const file = "caf\xe9 noir\nprice: 3\n"
	r := newRig(t, files{"f": file})
	r.expect("read_file", args{"path": "f"}, "The file is not UTF-8")
	for tool, calls := range map[string][]args{
		"write_file": {{"path": "f", "content": "caf\ufffd noir\nprice: 4\n"}, {"path": "f", "content": "café noir\n"}, {"path": "f", "content": "cafe noir\n"}},
		"edit_file": {
			{"path": "f", "old_string": "noir", "new_string": "glacé"},
			{"path": "f", "old_string": "caf\ufffd noir", "new_string": "tea"},
		},
		"edit_files":  {edits(args{"path": "f", "move_to": "g"}, args{"path": "g", "old_string": "3", "new_string": "3 €"})},
		"apply_patch": {patch("*** Update File: f\n@@\n price: 3\n+thé\n")},
	} {
		for _, call := range calls {
			r.expect(tool, call, "is not UTF-8")
			r.wantFile("f", file)
		}
	}
	r.expect("edit_file", args{"path": "f", "old_string": "3", "new_string": "4"}, "Changed")
	r.expect("apply_patch", patch("*** Update File: f\n*** Move to: g\n@@\n price: 4\n+tea\n"), "Moved")
	r.wantFile("g", "caf\xe9 noir\nprice: 4\ntea\n")
}

func TestALineThatWasCutHasNotBeenRead(t *testing.T) {
	rewrite := args{"path": "f", "content": "short\n"}
	r := newRig(t, files{"f": "a\n" + strings.Repeat("x", 3000) + "TAIL\nb\n"})
	r.expect("read_file", args{"path": "f"}, "[line cut]")
	r.expect("write_file", rewrite, "failed: you have not read lines 2-2 of f in full")
	r.expect("edit_file", args{"path": "f", "old_string": "b", "new_string": "c"}, "Changed")
	r.expect("write_file", rewrite, "failed: ")
	r.expect("read_file", args{"path": "f"}, "[line cut]")
	r.expect("read_file", args{"path": "f", "offset": 2, "limit": 1}, "TAIL")
	r.expect("write_file", rewrite, "Changed")

	// Beyond the budget, no read shows it all.
	for _, size := range []int{r.Budget - 100, 20 << 10, 100 << 10} {
		r := newRig(t, files{"f": strings.Repeat("x", size)})
		r.expect("read_file", args{"path": "f", "limit": 1}, "[line cut]")
		r.expect("write_file", rewrite, "failed: you have not read lines 1-1")
	}
}

func TestAnEditOfLinesWhereTheyStandKeepsTheFilesLayout(t *testing.T) {
	const file = "def f(a):\r\n\tif a:\r\n\t\tone()\r\n\r\n\r\n\ttwo()\r\n"
	for _, c := range []struct{ name, old, with, want string }{
		{"no indentation", "if a:\none()", "if not a:\none()", strings.Replace(file, "if a", "if not a", 1)},
		{"too few blank lines", "        one()\n\n    two()\n", "        one()\n\n    three()\n", strings.Replace(file, "two", "three", 1)},
		{"a line added", "def f(a):\nif a:\none()", "def f(a):\nif a:\none()\nmore()", file},
		{"lines swapped", "one()\ntwo()", "two()\none()", file},
		{"a line indented", "one()\ntwo()", "one()\n  three()", file},
		{"other nesting", "  one()\n\n  two()", "  one()\n\n  three()", file},
	} {
		r := newRig(t, files{"f": file})
		if got := r.call("edit_file", args{"path": "f", "old_string": c.old, "new_string": c.with}); strings.HasPrefix(got, "failed") != (c.want == file) {
			t.Errorf("%s: %s", c.name, got)
		}
		r.wantFile("f", c.want)
	}
}
