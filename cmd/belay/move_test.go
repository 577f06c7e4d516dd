//go:build unix

package main

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"belay/internal/testkit"
)

func TestARenamedFolderTakesItsSessionsAlong(t *testing.T) {
	t.Parallel()
	u := newUser(t, map[string]string{"old/a": "1\n", "old/b": "1\n"},
		testkit.Call("edit_file", map[string]any{"path": "a", "old_string": "1", "new_string": "2"}),
		testkit.Call("run_bash", map[string]any{"command": "mv b c"}), testkit.Say("Done."), testkit.Say("Here."))
	parent := u.project
	from, to := filepath.Join(parent, "old"), filepath.Join(parent, "new")
	u.project = from
	u.expect(0, "run --mode auto change things")
	u.expect(0, "memory add Uses make.")
	u.expect(exitError, "sessions move .", "this project already")

	u.project = testkit.Dir(t, nil)
	u.expect(0, "sessions list", "!sessions move")
	u.expect(exitError, "sessions move "+from, "still exists", "--force")
	u.expect(exitError, "sessions move /no/such/folder", "there is no session, note or rule")

	if err := os.Rename(from, to); err != nil {
		t.Fatal(err)
	}
	u.project = to
	u.expect(0, "sessions list", "belay sessions move", from)
	for _, command := range []string{"undo", "run --continue where", "run /resume"} {
		u.expect(exitError, command, "belay sessions move", from)
	}
	u.expect(0, "__complete sessions move /", from)
	u.expect(0, "sessions move ../old/", "Moved 1 session, 1 note and 0 standing rules")
	u.expect(0, "sessions list", "change things", "!sessions move")
	u.expect(0, "memory list", "Uses make.")
	u.expect(0, "undo", "restored a", "restored b", "removed c")
	if got := testkit.Read(t, to, "a") + testkit.Read(t, to, "b"); got != "1\n1\n" {
		t.Errorf("after the undo, the files hold %q", got)
	}
	u.expect(0, "run --continue where", "Here.")

	// This time the old folder stays, and is named through a link.
	link := filepath.Join(u.home, "link")
	if err := os.Symlink(parent, link); err != nil {
		t.Fatal(err)
	}
	u.project = testkit.Dir(t, map[string]string{"a": "1\n", "b": "1\n"})
	u.expect(exitError, "sessions move "+link+"/new", "still exists")
	u.expect(0, "sessions move --force "+link+"/new", "Moved 1 session")
	u.expect(0, "redo", "restored a")
	if got := testkit.Read(t, u.project, "a") + testkit.Read(t, to, "a"); got != "2\n1\n" {
		t.Errorf("after the redo, the new and the old folder hold %q", got)
	}
}

func TestResumingByIDTakesASessionToItsRenamedFolder(t *testing.T) {
	t.Parallel()
	u := newUser(t, map[string]string{"old/a": "1\n", "other/a": "1\n"},
		testkit.Call("edit_file", map[string]any{"path": "a", "old_string": "1", "new_string": "2"}), testkit.Say("Done."), testkit.Say("Here."))
	parent := u.project
	u.project = filepath.Join(parent, "old")
	u.expect(0, "run --mode auto change things")
	id := u.exported().ID

	u.project = filepath.Join(parent, "other")
	u.expect(exitError, "run --resume "+id+" where", "run Belay there")

	u.project = filepath.Join(parent, "new")
	if err := os.Rename(filepath.Join(parent, "old"), u.project); err != nil {
		t.Fatal(err)
	}
	u.expect(0, "run --resume "+id+" where", "Here.", "now belongs to this project")
	u.expect(0, "undo", "restored a")
	u.mustHave("a", "1\n")

	// This time a link to the folder takes its old name.
	from := u.project
	u.project = filepath.Join(parent, "newer")
	if err := errors.Join(os.Rename(from, u.project), os.Symlink(u.project, from)); err != nil {
		t.Fatal(err)
	}
	u.model.Add(testkit.Say("Here again."))
	u.expect(0, "run --resume "+id+" where", "Here again.", "now belongs to this project")
}
