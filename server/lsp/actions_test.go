package lsp

import (
	"strings"
	"testing"

	"belay/internal/testkit"
)

func TestListingActions(t *testing.T) {
	t.Parallel()
	const others = "explain the selection\ndocument the selection\nwrite tests for the selection"
	w := start(t, setup{files: files{"a.go": "x := 1\n"}, open: true})
	selection, problems := w.Find("a.go", "x := 1"), []object{{"range": w.Find("a.go", "x"), "message": "unused"}}
	for name, c := range map[string]struct {
		r       testkit.Range
		context object
		want    string
	}{
		"a cursor":          {testkit.Range{}, nil, ""},
		"a selection":       {selection, nil, "edit the selection for clarity\n" + others},
		"a diagnostic":      {testkit.Range{}, object{"diagnostics": problems}, "fix the diagnostics here"},
		"only quick fixes":  {selection, object{"diagnostics": problems, "only": []string{"quickfix"}}, "fix the diagnostics here"},
		"only refactorings": {selection, object{"diagnostics": problems, "only": []string{"refactor"}}, "edit the selection for clarity\n" + others},
		"on save":           {selection, object{"diagnostics": problems, "only": []string{"source.fixAll"}}, ""},
	} {
		equal(t, name, titles(w.actions("a.go", c.r, c.context)), c.want)
	}
	equal(t, "model calls", len(w.model.Requests()), 0)
}

func TestEachAction(t *testing.T) {
	t.Parallel()
	const before, after = "x := 1\r\n😀 x := 1\r\n", "x := 1\r\n😀 y := 1\r\n"
	eachEditor(t, func(t *testing.T, manner testkit.Manner) {
		for _, c := range []struct {
			title, told string
			edits       bool
		}{
			{"edit the selection", "clearer", true},
			{"fix the diagnostics", "line 2: x is unused", true},
			{"document", "documentation", true},
			{"explain", "Explain", false},
			{"write tests", "Write tests", false},
		} {
			w, want := start(t, setup{manner: manner}), before
			if c.edits { // unasked, and where the selection is, though the text matches twice
				w.model.Add(edit("a.go", "x :=", "y :="))
				want = after
			}
			w.model.Add(done())
			w.Open("a.go", before)
			selection := w.Find("a.go", "😀 x := 1")
			w.outcome(w.choose(w.actions("a.go", selection, object{"diagnostics": []object{{"range": selection, "message": "x is unused"}}}), c.title), "done")
			holds(t, w.model.Requests()[0].Last(), c.told, "😀 x := 1", `lines="2-2"`)
			equal(t, c.title, w.Text("a.go"), want)
			w.Expect("window/showMessage", "Done.")
		}
	})
}

func TestInstructionInAComment(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ name, text, selected, want string }{
		{"above", "a\n  // belay: use a map\n  old()\n", "old()", "a\n  new()\n"},
		{"above other comments", "# Belay: use a map\n# why\n\nold()\n", "old()", "# why\n\nnew()\n"},
		{"inside", "{\r\n-- belay: use a map\r\nold()\r\n}", "{\r\n-- belay: use a map\r\nold()", "{\r\nnew()\r\n}"},
		{"after the code", "old() /* belay: use a map */\nb\n", "old()", "new()\nb\n"},
		{"selected alone", "<!-- belay: use a map -->\nold()\n\nold()\n", "belay: use", "new()\n\nold()\n"},
		{"at the cursor", "; belay: use a map\nold()\n\nold()\n", "", "new()\n\nold()\n"},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			w := start(t, setup{files: files{"a": c.text}, open: true, script: script{edit("a", "old", "new"), done()}})
			all := w.actions("a", w.Find("a", c.selected), nil)
			equal(t, "the first title", all[0].Title, "Belay: use a map")
			w.outcome(w.choose(all, "use a map"), "done")
			equal(t, "the buffer", w.Text("a"), c.want)
			equal(t, "edits sent", len(w.Received("workspace/applyEdit")), 1)
			w.outcome(w.pick("undo"), "done")
			equal(t, "after undo", w.Text("a"), c.text)
		})
	}
}

func TestWhatIsNoInstruction(t *testing.T) {
	t.Parallel()
	w := start(t, setup{})
	for _, text := range []string{"// belay: far away\ncode\nold()\n", "old()\n// belay: below\n", "belay: bare\nold()\n", "// belay:\nold()\n"} {
		w.Open("a", text)
		equal(t, text, w.actions("a", w.Find("a", "old()"), nil)[0].Title, "Belay: edit the selection for clarity")
	}
}

func TestInstructionIsShownInFull(t *testing.T) {
	t.Parallel()
	long := strings.Repeat("tidy up ", 50)
	w := start(t, setup{files: files{"a": "// belay: " + long + "\u202ethen this\ncode\n"}, open: true})
	equal(t, "the title", titles(w.actions("a", testkit.Range{}, nil)), long+"<U+202E>then this\nas a task: "+long+"<U+202E>then this")
}

func TestCursorInHelixIsNoSelection(t *testing.T) {
	t.Parallel()
	w := start(t, setup{manner: testkit.Helix(), files: files{"a": "// belay: rename\nold()\n"}, open: true, script: script{edit("a", "old", "new"), done()}})
	all := w.actions("a", w.Find("a", "o"), nil)
	equal(t, "the actions", titles(all), "rename\nas a task: rename")
	w.outcome(w.choose(all, "rename"), "done")
	equal(t, "the buffer", w.Text("a"), "new()\n")
}

func TestEditBeyondTheSelectionAsks(t *testing.T) {
	t.Parallel()
	w := start(t, setup{files: files{"a": "one\ntwo\n"}, open: true, script: script{edit("a", "two", "2"), done()}})
	id := w.execute("belay.editSelection", object{"uri": w.URI("a"), "range": w.Find("a", "one"), "instruction": "/undo is only text here"})
	w.Reply(w.dialog(), object{"title": "Deny"})
	w.outcome(id, "done")
	equal(t, "the buffer", w.Text("a"), "one\ntwo\n")
}
