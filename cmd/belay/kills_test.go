//go:build linux

package main

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"belay/internal/testkit"
	"belay/internal/workspace"
	"belay/memory"
)

// A tree has what is in a project: each file's content, and a slash for a folder.
type tree map[string]string

// tree leaves out the draft of a file, which a kill can leave just before it gets its name.
func (u *user) tree() tree {
	found := tree{}
	err := fs.WalkDir(os.DirFS(u.project), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil, name == ".", workspace.IsTempName(entry.Name()):
		case entry.IsDir():
			found[name] = "/"
		default:
			found[name] = testkit.Read(u.t, u.project, name)
		}
		return err
	})
	if err != nil {
		u.t.Fatal(err)
	}
	return found
}

// mustBe fails the test unless each path is as one of some trees has it, or lacks it.
func (u *user) mustBe(when string, either ...tree) {
	u.t.Helper()
	now := u.tree()
	for _, named := range append(either, now) {
		for name := range named {
			if !slices.ContainsFunc(either, func(t tree) bool { return t[name] == now[name] }) {
				u.t.Fatalf("%s, %s has %d bytes: %.40q", when, name, len(now[name]), now[name])
			}
		}
	}
}

// someFiles returns the files f0, f1 and so on, each of which ends in the line "old".
func someFiles(n int) tree {
	files := tree{}
	for i := range n {
		files[fmt.Sprint("f", i)] = fmt.Sprintln("file", i) + strings.Repeat("a line of the file\n", 500) + "old\n"
	}
	return files
}

// changeFile returns a step that changes a file in some way, and notes the outcome in a tree.
func (k *killer) changeFile(files tree, name string) testkit.Step {
	switch k.IntN(4) {
	case 0:
		files["moved-"+name] = files[name]
		delete(files, name)
		return callBash("mv " + name + " moved-" + name)
	case 1:
		delete(files, name)
		return callBash("sleep 600 & rm " + name)
	}
	files[name] = strings.Replace(files[name], "old", "new", 1)
	return callEdit(name, "old", "new")
}

// Each turn takes up the session that the kill before it left, so kills hit the recovery too.
func TestTurnsSurviveKillsAtAnyMoment(t *testing.T) {
	killRounds(t, 8, func(t *testing.T, k *killer) {
		const turns = 8
		before := someFiles(2 * turns)
		after, u := maps.Clone(before), newVictim(t, before)
		if k.IntN(3) == 0 {
			u.useNative()
		}
		resume := "--continue=false"
		for turn := range turns {
			// The server is strict: it fails the test if a call lacks its one result.
			model := testkit.NewModel(t, k.changeFile(after, fmt.Sprint("f", 2*turn)), k.changeFile(after, fmt.Sprint("f", 2*turn+1)), testkit.Say("Done."))
			k.kill(u, "run", resume, "--base-url", model.URL, "work")
			u.mustBe("after a kill", before, after)
			if sessions, err := u.store().Sessions(u.project); err != nil {
				t.Fatal(err)
			} else if len(sessions) > 0 {
				resume = "--continue"
				u.mustHaveStored(sessions[0].ID, model.Requests())
			} else if len(model.Requests()) > 0 {
				t.Fatal("the model was asked, and there is no session")
			}
		}
		u.model.Add(testkit.Say("Resumed."))
		u.belay(0, "run", resume, "go on")
		u.belay(0, "undo", "--all", "--force")
		u.mustBe("after the undo", before)
		u.mustHaveSoundStore()
	})
}

// mustHaveStored fails the test unless a session's transcript has all that the model was last sent.
func (u *user) mustHaveStored(id string, requests []testkit.Request) {
	u.t.Helper()
	session, err := u.store().Export(id)
	if err != nil {
		u.t.Fatal(err)
	}
	if len(requests) == 0 {
		return
	}
	var stored strings.Builder
	for _, entry := range session.Transcript {
		stored.WriteString(entry.Text)
	}
	rest := stored.String()
	for _, sent := range requests[len(requests)-1].Messages[1:] {
		for line := range strings.SplitSeq(sent.Content, "\n") { // Notes are sent joined to the message that follows them.
			var found bool
			if _, rest, found = strings.Cut(rest, line); !found {
				u.t.Fatalf("this reached the model, and is not in the transcript:\n%s", sent.Content)
			}
		}
	}
}

