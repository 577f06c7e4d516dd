package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"belay/internal/testkit"
)

// expect runs Belay, and checks that its output has each part, or with a leading
// "!" lacks it.
func (u *user) expect(code exit, command string, parts ...string) {
	u.t.Helper()
	stdout, stderr := u.belay(code, strings.Fields(command)...)
	for _, part := range parts {
		if part, unwanted := strings.CutPrefix(part, "!"); strings.Contains(stdout+stderr, part) == unwanted {
			u.t.Errorf("belay %s: %q is wrongly there or missing in:\n%s%s", command, part, stdout, stderr)
		}
	}
}

func TestSessionCommands(t *testing.T) {
	u := newUser(t, nil, testkit.Say("about Äpfel\x1b[2J"), testkit.Say("about pears"))
	u.expect(0, "sessions list --json", "[]")
	u.expect(exitError, "undo", "no session yet")
	u.belay(0, "run", "first question")
	first := u.exported().ID
	u.belay(0, "run", "second question")
	second := u.exported().ID

	u.expect(0, "sessions list", first, "first question", second)
	u.expect(0, "sessions search äpfel", first, "!"+second)
	u.expect(0, "sessions show "+first[:6], "> first question", "about Äpfel", "!\x1b")
	u.expect(0, "sessions rename "+first+" Fruit talk")
	u.expect(0, "sessions archive "+second)
	u.expect(0, "sessions list", "Fruit talk", "!"+second)
	u.expect(0, "sessions export", first)
	u.expect(0, "sessions list --all", "(archived)")
	u.expect(0, "sessions unarchive "+second)
	u.expect(0, "sessions list --json", `"id": "`+second)

	fork, _ := u.belay(0, "sessions", "fork", first)
	log, _ := u.belay(0, "audit", "path", first)
	u.expect(0, "sessions delete "+first)
	u.expect(exitError, "sessions show "+first, "no session")
	u.expect(0, "sessions show "+fork, "about Äpfel")
	if _, err := os.Stat(strings.TrimSpace(log)); err == nil {
		t.Error("a deleted session's log was kept")
	}
}

func TestChangeCommands(t *testing.T) {
	run := func(script string) testkit.Step { return testkit.Call("run_bash", map[string]any{"command": script}) }
	u := newUser(t, map[string]string{"a": "1\n", "b": "1\n"}, run("echo 2 > a"), testkit.Say("ok"), run("echo 2 > b"), testkit.Say("ok"))
	u.expect(0, "run --mode auto one")
	u.expect(0, "run --mode auto --continue two")

	u.expect(0, "changes", "turn 1\n  modified a\n    hunk ", "turn 2")
	u.expect(0, "diff", "+++ b/b", "!b/a")
	u.expect(0, "diff --all", "+++ b/b", "+++ b/a")
	u.expect(0, "undo --file a", "restored a")
	u.expect(0, "redo", "restored a")
	testkit.Write(t, filepath.Join(u.project, "b"), "mine\n")
	u.expect(exitError, "undo", "left alone b")
	u.expect(exitUsage, "rewind", "number")
	u.expect(exitError, "rewind --turn 1", "restored a", "left alone b")
	u.expect(0, "sessions show", "[turn 1, rewound]")
}

func TestMemoryCommands(t *testing.T) {
	u := newUser(t, map[string]string{"f": "x"},
		testkit.Call("read_file", map[string]any{"path": "f"}),
		testkit.Call("append_memory", map[string]any{"scope": "project", "content": "Uses mage."}), testkit.Say("ok"))
	u.expect(0, "memory list --json", "[]")
	u.expect(0, "run look", "pending")
	u.expect(0, "memory list --json", `"pending": true`, `"scope": "project"`, `"content": "Uses mage."`)
	u.expect(0, "memory export", "!mage")

	list, _ := u.belay(0, "memory", "list")
	id := list[:8]
	u.expect(0, "memory accept "+id)
	u.expect(0, "memory edit "+id+" Uses make.")
	u.expect(0, "memory add --scope user Likes tea.")
	u.expect(0, "memory export", "# User\n\n- Likes tea.", "# Project\n\n- Uses make.")

	u.env = append(u.env, "TMPDIR="+u.home, "EDITOR=sed -i -e 's/tea/green tea/'")
	u.expect(0, "memory edit")
	u.env = append(u.env, "EDITOR=sed -i s/User/Other/")
	u.expect(exitError, "memory edit", "line 1", "your text is in")
	u.expect(0, "memory delete "+id)
	u.expect(0, "memory list", "Likes green tea.", "!make")
}
