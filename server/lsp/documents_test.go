package lsp

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"belay/internal/testkit"
)

func TestModelReadsBuffersOverDisk(t *testing.T) {
	t.Parallel()
	eachEditor(t, func(t *testing.T, manner testkit.Manner) {
		read := testkit.Call("read_file", object{"path": "a.txt"})
		w := start(t, setup{manner: manner, files: files{"a.txt": "😀 saved\n"}, open: true, script: script{read, done(), read, done()}})
		w.Type("a.txt", "saved", "typed")
		w.chat("read it")
		holds(t, w.heard(), "😀 typed")
		w.Close("a.txt")
		w.chat("again")
		holds(t, w.heard(), "😀 saved")
	})
}

func TestChangesKeepTheirOrder(t *testing.T) {
	t.Parallel()
	w := start(t, setup{files: files{"a.txt": "start"}, open: true})
	for i := range 2000 {
		w.Splice("a.txt", 0, min(len(w.Text("a.txt")), i%8), fmt.Sprint(i))
	}
	equal(t, "the document", w.mirror("a.txt"), w.Text("a.txt"))
}

func (w *world) sendChange(name string, change object) {
	w.Notify("textDocument/didChange", object{"textDocument": object{"uri": w.URI(name), "version": 0}, "contentChanges": []any{change}})
}

func between(line1, column1, line2, column2 int) testkit.Range {
	return testkit.Range{Start: testkit.Position{Line: line1, Character: column1}, End: testkit.Position{Line: line2, Character: column2}}
}

func TestLooseChanges(t *testing.T) {
	t.Parallel()
	w := start(t, setup{})
	for name, c := range map[string]struct {
		r    any
		want string
	}{
		"the whole document":     {nil, "X"},
		"past a line's end":      {between(0, 2, 0, 99), "😀X\r\nb"},
		"to one line more":       {between(1, 0, 2, 0), "😀a\r\nX"},
		"within a pair of units": {between(0, 1, 0, 1), "X😀a\r\nb"},
	} {
		w.Open("a.txt", "😀a\r\nb")
		w.sendChange("a.txt", object{"range": c.r, "text": "X"})
		equal(t, name, w.mirror("a.txt"), c.want)
	}
}

func TestInvalidChangeStopsEditsUntilSaved(t *testing.T) {
	t.Parallel()
	for name, r := range map[string]any{
		"negative": between(-1, 0, 0, 0), "reversed": between(0, 2, 0, 1), "past the end": between(7, 0, 8, 0),
		"empty": object{}, "not a range": "all",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			change := edit("a.txt", "one", "1")
			w := start(t, setup{files: files{"a.txt": "one\n"}, open: true, options: acceptEdits(), script: script{change, done(), change, done()}})
			w.sendChange("a.txt", object{"range": r, "text": "X"})
			w.Expect("window/showMessage", "until you save or reopen it")
			equal(t, "the document", w.mirror("a.txt"), "one\n")
			w.chat("go")
			holds(t, w.heard(), "out of step")

			w.Save("a.txt")
			w.chat("go")
			equal(t, "the buffer", w.Text("a.txt"), "1\n")
		})
	}
}

func TestInvalidTextKeepsItsPositions(t *testing.T) {
	t.Parallel()
	for _, bad := range []string{"\xff", `\ud83d`} {
		w := start(t, setup{manner: testkit.Neovim()})
		w.Write(testkit.Frame(fmt.Sprintf(`{"jsonrpc":"2.0","method":"textDocument/didOpen","params":{"textDocument":{"uri":%q,"languageId":"","version":0,"text":"%sab"}}}`, w.URI("a.txt"), bad)))
		w.sendChange("a.txt", object{"range": between(0, 1, 0, 2), "text": "X"})
		equal(t, "the document", w.mirror("a.txt"), "\uFFFDXb\n")
	}
}

func TestAFileHasManyNames(t *testing.T) {
	t.Parallel()
	const name = "a@b é+%.txt"
	w := start(t, setup{files: files{name: "saved\n"}, options: acceptEdits(), script: script{edit(name, "typed", "edited"), done()}})
	if err := os.Symlink(".", filepath.Join(w.root, "link")); err != nil {
		t.Skip(err)
	}
	w.Open("link/"+name, "typed\n")
	w.chat("go")
	equal(t, "the buffer behind a link", w.Text("link/"+name), "edited\n")

	respelt := strings.NewReplacer("@", "%40", "/link/", "/x/../link/").Replace(w.URI("link/" + name))
	w.Notify("textDocument/didChange", object{"textDocument": object{"uri": respelt, "version": 9}, "contentChanges": []object{{"text": "respelt"}}})
	equal(t, "the document", w.mirror(name), "respelt")
}
