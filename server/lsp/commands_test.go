package lsp

import (
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"belay/internal/chat"
	"belay/internal/testkit"
)

func TestChatSendsEvents(t *testing.T) {
	t.Parallel()
	w := start(t, setup{files: files{"a.txt": "one\n"}, options: acceptEdits(), script: script{edit("a.txt", "one", "1"), done()}})
	o := w.chat("go")
	var types []string
	for _, p := range w.Received("belay/event") {
		var e chat.Event
		w.Decode(p, &e)
		equal(t, "an event's session", e.SessionID, o.SessionID)
		types = append(types, string(e.Type))
	}
	equal(t, "the events", strings.Join(slices.Compact(types), " "), "start usage tool_call tool_result text usage done")
	equal(t, "messages besides the result", len(w.Received("window/showMessage")), 0)
}

func TestChatWithContext(t *testing.T) {
	t.Parallel()
	outside := filepath.Join(testkit.Dir(t, files{"notes.txt": "from outside\n"}), "notes.txt")
	w := start(t, setup{files: files{"closed.txt": "on disk\n"}, script: script{done()}})
	w.Open("open.txt", "left out\n😀 chosen\n")
	w.outcome(w.Start("belay/chat", object{"text": "look", "context": []object{
		{"uri": w.URI("closed.txt")}, {"uri": w.URI("open.txt"), "range": w.Find("open.txt", "chosen")}, {"uri": w.URI(outside)},
	}}), "done")
	holds(t, w.heard(), "look", "on disk", "chosen", "from outside", "external")
	equal(t, "text outside the range is sent", strings.Contains(w.heard(), "left out"), false)

	refused := w.Wait(w.execute("belay.editSelection", object{"uri": w.URI(outside), "range": testkit.Range{}, "instruction": "go"}))
	holds(t, refused.Error.Message, "outside the project")
}

func TestSessions(t *testing.T) {
	t.Parallel()
	w := start(t, setup{script: script{done(), done(), done(), done()}})
	first := w.chat("first words").SessionID
	equal(t, "the next turn's session", w.chat("more").SessionID, first)
	second := w.chat("/new").SessionID
	equal(t, "the session after /new", w.chat("afresh").SessionID, second)
	equal(t, "it is the same", first == second, false)

	equal(t, "a session by its id", w.outcome(w.execute("belay.chat", object{"text": "back", "sessionId": first}), "done").SessionID, first)
	holds(t, w.model.Requests()[3].Raw, "first words")
	holds(t, w.chat("/sessions").Text, first, second)
	w.outcome(w.Start("belay/chat", object{"text": "hi", "sessionId": "nothing"}), "error")
}

func TestChatCommandsCallNoModel(t *testing.T) {
	t.Parallel()
	w := start(t, setup{})
	var listed []struct{ Name string }
	w.Decode(w.Call("belay/commands", nil), &listed)
	equal(t, "some are listed", len(listed) > 5, true)
	for help := w.chat("/help").Text; len(listed) > 0; listed = listed[1:] {
		holds(t, help, listed[0].Name)
	}
	w.outcome(w.execute("belay.chat", object{"text": "/nothing"}), "error")
	holds(t, w.Expect("window/showMessage", "see /help").Raw, `"type":1`)
	equal(t, "model calls", len(w.model.Requests()), 0)
}

func TestMessageDuringATurnSteersIt(t *testing.T) {
	t.Parallel()
	reached, steered := make(chan struct{}), make(chan struct{})
	w := start(t, setup{script: script{testkit.After(func() { close(reached); <-steered }, testkit.Say("Red.")), testkit.Say("Blue.")}})
	first := w.say("pick a colour")
	w.reach(reached)
	second := w.execute("belay.chat", object{"text": "not red"})
	w.Call("belay/commands", nil)
	close(steered)
	equal(t, "the first outcome", w.outcome(first, "done").Text, "Blue.")
	equal(t, "the second", w.outcome(second, "done").Text, "Blue.")
	holds(t, w.heard(), "not red")
}