func (u *user) mustHaveSoundStore() {
	u.t.Helper()
	u.mustHaveSoundStoreIn(u)
}

// mustHaveSoundStoreIn is for a user whose folders the test reaches by other paths, which inside has.
func (u *user) mustHaveSoundStoreIn(inside *user) {
	u.t.Helper()
	if _, err := inside.store().Check(); err != nil {
		u.t.Fatal(err)
	}
	if lost, err := inside.store().CheckContent(); err != nil || lost != nil {
		u.t.Fatalf("the store lacks %v: %v", lost, err)
	}
	u.belay(0, "audit", "verify")
}

func TestUndoSurvivesKillsAtAnyMoment(t *testing.T) {
	killRounds(t, 8, func(t *testing.T, k *killer) {
		before := someFiles(10)
		before["dir/inner"] = "inner\n"
		u := newVictim(t, before)
		before = u.tree()
		u.model.Add(callEdit("f0", "old", "new"), callBash("sed -i s/old/new/ f1 f2 f3; rm -r f4 f5 dir; mkdir -p new/deep; mv f6 f7 new/deep; echo made > made"), testkit.Say("Done."))
		u.belay(0, "run", "work")
		after := u.tree()
		for _, name := range []string{"f0", "f1", "f8", "mine"} { // The user works on, and undo has to merge.
			before[name], after[name] = "the user's\n"+before[name], "the user's\n"+after[name]
			testkit.Write(t, filepath.Join(u.project, name), after[name])
		}

		for _, step := range []struct {
			command string
			want    tree
		}{{"undo", before}, {"redo", after}, {"undo", before}, {"redo", after}} {
			for range 1 + k.IntN(4) {
				k.kill(u, step.command)
				u.mustBe("after a kill in "+step.command, before, after)
			}
			u.belay(0, step.command)
			u.mustBe("after "+step.command, step.want)
		}
		u.mustHaveSoundStore()
	})
}

// A store of the released format gets the new one at its first write. Each run that is
// killed here began with the old format.
func TestMigrationSurvivesKillsAtAnyMoment(t *testing.T) {
	killRounds(t, 4, func(t *testing.T, k *killer) {
		u := newVictim(t, nil)
		u.unpackReleasedStore()
		released, move := u.releasedSessions(), []string{"sessions", "move", "--force", releasedProject}
		for u.hasReleasedFormat() {
			model := testkit.NewModel(t, testkit.Say("Hello."))
			k.kill(u, [][]string{move, {"memory", "add", "Likes tea."}, {"run", "--base-url", model.URL, "hello"}}[k.IntN(3)]...)
			if !reflect.DeepEqual(u.releasedSessions(), released) {
				t.Fatal("the sessions have changed")
			}
		}

		if _, err := u.store().MoveProject(releasedProject, u.project); err != nil && !errors.Is(err, memory.ErrNotFound) {
			t.Fatal(err)
		}
		notes, notesErr := u.store().Notes(u.project, nil).All()
		rules, rulesErr := u.store().Rules(u.project)
		mustHold(t, fmt.Sprint(notes, rules, notesErr, rulesErr), "Greetings are French.", "Prefers tabs.", "Uses make.", "touch +nosandbox")
		u.belay(0, "undo", "--all", releasedFirst)
		u.mustBe("after the undo", tree{"greeting.txt": "hello\n", "old.txt": "old\n", "stamp": ""})
		u.mustHaveSoundStore()
	})
}

// releasedSessions returns what the store has of the two sessions that the released binary made.
func (u *user) releasedSessions() (all []any) {
	u.t.Helper()
	for _, id := range []string{releasedFirst, releasedSecond} {
		session, err := u.store().Export(id)
		if err != nil {
			u.t.Fatal(err)
		}
		all = append(all, session.Transcript, session.Plan, session.Turns)
	}
	return all
}

// hasReleasedFormat reports whether the store still has format 1, and so gives the present as the time of its upgrade.
func (u *user) hasReleasedFormat() bool {
	now := time.Now()
	upgraded, err := u.store().Upgraded()
	if err != nil {
		u.t.Fatal(err)
	}
	return !upgraded.Before(now)
}
