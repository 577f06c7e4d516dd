package lsp

import (
	"strings"
	"testing"

	"belay/internal/snapshot"
	"belay/internal/testkit"
	"belay/memory"
)

func TestReviewByHunk(t *testing.T) {
	w := start(t, setup{
		manner: testkit.VSCode(), files: files{"f": "a\n-\nb\n"}, open: true, options: acceptEdits(),
		script: script{edit("f", "a", "A"), edit("f", "b", "B"), done()},
	})
	w.chat("shout")
	w.Splice("f", 0, 0, "typed\n-\n")
	hunks := func() []snapshot.Hunk {
		var turns []struct {
			Files []struct {
				URI   string
				Hunks []snapshot.Hunk
			}
		}
		w.Decode(w.Call("belay/changes", nil), &turns)
		equal(t, "the file", turns[0].Files[0].URI, w.URI("f"))
		return turns[0].Files[0].Hunks
	}

	first, second := hunks()[0], hunks()[1]
	equal(t, "the second hunk", second, snapshot.Hunk{ID: second.ID, Line: 4, Lines: 1, Old: "b\n", New: "B\n"})
	w.Call("belay/keep", object{"hunk": first.ID})
	w.outcome(w.Start("belay/undo", object{"uri": w.URI("f"), "hunk": second.ID}), "done")
	equal(t, "the buffer", w.Text("f"), "typed\n-\nA\n-\nb\n")
	if left := hunks(); len(left) != 1 || !left[0].Kept {
		t.Errorf("the hunks left are %+v, want the first, kept", left)
	}

	w.outcome(w.Start("belay/rewind", object{"turn": 1}), "done")
	equal(t, "the buffer", w.Text("f"), "typed\n-\na\n-\nb\n")
}

func TestBrowsingSessions(t *testing.T) {
	w := start(t, setup{manner: testkit.VSCode(), script: script{testkit.Say("apples"), testkit.Say("pears")}})
	first := w.chat("one").SessionID
	w.chat("/new")
	w.chat("two")

	var all, found []memory.Hit
	var session memory.Export
	w.Decode(w.Call("belay/sessions", nil), &all)
	w.Decode(w.Call("belay/sessions", object{"query": "apples"}), &found)
	w.Decode(w.Call("belay/session", object{"sessionId": first}), &session)
	if len(all) != 2 || all[0].Title != "two" || len(found) != 1 || found[0].ID != first || session.Transcript[1].Text != "apples" {
		t.Errorf("all = %+v\nfound = %+v\nsession = %+v", all, found, session)
	}
}

func TestAPendingNoteIsOfferedAfterTheTurnAndNotesCanBeEdited(t *testing.T) {
	w := start(t, setup{manner: testkit.VSCode(), files: files{"f": "x"}, script: script{
		testkit.Call("read_file", object{"path": "f"}), testkit.Call("append_memory", object{"scope": "user", "content": "Likes tea."}), done(),
	}})
	note := w.chat("look").Notes[0]
	w.Reply(w.Expect("window/showMessageRequest", "Likes tea."), nil)

	var notes struct {
		Notes    []memory.Note
		Markdown string
	}
	w.Decode(w.Call("belay/notes", nil), &notes)
	equal(t, "a dismissed note is pending", notes.Notes[0].Pending, true)

	w.Call("belay/keepNote", object{"id": note.ID})
	w.Decode(w.Call("belay/notes", nil), &notes)
	w.Decode(w.Call("belay/editNotes", object{"before": notes.Markdown, "after": strings.Replace(notes.Markdown, "tea", "mate", 1)}), &notes)
	equal(t, "the note", notes.Notes[0].ID+notes.Notes[0].Content, note.ID+"Likes mate.")

	w.Call("belay/deleteNote", object{"id": note.ID})
	w.Decode(w.Call("belay/notes", nil), &notes)
	equal(t, "the notes left", len(notes.Notes), 0)
}

func TestASaveDuringACommandIsNotTheAgents(t *testing.T) {
	w := start(t, setup{manner: testkit.VSCode(), files: files{"mine": "old\n"}, open: true, options: object{"mode": "auto"}, script: script{
		testkit.Call("run_bash", object{"command": "touch theirs; echo waiting; until [ -e ~/go ]; do sleep 0.01; done"}), done(),
	}})
	turn := w.say("work")
	w.Expect("belay/event", `"tool_output"`)
	w.Type("mine", "old", "typed")
	w.Save("mine")
	w.mirror("mine")
	testkit.Write(t, w.home+"/go", "")
	equal(t, "the changed files", strings.Join(w.outcome(turn, "done").Changed, " "), "theirs")
}
