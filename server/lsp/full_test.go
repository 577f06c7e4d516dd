package lsp

import (
	"fmt"
	"strings"
	"testing"

	"belay/internal/testkit"
)

func fullClient() testkit.Manner { return testkit.Manner{Name: "full", Full: true} }

// serve answers the next request of a method whose JSON holds a text.
func (w *world) serve(method, text string, result any) {
	w.t.Helper()
	w.Reply(w.Expect(method, text), result)
}

func TestAFullClientOpensSavesAndReportsNewErrors(t *testing.T) {
	t.Parallel()
	w := start(t, setup{manner: fullClient(), files: files{"a.txt": "one\n"}, options: acceptEdits(), script: script{edit("a.txt", "one", "two"), done()}})
	problem := func(name string, line int, message string) object {
		return object{"uri": w.URI(name), "line": line, "message": message}
	}
	turn := w.say("go")

	open := w.Expect("belay/open", w.URI("a.txt"))
	w.Open("a.txt", "one\n")
	w.Reply(open, nil)
	w.serve("belay/diagnostics", "a.txt", []object{problem("a.txt", 0, "old")})
	save := w.Expect("belay/save", `"version":2`)
	w.Save("a.txt")
	w.Reply(save, nil)
	w.serve("belay/diagnostics", "a.txt", []object{problem("a.txt", 5, "old"), problem("b.txt", 2, "fresh"), problem(w.home+"/c.txt", 0, "far")})

	w.outcome(turn, "done")
	equal(t, "the disk", testkit.Read(t, w.root, "a.txt"), "two\n")
	holds(t, w.heard(), "b.txt:3: fresh")
	for _, message := range []string{": old", ": far"} {
		equal(t, "the model heard of "+message, strings.Contains(w.heard(), message), false)
	}
}

func TestAFileWhoseLineEndingsTheEditorHasEvenedOutIsNotSavedUnasked(t *testing.T) {
	t.Parallel()
	w := start(t, setup{manner: fullClient(), files: files{"a.txt": "one\r\ntwo\n"}, options: acceptEdits(), script: script{edit("a.txt", "two", "2"), done()}})
	w.Open("a.txt", "one\ntwo\n")
	turn := w.say("go")
	w.serve("belay/diagnostics", "", nil)
	w.serve("belay/diagnostics", "", nil)
	w.outcome(turn, "done")
	equal(t, "the requests to save", len(w.Received("belay/save")), 0)
	holds(t, w.heard(), "not saved")
}

func TestAFullClientThatFailsIsTreatedAsAPlainOne(t *testing.T) {
	t.Parallel()
	w := start(t, setup{manner: fullClient(), files: files{"a.txt": "one\n"}, options: acceptEdits(), script: script{edit("a.txt", "one", "two"), done()}})
	turn := w.say("go")
	for _, method := range []string{"belay/open", "belay/diagnostics", "belay/diagnostics"} {
		w.serve(method, "", testkit.Fault{Code: -32603, Message: "broken"})
	}
	w.outcome(turn, "done")
	equal(t, "the disk", testkit.Read(t, w.root, "a.txt"), "two\n")
}

func TestAFullClientIsAskedInItsOwnDialog(t *testing.T) {
	t.Parallel()
	change := edit("a.txt", "one", "two")
	w := start(t, setup{manner: fullClient(), files: files{"a.txt": "one\n"}, script: script{change, change}})
	turn := w.say("go")
	w.serve("belay/ask", `"diff":true`, object{"option": "Deny", "note": "not now"})

	var ask struct {
		ID           int
		SessionTitle string
	}
	w.Decode(w.Expect("belay/ask", "+two"), &ask)
	equal(t, "the session's title", ask.SessionTitle, "go")
	holds(t, w.heard(), "not now")
	w.execute("belay.cancel")
	w.Expect("belay/withdraw", fmt.Sprintf(`{"id":%d}`, ask.ID))
	w.outcome(turn, "cancelled")
	equal(t, "the disk", testkit.Read(t, w.root, "a.txt"), "one\n")
}