func TestCancelling(t *testing.T) {
	t.Parallel()
	for name, cancel := range map[string]func(w *world, id int, token any){
		"the command": func(w *world, id int, _ any) {
			w.Wait(w.execute("belay.cancel", []any{})) // Lua's empty table
			w.outcome(id, "cancelled")
		},
		"the code action": func(w *world, id int, _ any) {
			w.pick("cancel")
			w.outcome(id, "cancelled")
		},
		"the progress": func(w *world, id int, token any) {
			w.Notify("window/workDoneProgress/cancel", object{"token": token})
			w.outcome(id, "cancelled")
		},
		"the request": func(w *world, id int, _ any) {
			w.Notify("$/cancelRequest", object{"id": id})
			equal(w.t, "the code", w.Wait(id).Error.Code, -32800)
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			reached := make(chan struct{})
			w := start(t, setup{script: script{testkit.Hang(reached), done()}})
			id := w.Start("belay/chat", object{"text": "go", "workDoneToken": 7})
			w.reach(reached)
			cancel(w, id, 7)
			holds(t, w.Expect("$/progress", `"end"`).Raw, `"token":7`)
			equal(t, "the next reply", w.chat("again").Text, "Done.")
		})
	}
}

func TestProgress(t *testing.T) {
	t.Parallel()
	w := start(t, setup{script: script{testkit.Call("glob_files", object{"pattern": "*.go"}), testkit.Hang(nil)}})
	id := w.say("go")
	var created struct{ Token string }
	w.Decode(w.Expect("window/workDoneProgress/create", ""), &created)
	holds(t, w.Expect("$/progress", `"begin"`).Raw, created.Token, `"cancellable":true`, "scripted", "default mode")
	holds(t, w.Expect("$/progress", `"report"`).Raw, created.Token, "*.go")
	w.Notify("window/workDoneProgress/cancel", object{"token": created.Token})
	w.outcome(id, "cancelled")
	holds(t, w.Expect("$/progress", `"end"`).Raw, created.Token)
}

func TestFailingModelCostsOneTurn(t *testing.T) {
	t.Parallel()
	w := start(t, setup{script: script{testkit.Fail(http.StatusBadRequest, `{"error":{"message":"no such thing"}}`), done()}})
	failed := w.outcome(w.execute("belay.chat", object{"text": "go"}), "error")
	w.Expect("window/showMessage", "no such thing")
	equal(t, "the session", w.chat("again").SessionID, failed.SessionID)
}

func TestUndoAndRedoThroughTheEditor(t *testing.T) {
	t.Parallel()
	eachEditor(t, func(t *testing.T, manner testkit.Manner) {
		w := start(t, setup{manner: manner, files: files{"a.txt": "one\n\ntwo\n"}, open: true, options: acceptEdits(), script: script{edit("a.txt", "one", "1"), done()}})
		w.chat("go")
		w.Type("a.txt", "two", "mine")
		w.Save("a.txt")
		holds(t, w.outcome(w.execute("belay.undo"), "done").Text, "not saved")
		equal(t, "after undo", w.Text("a.txt"), "one\n\nmine\n")
		w.outcome(w.pick("redo"), "done")
		equal(t, "after redo", w.Text("a.txt"), "1\n\nmine\n")

		w.Type("a.txt", "1", "1 of mine")
		holds(t, w.outcome(w.pick("undo"), "error").Text, "left alone")
		equal(t, "after a conflict", w.Text("a.txt"), "1 of mine\n\nmine\n")
	})
}

func TestBothAreToldOfUnsavedBuffers(t *testing.T) {
	t.Parallel()
	eachEditor(t, func(t *testing.T, manner testkit.Manner) {
		w := start(t, setup{manner: manner, files: files{"a.txt": "on disk\n", "clean.txt": "same\n"}, open: true, options: object{"mode": "auto"},
			script: script{edit("a.txt", "on disk", "edited"), testkit.Call("run_bash", object{"command": "cat a.txt"}), done()}})
		w.chat("go")
		holds(t, w.model.Requests()[1].Last(), "not saved")
		holds(t, w.heard(), "on disk", "a.txt")
		w.Expect("window/showMessage", "unsaved changes in a.txt.")
	})
}
