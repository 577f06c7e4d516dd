package lsp

import (
	"os"
	"strings"
	"testing"

	"belay/internal/testkit"
)

func TestDialog(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		answer     any
		want, told string
	}{
		"Allow":           {object{"title": "Allow"}, "1\n", "Changed a.txt"},
		"Deny":            {object{"title": "Deny"}, "one\n", "the user refused"},
		"dismissed":       {nil, "one\n", "the user refused"},
		"not on the list": {object{"title": "Yes"}, "one\n", "the user refused"},
		"nonsense":        {7, "one\n", "not answered"},
		"an error":        {testkit.Fault{Code: -32603, Message: "broken"}, "one\n", "not answered"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := start(t, setup{files: files{"a.txt": "one\n"}, open: true, script: script{edit("a.txt", "one", "1"), done()}})
			id, dialog := w.say("go"), w.dialog()
			holds(t, dialog.Raw, "Edit a.txt", `-one\n+1`, `"actions":[{"title":"Allow"}`, `{"title":"Deny"}]`)
			w.Reply(dialog, c.answer)
			w.outcome(id, "done")
			equal(t, "the buffer", w.Text("a.txt"), c.want)
			holds(t, w.heard(), c.told)
		})
	}
}

func TestCancellingWithdrawsADialog(t *testing.T) {
	t.Parallel()
	w := start(t, setup{files: files{"a.txt": "one\n"}, script: script{edit("a.txt", "one", "1"), done()}})
	id, dialog := w.say("go"), w.dialog()
	w.execute("belay.cancel")
	w.outcome(id, "cancelled")
	var withdrawn struct{ ID any }
	w.Decode(w.Expect("$/cancelRequest", ""), &withdrawn)
	equal(t, "the request withdrawn", withdrawn.ID, dialog.ID)

	w.Reply(dialog, object{"title": "Allow"})
	w.chat("anything else?")
	equal(t, "the file after a late Allow", testkit.Read(t, w.root, "a.txt"), "one\n")
}

// shown reads the file that the editor was last told to show.
func (w *world) shown() (path, text string) {
	w.t.Helper()
	var p struct{ URI string }
	w.Decode(w.Expect("window/showDocument", ""), &p)
	path = strings.TrimPrefix(p.URI, "file://")
	return path, testkit.Read(w.t, path)
}

func TestAskByCodeAction(t *testing.T) {
	t.Parallel()
	for title, want := range map[string]string{"Allow (Edit a.txt)": "1\n", "Deny (Edit a.txt)": "one\n", "cancel": "one\n"} {
		w := start(t, setup{manner: testkit.Helix(), files: files{"a.txt": "one\n"}, open: true, script: script{edit("a.txt", "one", "1"), done()}})
		id := w.say("go")
		w.Expect("window/showMessage", "code action")
		w.Wait(w.pick("show the whole ask"))
		path, text := w.shown()
		holds(t, text, "-one\n+1\n")

		all := w.actions("a.txt", testkit.Range{}, nil)
		w.Wait(w.choose(all, title))
		w.Wait(id)
		equal(t, title, w.Text("a.txt"), want)
		equal(t, "a late answer", w.Wait(w.choose(all, "Allow")).Error.Code, -32602)
		w.Quit()
		equal(t, "the end", w.ended(), nil)
		_, err := os.Stat(path)
		equal(t, "the ask's file is gone", os.IsNotExist(err), true)
	}
}

func TestQuestions(t *testing.T) {
	t.Parallel()
	w := start(t, setup{script: script{
		testkit.Call("ask_question", object{"question": "See [this](https://example.com)?", "options": []string{"Red", "Blue"}}), done(),
		testkit.Call("ask_question", object{"question": "What name?"}), done(),
	}})
	id, dialog := w.say("go"), w.dialog()
	holds(t, dialog.Raw, "[this] (https://example.com)")
	w.Reply(dialog, object{"title": "Blue"})
	w.outcome(id, "done")
	holds(t, w.heard(), "The user answered: Blue")

	w.chat("go on")
	holds(t, w.heard(), "end your turn with the question")
}

func TestNeovimGetsNoticesWithTheNextDialog(t *testing.T) {
	t.Parallel()
	w := start(t, setup{manner: testkit.Neovim(), files: files{"a.txt": "one\n", ".belay/config.toml": "mode = 'auto'\n"}, script: script{edit("a.txt", "one", "1")}})
	w.say("go")
	holds(t, w.dialog().Raw, "belay trust", "Edit a.txt")
	equal(t, "messages that would stall the turn", len(w.Received("window/showMessage")), 0)
}

func TestLongReplyCanBeOpened(t *testing.T) {
	t.Parallel()
	w := start(t, setup{manner: testkit.Helix(), script: script{testkit.Say("First.\nSecond.\x1b[2J")}})
	w.outcome(w.execute("belay.chat", object{"text": "go"}), "done")
	w.Expect("window/showMessage", "First. Second.")
	w.Wait(w.pick("show the last reply"))
	_, text := w.shown()
	equal(t, "the file", text, "First.\nSecond.<U+001B>[2J\n")
}
