//go:build linux

package main

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"belay/internal/testkit"
)

// A squeeze has a user work on a disk that refuses writes.
type squeeze struct {
	*user
	disk  *disk
	limit limit
	// inside has the folders as the user's Belay sees them. It runs nothing.
	inside *user
}

// onEachDisk runs a test for each folder on each kind of disk that refuses writes. With
// TEST_EVERY_WRITE a lack of inodes is tried too.
func onEachDisk(t *testing.T, test func(s *squeeze, folder string)) {
	t.Parallel()
	for _, folder := range []string{"home", "project"} {
		for _, l := range limits() {
			if l.name == "no inodes" && os.Getenv("TEST_EVERY_WRITE") == "" {
				continue
			}
			t.Run(folder+" with "+l.name, func(t *testing.T) {
				t.Parallel()
				u := newVictim(t, nil)
				u.binary = binary
				s := &squeeze{user: u, limit: l, disk: u.mountDisk(map[string]string{"home": u.home, "project": u.project}[folder])}
				s.inside = &user{t: t, home: s.disk.root + u.home, project: s.disk.root + u.project}
				testkit.Write(t, filepath.Join(s.inside.home, "mine"), "A disk with nothing on it cannot be made full.")
				test(s, folder)
				s.mustHaveSoundStoreIn(s.inside)
			})
		}
	}
}

// TestADiskThatRefusesWritesLosesNothing tries each piece of work with no room, and then with
// more and more, so that one write after another is the first to fail. With TEST_EVERY_WRITE the
// room grows by one block or inode at a time.
func TestADiskThatRefusesWritesLosesNothing(t *testing.T) {
	onEachDisk(t, func(s *squeeze, folder string) {
		for name, content := range someFiles(4) {
			testkit.Write(s.t, filepath.Join(s.inside.project, name), content)
		}
		s.turnAndUndo()
		if folder == "home" {
			s.openChat()
		}
		s.task()
		if folder == "home" {
			s.settings()
		}
	})
}

// The first write gives a released store the new format. Redo, rewind and the commands for sessions follow.
func TestADiskThatRefusesWritesLosesNothingOfAReleasedStore(t *testing.T) {
	onEachDisk(t, func(s *squeeze, _ string) {
		s.inside.unpackReleasedStore()
		released := s.inside.releasedSessions()
		run := func(args ...string) {
			s.retry(strings.Join(args, " "), func() (string, bool) {
				said, ok := s.try("", args...)
				if !reflect.DeepEqual(s.inside.releasedSessions(), released) {
					s.t.Fatal("the sessions have changed after ", said)
				}
				return said, ok
			})
		}
		run("sessions", "move", "--force", releasedProject)
		run("sessions", "rename", releasedFirst, "a title")
		run("sessions", "fork", releasedFirst)
		run("sessions", "archive", releasedSecond)
		run("rules", "revoke", "all")

		s.retry("redo of the released undo", func() (string, bool) { return s.try("", "redo", releasedFirst) })
		after, before := s.inside.tree(), tree{"greeting.txt": "hello\n", "old.txt": "old\n", "stamp": ""}
		s.belay(0, "undo", "--all", releasedFirst)
		s.retry("redo", func() (string, bool) { return s.try("", "redo", releasedFirst) })
		s.inside.mustBe("after the redo", after)
		s.retry("rewind", func() (string, bool) { return s.try("", "rewind", "--turn", "1", releasedFirst) })
		s.inside.mustBe("after the rewind", before)
		s.retry("sessions delete", func() (string, bool) { return s.try("", "sessions", "delete", releasedSecond) })
	})
}

// retry repeats some work, with more room each time, until it is done. Each failure must name its cause.
func (s *squeeze) retry(name string, work func() (said string, done bool)) {
	s.t.Helper()
	for room := uint64(0); room < 300; room++ {
		_ = os.Remove(filepath.Join(s.inside.dataDir(), "reserve")) // It would put off the failure of an undo.
		s.disk.impose(s.limit, room)
		said, done := work()
		s.endProcesses()
		s.disk.lift()
		if done {
			s.t.Logf("%s succeeded with room for %d", name, room)
			return
		}
		if !strings.Contains(strings.ToLower(said), s.limit.cause) || strings.Contains(said, "another Belay") || strings.Contains(said, "damaged") {
			s.t.Fatalf("%s, with room for %d, does not give %q as the cause:\n%s", name, room, s.limit.cause, said)
		}
		if os.Getenv("TEST_EVERY_WRITE") == "" {
			room = 3 * room
		}
	}
	s.t.Fatal(name, " never succeeded")
}

// try runs Belay with some input, and reports whether it succeeded.
func (s *squeeze) try(input string, args ...string) (said string, ok bool) {
	cmd := s.command(args...)
	cmd.Stdin = strings.NewReader(input)
	out, err := cmd.CombinedOutput()
	return string(out), err == nil
}

