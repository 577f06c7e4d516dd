package lsp

import (
	"os/exec"
	"strings"
	"testing"

	"belay/internal/testkit"
)

func (w *world) send(params object) { w.t.Helper(); w.outcome(w.Start("belay/chat", params), "done") }

func (w *world) lastSent() string {
	requests := w.model.Requests()
	return requests[len(requests)-1].Raw
}

var lacks = testkit.Lacks

func TestAMessageSaysWhereTheUserIs(t *testing.T) {
	t.Parallel()
	w := start(t, setup{manner: testkit.VSCode(), files: files{"a": "one\ntwo\n", "b": ""}, open: true, script: script{done(), done()}})
	far := w.URI(w.home + "/config.toml")
	w.send(object{"text": "fix this", "editor": object{
		"uri": w.URI("a"), "position": object{"line": 1, "character": 0}, "selection": w.Find("a", "two"), "openUris": []string{w.URI("a"), w.URI("b"), far, "untitled:1"},
		"errors": []object{{"uri": w.URI("a"), "line": 1, "message": "no such\nname"}, {"uri": far, "line": 0, "message": "far away"}},
	}})
	for _, part := range []string{"lines=\"2-2\"", "The user is in a, at line 2, and has selected", "Also open: b\n", "Error at a:2: no such name"} {
		holds(t, w.heard(), part)
	}
	w.send(object{"text": "and this", "editor": object{"uri": far, "selection": w.Find("a", "one")}})
	lacks(t, w.lastSent(), "config.toml", "far away", "sandbox =")
}

func TestWhatCanGoWithAMessage(t *testing.T) {
	t.Parallel()
	w := start(t, setup{manner: testkit.VSCode(), options: auto(), files: files{"src/a": "one\n", ".env": "TOKEN=committed-value\n"}, script: script{edit("src/a", "one", "two"), done(), done(), done()}})
	git := exec.Command("sh", "-c", "git init -q && git add -A && git -c user.name=x -c user.email=x@x commit -qm x && echo TOKEN=another-value > .env && touch fresh")
	if git.Dir = w.root; git.Run() != nil {
		t.Fatal("cannot make a repository")
	}
	w.chat("go")
	hunk := w.review().Turns[0].Files[0].Hunks[0].ID
	w.send(object{"text": "why?", "context": []object{{"gitDiff": true}, {"hunk": hunk}, {"label": "terminal", "text": "exit 1"}}})
	for _, part := range []string{"+++ b/src/a", "Not tracked: fresh", "comments on: modified src/a, at line 1", "-one\n+two\n</attachment", `about="terminal"`, "exit 1"} {
		holds(t, w.heard(), part)
	}
	lacks(t, w.heard(), "-value")

	w.send(object{"text": "/health returns 500: see @src, @src/a:1, @missing and @src/a:9, but not `x @decorator`", "mentions": true})
	holds(t, w.heard(), `folder="src"`)
	holds(t, w.heard(), `lines="1-1"`)
	w.Expect("belay/event", "cannot attach missing")
	w.Expect("belay/event", "it has no line 9")
	for _, event := range w.Received("belay/event") {
		lacks(t, string(event.Params), "attach decorator")
	}
	for text, want := range map[string]string{"/health": "see /help", "/udno all": "you may mean /undo", "/mod plan": "you may mean /mode"} {
		holds(t, w.outcome(w.say(text), "error").Text, want)
	}
}

func TestAMessageCanBeReplaced(t *testing.T) {
	t.Parallel()
	w := start(t, setup{manner: testkit.VSCode(), options: auto(), files: files{"a": "1\n"}, script: script{done(), edit("a", "1", "2"), done(), done()}})
	w.Call("belay/subscribe", nil)
	w.chat("first")
	w.chat("mistaken")
	w.Skip()
	w.send(object{"text": "corrected", "replaces": object{"turn": 2}})
	w.Expect("belay/event", `"reset"`)
	equal(t, "the files", w.onDisk(), "a=1| ")
	holds(t, w.lastSent(), "first")
	lacks(t, w.lastSent(), "mistaken")
}

func TestRetry(t *testing.T) {
	t.Parallel()
	down := testkit.Fail(400, "not now")
	w := start(t, setup{manner: testkit.VSCode(), options: auto(), files: files{"a": "1\n", "b": "attached text"},
		script: script{down, edit("a", "1", "2"), down, testkit.Say("A poor answer."), done()}})
	retry := func(reason string) { t.Helper(); w.outcome(w.Start("belay/retry", nil), reason) }
	retry("error") // There is no message yet.

	w.Notify("workspace/didChangeConfiguration", object{"settings": object{"max-turns": "none"}})
	equal(t, "the cause", w.outcome(w.Start("belay/chat", object{"text": "the task", "context": []object{{"uri": w.URI("b")}}}), "error").Cause, "settings")
	w.Notify("workspace/didChangeConfiguration", object{"settings": object{"max-turns": 9}})
	equal(t, "the cause", w.outcome(w.Start("belay/retry", nil), "error").Cause, "model")
	retry("error")
	retry("done")
	equal(t, "the files", w.onDisk(), "a=2| b=attached text ")
	w.chat("/retry")
	for part, want := range map[string]int{"the task\\n": 1, "attached text": 1, "Go on where you stopped": 1, "A poor answer": 0} {
		equal(t, "how often the model heard "+part, strings.Count(w.lastSent(), part), want)
	}
}

func TestApprovingAPlanStartsTheWork(t *testing.T) {
	t.Parallel()
	for before, want := range map[string]string{"default": "acceptEdits", "auto": "auto"} {
		w := start(t, setup{manner: testkit.VSCode(), options: object{"mode": before}, files: files{"a": "1\n"}, script: script{testkit.Say("The plan."), edit("a", "1", "2"), done()}})
		holds(t, w.outcome(w.say("/approve"), "error").Text, "no plan")
		w.chat("/mode plan")
		w.chat("plan it")
		w.outcome(w.Start("belay/approvePlan", nil), "done")
		equal(t, "the files", w.onDisk(), "a=2| ")
		holds(t, w.lastSent(), "The plan is approved. Carry it out.")
		equal(t, "the mode", w.chat("/mode").Text, "The mode is "+want+".")
	}
}

func TestAFullClientIsNotAdvisedToPassFlags(t *testing.T) {
	for advice, want := range map[string]string{
		"no model found: start Ollama, or pass --base-url and --model": `no model found: start Ollama, or set "base-url" and "model" (in Belay's settings)`,
		"restart llama-server with --jinja":                            "restart llama-server with --jinja",
	} {
		equal(t, "the advice", withoutFlags(advice), want)
	}
}
