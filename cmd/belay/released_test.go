//go:build unix

package main

import (
	"archive/zip"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"belay/internal/testkit"
)

// testdata/released-store.zip is a data folder, without its locks, that the binary of commit
// cc69328065a6 wrote against the scripted model. Never make it again with a later binary:
// users have such folders. The project began with greeting.txt and old.txt.
//
// The first session edited the greeting and wrote a note (turn 1), ran a command that copied,
// linked and renamed files (2), only talked (3 to 6), was compacted with /compact, and wrote
// farewell.txt (7), which `belay undo` removed. Two notes came from `belay memory add`. The
// second session ran `touch stamp`, with the answer "Always allow in this project".
const releasedFirst, releasedSecond, releasedProject = "2943e71160036d88", "3307e612a29d7c3a", "/tmp/belay-released/project"

// unpackReleasedStore gives the user that data folder, and the project as those sessions left it.
func (u *user) unpackReleasedStore() {
	for name, content := range map[string]string{"greeting.txt": "bonjour\n", "out/copy": "bonjour\n", "new.txt": "old\n", "stamp": ""} {
		testkit.Write(u.t, filepath.Join(u.project, name), content)
	}
	data := filepath.Join(u.home, "data")
	u.env = append(u.env, "BELAY_HOME="+data)
	archive, err := zip.OpenReader("testdata/released-store.zip")
	if err != nil {
		u.t.Fatal(err)
	}
	defer archive.Close()
	err = errors.Join(os.CopyFS(data, archive), os.Symlink("greeting.txt", filepath.Join(u.project, "link")))
	if err != nil {
		u.t.Fatal(err)
	}
}

func TestAStoreOfTheReleasedBinaryOpensWhole(t *testing.T) {
	t.Parallel()
	const first, second, oldProject = releasedFirst, releasedSecond, releasedProject
	u := newUser(t, nil, testkit.Say("Still here."))
	u.unpackReleasedStore()

	u.expect(0, "sessions show "+first, "Translate the greeting", "edit_file", "Translated.", "Add a farewell", "Written.")
	u.expect(0, "sessions export "+first, `"turns": 7`, `"project": "`+oldProject, `"typed": "Copy it"`, `399\n400`)
	u.expect(0, "audit verify "+first)
	u.expect(0, "audit verify "+second)

	// The test has a project folder of its own, so that several can run at once.
	u.expect(0, "sessions move --force "+oldProject, "2 sessions, 2 notes and 1 standing rule")
	u.expect(0, "sessions list", first, "7 turns", second, "Leave a stamp")
	u.expect(0, "memory list", "(pending) Greetings are French.", "Prefers tabs.", "Uses make.")
	u.expect(0, "rules", "touch +nosandbox (this project)")

	u.expect(0, "run --resume "+first+" Hello?", "Still here.")
	request := u.model.Requests()[0].Raw
	if !strings.Contains(request, "SUMMARY: the greeting is French") || !strings.Contains(request, "Add a farewell") || strings.Contains(request, "And so on.") {
		t.Errorf("the resumed session does not go on from its compaction:\n%s", request)
	}

	u.expect(0, "redo "+first)
	u.mustHave("farewell.txt", "adieu\n")
	u.expect(0, "undo --all "+first)
	u.expect(0, "undo "+second)
	u.mustHave("greeting.txt", "hello\n")
	u.mustHave("old.txt", "old\n")
	for _, name := range []string{"farewell.txt", "out", "link", "new.txt", "stamp"} {
		u.mustLack(name)
	}
}
