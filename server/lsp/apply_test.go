package lsp

import (
	"flag"
	"strings"
	"sync"
	"testing"

	"pgregory.net/rapid"

	"belay/internal/testkit"
	"belay/internal/workspace"
)

func TestBufferEndsAsTheServerMeant(t *testing.T) {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "200", "rapid.nofailfile": "true"} {
		if f := flag.Lookup(name); f.Value.String() == f.DefValue {
			_ = f.Value.Set(value)
		}
	}
	piece := rapid.SampledFrom([]string{"a", "b", " ", "\n", "\n", "\r\n", "\r\n", "\r", "é", "è", "e\u0301", "😀", "😁", "👩‍👧", "世", "\u2028", "\ufeff"})
	text := rapid.Map(rapid.SliceOfN(piece, 0, 30), func(pieces []string) string { return strings.Join(pieces, "") })
	// splice draws a change at places that an editor can name.
	splice := func(rt *rapid.T, in string) (start, end int, typed string) {
		places := []int{len(in)}
		for i := range in {
			if i == 0 || in[i-1:i+1] != "\r\n" {
				places = append(places, i)
			}
		}
		a, b := rapid.SampledFrom(places).Draw(rt, "from"), rapid.SampledFrom(places).Draw(rt, "to")
		return min(a, b), max(a, b), text.Draw(rt, "typed")
	}
	unrecorded := func([]workspace.Delta) (func(), error) { return func() {}, nil }

	for _, manner := range []testkit.Manner{
		{Name: "utf-8", Encodings: []string{"utf-8"}},
		{Name: "utf-16", Encodings: []string{"utf-7", "utf-16"}, Piecemeal: true},
		{Name: "utf-32", Encodings: []string{"utf-32"}, Unversioned: true},
		testkit.Neovim(),
	} {
		t.Run(manner.Name, func(t *testing.T) {
			w := start(t, setup{manner: manner, uninitialized: true})
			holds(t, w.Initialize(nil).Raw, strings.Replace(manner.Name, "Neovim", "utf-16", 1))
			end := ""
			if manner.Vim {
				end = "\n" // its buffers are whole lines
			}
			rapid.Check(t, func(rt *rapid.T) {
				w.Open("a.txt", text.Draw(rt, "opened")+end)
				from, to, typed := splice(rt, w.Text("a.txt"))
				w.Splice("a.txt", from, to, typed)
				want := w.Text("a.txt")
				if got := w.mirror("a.txt"); got != want {
					rt.Fatalf("the server has %q, and the editor %q", got, want)
				}

				for range rapid.IntRange(1, 4).Draw(rt, "changes") {
					from, to, typed := splice(rt, want)
					want = want[:from] + typed + want[to:]
				}
				want += end
				file, _ := w.server.workspace.Read(w.root + "/a.txt")
				written, _, err := w.server.workspace.Edit(t.Context(), []workspace.Delta{{Before: file, After: file.WithText(want)}}, unrecorded)
				if got := w.Text("a.txt"); err != nil || got != want || written[0].Text != want {
					rt.Fatalf("from %q the editor came to %q and the server to %+v, want %q: %v", file.Text, got, written, want, err)
				}
			})
		})
	}
}

func TestWhereAnEditGoes(t *testing.T) {
	t.Parallel()
	w := start(t, setup{files: files{"open.txt": "keep 😀 old keep\n", "closed.txt": "old\n"}, options: acceptEdits(), script: script{
		edit("open.txt", "keep 😀 old keep", "keep 😀 new keep"), edit("closed.txt", "old", "new"),
		testkit.Call("write_file", object{"path": "new.txt", "content": "new\n"}), done(),
	}})
	w.Open("open.txt", "keep 😀 old keep\n")
	equal(t, "changed", strings.Join(w.chat("go").Changed, " "), "closed.txt new.txt open.txt")

	equal(t, "the buffer", w.Text("open.txt"), "keep 😀 new keep\n")
	for name, want := range (files{"open.txt": "keep 😀 old keep\n", "closed.txt": "new\n", "new.txt": "new\n"}) {
		equal(t, name+" on disk", testkit.Read(t, w.root, name), want)
	}
	equal(t, "edits sent", len(w.Received("workspace/applyEdit")), 1)
	holds(t, w.Expect("workspace/applyEdit", "").Raw, `"version":0`, `"character":8`, `"character":11`, `"newText":"new"`)
}

// typist returns a world where the model adds a line to a file, which would show
// if it were added twice.
func typist(t *testing.T, manner testkit.Manner) *world {
	t.Helper()
	return start(t, setup{manner: manner, files: files{"a.txt": "top\n\nmiddle\n\nbottom\n"}, open: true, options: acceptEdits(),
		script: script{edit("a.txt", "middle\n", "middle\nadded\n"), done()}})
}

func TestTypingWhileAnEditIsInFlight(t *testing.T) {
	t.Parallel()
	eachEditor(t, func(t *testing.T, manner testkit.Manner) {
		for name, c := range map[string]struct {
			// Each keystroke replaces one text with another, before or after an edit arrives.
			before, after [][2]string
			want          string
		}{
			"before it arrives": {before: [][2]string{{"top", "top\nmore"}}, want: "top\nmore\n\nmiddle\nadded\n\nbottom\n"},
			"and again":         {before: [][2]string{{"top", "top1"}, {"1", "12"}, {"2", "23"}}, want: "top123\n\nmiddle\nadded\n\nbottom\n"},
			"in the new text":   {after: [][2]string{{"added", "added!"}}, want: "top\n\nmiddle\nadded!\n\nbottom\n"},
			"and taken back":    {before: [][2]string{{"top", "top!"}}, after: [][2]string{{"!", ""}}, want: "top\n\nmiddle\nadded\n\nbottom\n"},
		} {
			w := typist(t, manner)
			press := func(keys *[][2]string) {
				if len(*keys) > 0 {
					w.Type("a.txt", (*keys)[0][0], (*keys)[0][1])
					*keys = (*keys)[1:]
				}
			}
			w.OnEdit(func(apply func() any) any {
				press(&c.before)
				defer press(&c.after)
				return apply()
			})
			w.chat("go")
			holds(t, w.heard(), "Changed a.txt")
			equal(t, name, w.Text("a.txt"), c.want)
			equal(t, name+", on the server", w.mirror("a.txt"), c.want)
		}
	})
}

