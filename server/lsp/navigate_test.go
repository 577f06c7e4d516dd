package lsp

import (
	"testing"

	"belay/internal/testkit"
)

func navigating() testkit.Manner { return testkit.Manner{Name: "full", Full: true, Navigation: true} }

func at(line, from, to int) object {
	return object{"start": object{"line": line, "character": from}, "end": object{"line": line, "character": to}}
}

func TestNavigationIsOfferedOnlyWhereTheEditorHasIt(t *testing.T) {
	t.Parallel()
	w := start(t, setup{manner: fullClient(), script: script{done()}})
	w.chat("go")
	lacks(t, w.lastSent(), "navigate", "rename_symbol")
}

func TestTheModelNavigatesByNameAndLine(t *testing.T) {
	t.Parallel()
	find := func(line int, symbol string) testkit.Step {
		return testkit.Call("navigate", object{"action": "references", "path": "a", "line": line, "symbol": symbol})
	}
	w := start(t, setup{manner: navigating(), open: true, files: files{"a": "Runs\n😀 pkg.Run()\n", "b": "\n  func Run()\n"},
		script: script{find(3, "pkg.Run"), find(40, "Run"), find(2, "Run"), done()}})
	turn := w.say("go")
	w.serve("belay/navigate", `"position":{"line":1,"character":7}`, object{"locations": []object{
		{"uri": w.URI("b"), "range": at(1, 7, 10)}, {"uri": w.URI(w.home + "/config.toml"), "range": at(0, 0, 1)}, {"uri": "jar:x", "range": at(0, 0, 1)},
	}})
	w.serve("belay/navigate", "", object{"fault": "No language server handles a."})
	w.outcome(turn, "done")
	for _, part := range []string{`b:2: func Run()\n` + w.home + `/config.toml:1\n`, "Run is not on line 40 of a, but on 2", "No language server handles a. Use grep"} {
		holds(t, w.lastSent(), part)
	}
}

func TestARenameIsOneEditThatPassesTheGate(t *testing.T) {
	t.Parallel()
	rename := testkit.Call("rename_symbol", object{"path": "a", "symbol": "old", "new_name": "fresh"})
	w := start(t, setup{manner: navigating(), files: files{"a": "é old", "b": "old old"}, script: script{rename, rename, rename, done()}})
	change := func(name string, ranges ...object) object {
		var edits []object
		for _, r := range ranges {
			edits = append(edits, object{"range": r, "newText": "fresh"})
		}
		return object{"uri": w.URI(name), "edits": edits}
	}
	changes := []object{change("a", at(0, 3, 6)), change("b", at(0, 4, 7), at(0, 0, 3))}
	w.Open("b", "old old")
	turn := w.say("go")

	w.serve("belay/navigate", `"newName":"fresh"`, object{"changes": []object{change(w.home+"/config.toml", at(0, 0, 1))}})
	asked := w.Expect("belay/navigate", "")
	w.Type("b", "old old", "old old!")
	w.Save("b")
	w.Close("b")
	w.Reply(asked, object{"encoding": "utf-8", "changes": changes})
	asked = w.Expect("belay/navigate", "")
	w.Reply(asked, object{"encoding": "utf-8", "changes": changes})
	w.serve("belay/ask", "Rename old to fresh in 2 files", object{"option": "Allow"})
	w.serve("belay/diagnostics", "", nil)
	w.serve("belay/diagnostics", "", nil)
	w.outcome(turn, "done")
	holds(t, w.lastSent(), "is outside the project")
	holds(t, w.lastSent(), "b changed meanwhile")
	equal(t, "the files", w.onDisk(), "a=é fresh b=fresh fresh! ")
	w.chat("/undo")
	equal(t, "the files", w.onDisk(), "a=é old b=old old! ")
}

func TestTheModelHearsOfErrorsThatACommandCaused(t *testing.T) {
	t.Parallel()
	w := start(t, setup{manner: navigating(), options: auto(), script: script{bash("echo x > made"), done()}})
	old := object{"uri": w.URI("a"), "line": 0, "message": "known"}
	turn := w.say("go")
	w.serve("belay/diagnostics", `"waitMs":0`, []object{old})
	w.serve("belay/open", "made", nil)
	w.serve("belay/diagnostics", "made", []object{old, {"uri": w.URI("made"), "line": 0, "message": "x is not defined"}})
	w.outcome(turn, "done")
	holds(t, w.heard(), "made:1: x is not defined")
	lacks(t, w.heard(), "known")
}