// change retries a command that takes the project from one state to another. No file may ever be in a third.
func (s *squeeze) change(name string, from, to tree, args func() []string) {
	s.t.Helper()
	s.retry(name, func() (string, bool) {
		said, ok := s.try("", args()...)
		s.inside.mustBe("after "+said, from, to)
		return said, ok && maps.Equal(s.inside.tree(), to)
	})
}

func (s *squeeze) turnAndUndo() {
	// A file with two names is written in place.
	if err := os.Link(filepath.Join(s.inside.project, "f1"), filepath.Join(s.inside.project, "twin")); err != nil {
		s.t.Fatal(err)
	}
	before, longer := s.inside.tree(), strings.Repeat("new ", 1500)
	after := maps.Clone(before)
	after["made"] = longer
	delete(after, "f2")
	for _, name := range []string{"f0", "f1", "twin"} {
		after[name] = strings.Replace(before[name], "file ", longer, 1)
	}
	s.change("a turn", before, after, func() []string {
		model := testkit.NewModel(s.t, callEdit("f0", "file 0", longer+"0"), callEdit("f1", "file 1", longer+"1"), callWrite("made", longer), callBash("rm -f f2"), testkit.Say("Done."))
		sessions, _ := s.inside.store().Sessions(s.project) // There may be no store yet.
		return []string{"run", fmt.Sprint("--continue=", len(sessions) > 0), "--base-url", model.URL, "--max-context-tokens", "1000000", "work"}
	})
	undo := func() []string { return []string{"undo", "--all", "--force"} }
	s.change("undo", after, before, undo)
	s.belay(0, "redo")
	s.change("undo after redo", s.inside.tree(), before, undo)
}

// openChat has the disk fail under a server, which must go on with its conversation afterwards.
func (s *squeeze) openChat() {
	server := s.serve()
	send := func(text string) string {
		s.model.Add(testkit.Say("Noted."))
		return server.Call("belay/chat", object{"text": text}).Raw
	}
	send("before the fault")
	s.disk.impose(s.limit, 0)
	mustHold(s.t, send(strings.Repeat("more than a block ", 300)), s.limit.cause)
	s.disk.lift()
	mustHold(s.t, send("after the fault"), `"stopReason":"done"`)
	requests := s.model.Requests()
	mustHold(s.t, requests[len(requests)-1].Raw, "before the fault", "after the fault")
	server.Quit()
	_ = server.exitCode()
}

func (s *squeeze) task() {
	s.obeyPrompts()
	before := s.inside.tree()
	after := maps.Clone(before)
	after["f3"], after["by-task"] = before["f3"]+"more\n", before["f0"]
	var id string
	s.retry("task start", func() (string, bool) {
		// The command can be repeated after it has failed.
		const prompt = "«cp f0 .x && mv .x by-task && { grep -q more f3 || echo more >> f3; }; rm -f .x»"
		args := []string{"task", "start", prompt}
		if id != "" {
			args = []string{"task", "resume", id}
		}
		said, ok := s.try("", args...)
		if !ok {
			return said, false
		}
		id = cmp.Or(id, strings.TrimSpace(said))
		said, ok = s.try("", "task", "wait", id)
		return said, ok && strings.Contains(said, "done (2 files, 503 lines)")
	})
	s.inside.mustBe("after the task", before)
	s.change("task apply", before, after, func() []string { return []string{"task", "apply", id} })
	s.belay(0, "undo", "--all")
	s.inside.mustBe("after the undo of the task", before)
}

// settings replaces what the user has stored. After a failure, the files must be as they were.
func (s *squeeze) settings() {
	testkit.Write(s.t, filepath.Join(s.inside.project, ".belay/config.toml"), "max-turns = 9\n")
	for _, c := range []struct{ command, folder string }{
		{"login", "data"}, {"trust", "data/trust"}, {"install nvim", ".local/share/nvim"},
	} {
		files := &user{t: s.t, project: filepath.Join(s.inside.home, c.folder)}
		run := func(key string) (string, bool) {
			args := strings.Fields(c.command)
			if c.command == "login" {
				args = append(args, "--base-url", testkit.NewModel(s.t, testkit.Say("OK")).URL)
			}
			return s.try(key+"\n", args...)
		}
		if said, ok := run("the-first-key"); !ok {
			s.t.Fatal(said)
		}
		before := files.tree()
		delete(before, "reserve")
		s.retry(c.command, func() (string, bool) {
			said, ok := run("the-second-key")
			if !ok {
				files.mustBe("after "+said, before)
			}
			return said, ok
		})
	}
	s.retry("memory add", func() (string, bool) { return s.try("", "memory", "add", "Likes tea.") })
	s.expect(0, "memory list", "Likes tea.")
}