func TestTypingAllThroughATurn(t *testing.T) {
	t.Parallel()
	eachEditor(t, func(t *testing.T, manner testkit.Manner) {
		w := start(t, setup{manner: manner, files: files{"a.txt": "\n\nend\n"}, open: true, options: acceptEdits()})
		var typing sync.WaitGroup
		burst := func() {
			for range 3 {
				w.Splice("a.txt", 0, 0, "😀")
			}
		}
		for _, line := range []string{"1", "2", "3", "4"} {
			w.model.Add(testkit.After(func() { burst(); typing.Go(burst) }, edit("a.txt", "end", line+"\nend")))
		}
		w.model.Add(done())
		w.chat("go")
		typing.Wait()
		equal(t, "the buffer", w.Text("a.txt"), strings.Repeat("😀", 24)+"\n\n1\n2\n3\n4\nend\n")

		w.chat("/undo")
		equal(t, "after undo", w.Text("a.txt"), strings.Repeat("😀", 24)+"\n\nend\n")
	})
}

func TestTypingWhileADialogIsOpen(t *testing.T) {
	t.Parallel()
	for _, manner := range []testkit.Manner{testkit.Neovim(), testkit.VSCode()} {
		for _, c := range []struct{ typedIn, want, told string }{
			{"one", "one!\n\n2\n", "Changed a.txt"},
			{"two", "one\n\ntwo!\n", "changed meanwhile in the same place"},
		} {
			w := start(t, setup{manner: manner, files: files{"a.txt": "one\n\ntwo\n"}, open: true, script: script{edit("a.txt", "two", "2"), done()}})
			id, dialog := w.say("go"), w.dialog()
			w.Type("a.txt", c.typedIn, c.typedIn+"!")
			w.Reply(dialog, object{"title": "Allow"})
			w.outcome(id, "done")
			equal(t, manner.Name, w.Text("a.txt"), c.want)
			holds(t, w.heard(), c.told)
		}
	}
}

func TestEditorWithoutVersionsGetsAnEditOnce(t *testing.T) {
	t.Parallel()
	w := typist(t, testkit.Manner{Unversioned: true})
	typeOnce := sync.OnceFunc(func() { w.Type("a.txt", "top", "new\ntop") })
	w.OnEdit(func(apply func() any) any {
		typeOnce()
		return apply()
	})
	w.chat("go")
	equal(t, "lines added", strings.Count(w.Text("a.txt"), "added"), 1)
	holds(t, w.heard(), "did not confirm")
}

func TestEditThatDoesNotLand(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		answer any
		told   string
	}{
		"refused":        {object{"applied": false, "failureReason": "read-only"}, "refused the edit: read-only"},
		"null":           {nil, "refused the edit"},
		"an error":       {testkit.Fault{Code: -32603, Message: "not modifiable"}, "not modifiable"},
		"never reported": {object{"applied": true}, "did not confirm"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := typist(t, testkit.VSCode())
			w.OnEdit(func(func() any) any { return c.answer })
			w.chat("go")
			holds(t, w.heard(), c.told)
			equal(t, "the disk", testkit.Read(t, w.root, "a.txt"), w.Text("a.txt"))
			equal(t, "edits sent", len(w.Received("workspace/applyEdit")), 1)
		})
	}
}

func TestDocumentClosesDuringAnEdit(t *testing.T) {
	t.Parallel()
	w := typist(t, testkit.VSCode())
	w.OnEdit(func(apply func() any) any {
		w.Close("a.txt")
		return apply()
	})
	w.chat("go")
	holds(t, w.heard(), "did not confirm")
}

func TestEditThatLandsAfterACancelCanBeUndone(t *testing.T) {
	t.Parallel()
	w := typist(t, testkit.Neovim())
	before := w.Text("a.txt")
	cancelOnce := sync.OnceFunc(func() { w.execute("belay.cancel") })
	w.OnEdit(func(apply func() any) any {
		cancelOnce()
		return apply()
	})
	equal(t, "files changed", len(w.outcome(w.say("go"), "cancelled").Changed), 1)
	holds(t, w.mirror("a.txt"), "added")
	w.chat("/undo")
	equal(t, "after undo", w.Text("a.txt"), before)
}

func TestEditorWithItsOwnLineEndings(t *testing.T) {
	t.Parallel()
	w := typist(t, testkit.VSCode())
	w.OnEdit(func(func() any) any {
		// One notification brings the edit, as the editor spells it, and a keystroke.
		w.Notify("textDocument/didChange", object{"textDocument": object{"uri": w.URI("a.txt"), "version": 9}, "contentChanges": []object{
			{"range": between(3, 0, 3, 0), "text": "added\r\n"}, {"range": between(3, 0, 3, 0), "text": "!"},
		}})
		return object{"applied": true}
	})
	w.chat("go")
	holds(t, w.heard(), "Changed a.txt")
	equal(t, "edits sent", len(w.Received("workspace/applyEdit")), 1)
}
