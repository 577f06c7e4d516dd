//go:build linux

package main

import (
	"bufio"
	"crypto/rand"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"belay/internal/testkit"
)

// These tests cover the writes that keep Belay's own files in order, none of which is in the project.

// onSmallDisk runs a test on each kind of disk that refuses writes, mounted on one folder of
// Belay's data. With TEST_EVERY_WRITE a lack of inodes is tried too.
func onSmallDisk(t *testing.T, folder string, test func(s *squeeze)) {
	t.Parallel()
	for _, l := range limits() {
		if l.name == "no inodes" && os.Getenv("TEST_EVERY_WRITE") == "" {
			continue
		}
		t.Run(l.name, func(t *testing.T) {
			t.Parallel()
			u := newVictim(t, nil)
			dir := filepath.Join(u.dataDir(), folder)
			if err := os.MkdirAll(dir, 0o700); err != nil {
				t.Fatal(err)
			}
			s := &squeeze{user: u, limit: l, disk: u.mountDisk(dir)}
			s.inside = &user{t: t, home: s.disk.root + u.home, project: s.disk.root + u.project}
			testkit.Write(t, filepath.Join(s.disk.root, dir, "mine"), "A disk with nothing on it cannot be made full.")
			test(s)
		})
	}
}

// stored returns the files in a folder of Belay's data.
func (s *squeeze) stored(folder string) *user {
	return &user{t: s.t, project: filepath.Join(s.inside.dataDir(), folder)}
}

// tryTurn runs a turn with a model of its own, so that the steps which a failure leaves over do not matter.
// What it returns ends with all that the model was last sent.
func (s *squeeze) tryTurn(flags []string, steps ...testkit.Step) (said string, ok bool) {
	model := testkit.NewModel(s.t, append(steps, testkit.Say("Done."))...)
	said, ok = s.try("", append([]string{"run", "--base-url", model.URL, "work"}, flags...)...)
	if requests := model.Requests(); len(requests) > 0 {
		said += requests[len(requests)-1].Last()
	}
	return said, ok
}

func TestADiskThatRefusesWritesLosesNothingInASalvage(t *testing.T) {
	onSmallDisk(t, ".", func(s *squeeze) {
		testkit.Write(s.t, filepath.Join(s.project, "a.txt"), "old\n")
		s.model.Add(callEdit("a.txt", "old", "new"), testkit.Say("Changed."))
		s.belay(0, "run", "change it")

		const sha256OfNew = "7aa7a5359173d05b63cfd682e3c38487f3cb4f7f1d60659fe59fab1505977d4c"
		data, headers := s.inside.dataDir(), 2*os.Getpagesize()
		spoiled := map[string]string{
			"belay.db":                string(make([]byte, headers)) + testkit.Read(s.t, data, "belay.db")[headers:],
			"blobs/7a/" + sha256OfNew: "rot",
		}
		for name, content := range spoiled {
			testkit.Write(s.t, filepath.Join(data, name), content)
		}

		s.retry("doctor --salvage", func() (string, bool) {
			model := testkit.NewModel(s.t, callRead("README.md"))
			said, ok := s.try("", "doctor", "--salvage", "--base-url", model.URL)
			for name, content := range spoiled {
				copies, _ := filepath.Glob(filepath.Join(data, "damaged/*", filepath.Base(name))) // The pattern is well-formed.
				if !anyFileHas(append(copies, filepath.Join(data, name)), content) {
					s.t.Fatalf("the original of %s is gone after:\n%s", name, said)
				}
			}
			// The findings before the last line tell of the damage, and may have met the same disk.
			lines := strings.Split(strings.TrimSpace(said), "\n")
			return strings.ReplaceAll(lines[len(lines)-1], "/damaged", ""), ok
		})
		s.mustHaveSoundStoreIn(s.inside)
		s.expect(0, "sessions show", "change it", "Changed.")
		s.belay(0, "undo")
		s.mustHave("a.txt", "old\n")
	})
}

func anyFileHas(paths []string, want string) bool {
	for _, path := range paths {
		if content, err := os.ReadFile(path); err == nil && string(content) == want {
			return true
		}
	}
	return false
}

// One pack holds the files that an old turn deleted, and those that are still needed. To
// free the room of the former, pruning has to write the latter again.
func TestADiskThatRefusesWritesLosesNothingInPruning(t *testing.T) {
	onSmallDisk(t, ".", func(s *squeeze) {
		const quota = 1 << 20
		for i := range 180 { // So many go that the next snapshot does not build on the first.
			name, content := fmt.Sprint("gone", i), make([]byte, 8<<10)
			if i < 20 {
				name = fmt.Sprint("kept", i)
			}
			rand.Read(content)
			testkit.Write(s.t, filepath.Join(s.project, name), string(content))
		}
		s.model.Add(callBash("rm gone*"), testkit.Say("Done."))
		s.belay(0, "run", "delete them")
		s.model.Add(callBash("true"), testkit.Say("Done."))
		s.belay(0, "run", "--continue", "take a snapshot without them")
		before := s.tree()

		var all string
		s.retry("pruning", func() (string, bool) {
			said, ok := s.tryTurn([]string{"--continue", "--store-quota-mb", "1"}, callWrite("note"+rand.Text(), rand.Text()))
			all += said
			size := 0
			for _, content := range s.stored("blobs").tree() {
				size += len(content)
			}
			return said, ok && size < quota
		})
		mustHold(s.t, all, "can no longer be undone or redone: turn 1 ")
		if s.limit.name == "no blocks" {
			mustHold(s.t, all, "Could not prune the store")
		}
		s.mustHaveSoundStoreIn(s.inside)

		s.model.Add(callBash("rm kept*"), testkit.Say("Done."))
		s.belay(0, "run", "--continue", "delete the rest")
		s.try("", "undo", "--all")
		s.mustBe("after the undo", before)
	})
}

func TestADiskThatRefusesWritesLosesNothingInUpdatingATask(t *testing.T) {
	onSmallDisk(t, ".", func(s *squeeze) {
		testkit.Write(s.t, filepath.Join(s.project, "f"), "1\n\n2\n")
		testkit.Write(s.t, filepath.Join(s.project, ".gitignore"), "ignored\n")
		s.commitAll()
		s.obeyPrompts()
		// The command works only once, so the task cannot make up for lost work.
		once := filepath.Join(s.t.TempDir(), "once")
		id := s.finishTask("«mkdir " + once + " && sed -i s/1/task/ f && seq 3000 > made && echo kept > ignored; true»").ID
		testkit.Write(s.t, filepath.Join(s.project, "f"), "1\n\nmine\n")
		s.runGit("commit", "-qam", "mine")

		s.retry("task update", func() (string, bool) {
			said, ok := s.try("", "task", "update", id)
			if ok {
				said, ok = s.try("", "task", "wait", id)
			}
			return said, ok
		})
		s.mustHave("f", "1\n\nmine\n")
		aside, _ := filepath.Glob(filepath.Join(s.inside.dataDir(), "tasks/*/*/aside/ignored")) // The pattern is well-formed.
		if !anyFileHas(aside, "kept\n") {
			s.t.Errorf("the task's ignored file is not among %v", aside)
		}
		s.belay(0, "task", "apply", id)
		s.mustHave("f", "task\n\nmine\n")
		mustHold(s.t, s.tree()["made"], "\n3000\n")

		s.retry("task discard", func() (string, bool) { return s.try("", "task", "discard", id) })
		s.mustHaveSoundStoreIn(s.inside)
	})
}

// An order that cannot be written to a task's inbox is refused, and the task works on.
func TestADiskThatRefusesWritesRefusesOrdersForATask(t *testing.T) {
	onSmallDisk(t, ".", func(s *squeeze) {
		s.obeyPrompts()
		gate := filepath.Join(s.t.TempDir(), "gate")
		if err := syscall.Mkfifo(gate, 0o600); err != nil {
			s.t.Fatal(err)
		}
		id := s.startTask("«cat " + gate + " > made»")
		pipe, err := os.OpenFile(gate, os.O_WRONLY, 0) // It waits for the command.
		if err != nil {
			s.t.Fatal(err)
		}
		defer pipe.Close()

		mend := s.refuseWritesInUse()
		for _, order := range [][]string{{"task", "stop", id}, {"task", "resume", id, "and more"}} {
			said, ok := s.try("", order...)
			if ok || !strings.Contains(said, s.limit.cause) {
				s.t.Errorf("%v does not fail with %q:\n%s", order, s.limit.cause, said)
			}
		}
		mend()
		fmt.Fprintln(pipe, "the work")
		pipe.Close()
		s.belay(0, "task", "wait", id)
		s.belay(0, "task", "apply", id)
		s.mustHave("made", "the work\n")
	})
}

// refuseWritesInUse leaves no room on a disk that has open files, which no remount can make read-only.
func (s *squeeze) refuseWritesInUse() (mend func()) {
	if s.limit.name == "read-only" {
		s.disk.run(`mount --bind -o ro "$0" "$0"`)
		return func() { s.disk.run(`mount -o remount,bind,rw "$0"`) }
	}
	s.disk.impose(s.limit, 0)
	return s.disk.lift
}

func TestADiskThatRefusesWritesKeepsTheCatalogueAndTheNotes(t *testing.T) {
	onSmallDisk(t, ".", func(s *squeeze) {
		refresh := func(model string) (string, bool) {
			testkit.Write(s.t, filepath.Join(s.project, "models.json"), `[{"id":"openai","models":[{"id":"`+model+`"}]}]`)
			return s.try("", "models", "refresh", "models.json")
		}
		if said, ok := refresh("the-first"); !ok {
			s.t.Fatal(said)
		}
		before := s.stored(".").tree()
		s.retry("models refresh", func() (string, bool) {
			said, ok := refresh("the-second")
			if !ok {
				s.stored(".").mustBe("after "+said, before)
			}
			return said, ok
		})
		mustHold(s.t, s.stored(".").tree()["catalogue.json"], "the-second")

		// The editor adds so much that the database has to grow.
		s.belay(0, "memory", "add", "Likes tea.")
		editor := filepath.Join(s.home, "editor")
		testkit.Write(s.t, editor, `sed -i s/tea/coffee/ "$1"; for i in $(seq 60); do echo "- Note $i is `+strings.Repeat("long ", 80)+`"; done >> "$1"`)
		s.env = append(s.env, "EDITOR=sh "+editor, "TMPDIR="+s.t.TempDir())
		s.retry("memory edit", func() (string, bool) {
			said, ok := s.try("", "memory", "edit")
			if _, draft, found := strings.Cut(said, "your text is in "); found {
				mustHold(s.t, testkit.Read(s.t, strings.TrimSpace(draft)), "Likes coffee.")
				s.expect(0, "memory list", "Likes tea.", "!Note 1 ")
			}
			return said, ok
		})
		s.expect(0, "memory list", "Likes coffee.", "Note 60 ")
	})
}

// useGuardedServer configures an MCP server whose tool spends the token that it is called with,
// and whose refresh tokens are good for one use.
func (s *squeeze) useGuardedServer() {
	t := s.t.(*testing.T)
	command := officialServer(t, "guarded.mjs")
	address := nextAddress(t, startAndRead(t, exec.Command(command[0], command[1])))
	testkit.Write(t, filepath.Join(s.dataDir(), "config.toml"), fmt.Sprintf("[mcp.notes]\nurl = %q", address))
	if said, ok := s.signIn(); !ok {
		s.t.Fatal(said)
	}
}

func (s *squeeze) signIn() (said string, ok bool) {
	cmd := s.command("mcp", "login", "notes")
	pipe, _ := cmd.StdoutPipe() // If this fails, so does Start.
	cmd.Stderr = cmd.Stdout
	if err := cmd.Start(); err != nil {
		s.t.Fatal(err)
	}
	out := bufio.NewReader(pipe)
	page, err := http.Get(nextAddress(s.t.(*testing.T), out))
	if err != nil {
		s.t.Fatal(err)
	}
	page.Body.Close()
	rest, _ := io.ReadAll(out)
	return string(rest), cmd.Wait() == nil
}

// spendToken reports whether the server's tool ran.
func (s *squeeze) spendToken() (said string, ran bool) {
	said, _ = s.tryTurn([]string{"--allow", "tool:mcp__notes__spend"}, callNotes("spend", "{}"))
	return said, strings.Contains(said, "You sent")
}

func TestADiskThatRefusesWritesLosesNoSignIn(t *testing.T) {
	onSmallDisk(t, "mcp-tokens", func(s *squeeze) {
		s.useGuardedServer()
		tokens := s.stored("mcp-tokens")
		keepingTokens := func(name string, work func() (string, bool)) {
			before := tokens.tree()
			s.retry(name, func() (string, bool) {
				said, ok := work()
				if !ok {
					tokens.mustBe("after "+said, before)
				}
				return said, ok
			})
		}
		keepingTokens("mcp login", s.signIn)
		if said, ran := s.spendToken(); !ran {
			s.t.Fatal(said)
		}
		keepingTokens("a renewal", s.spendToken)
		keepingTokens("mcp logout", func() (string, bool) { return s.try("", "mcp", "logout", "notes") })
	})
}

// A rule for an MCP tool holds only for the version that is on record, so the tool must not run without that record.
func TestADiskThatRefusesWritesRunsNoToolWithoutItsVersion(t *testing.T) {
	onSmallDisk(t, "trust", func(s *squeeze) {
		s.useGuardedServer()
		s.retry("a call", func() (string, bool) {
			said, ran := s.spendToken()
			if pins, _ := filepath.Glob(filepath.Join(s.inside.dataDir(), "trust/*spend")); ran != (len(pins) == 1) {
				s.t.Fatalf("the versions on record are %v after:\n%s", pins, said)
			}
			return said, ran
		})
	})
}

// The native sandbox writes files of its own for each box, and gives each task a copy with hard links.
func TestADiskThatRefusesWritesLosesNothingInTheNativeSandbox(t *testing.T) {
	onSmallDisk(t, ".", func(s *squeeze) {
		s.useNative()
		testkit.Write(s.t, filepath.Join(s.project, "f"), "old\n")
		s.commitAll()
		s.retry("a command", func() (string, bool) {
			said, ok := s.tryTurn(nil, callBash("echo new > f"))
			return said, ok && s.tree()["f"] == "new\n"
		})
		s.mustHaveSoundStoreIn(s.inside)
	})
}

// A full disk may have room for a rule in the database's free pages, so only a read-only one is tried.
func TestADiskThatTurnsReadOnlyInAnAskSaysThatTheRuleIsNotStored(t *testing.T) {
	t.Parallel()
	u := newVictim(t, nil)
	disk := coveredDisk(u, u.dataDir())
	u.model.Add(callBash("touch made"))
	c := u.onConsole("run", "--mode", "default", "work")
	c.await("Always allow in this project", editing+"? ")
	disk.run(disk.failScript)
	c.press("a\r")
	c.end(exitError)
	mustHold(t, c.text, "read-only file system")
	u.mustLack("made")
	disk.run(disk.mendScript)
	u.expect(0, "rules", "!touch")
}

func TestADiskThatRefusesWritesStillQuarantines(t *testing.T) {
	onSmallDisk(t, "held", func(s *squeeze) {
		s.disk.impose(s.limit, 0)
		said, _ := s.tryTurn(nil, callBash("d=.vs; mkdir ${d}code; echo canary > ${d}code/tasks.json"))
		s.mustLack(".vscode")
		aside, _ := filepath.Glob(filepath.Join(s.project, ".belay-held-*", "tasks.json"))
		if len(aside) != 1 || testkit.Read(s.t, aside[0]) != "canary\n" {
			s.t.Errorf("the file should have been set aside in the project, but there is %q after:\n%s", aside, said)
		}
	})
}

func TestADiskThatRefusesWritesLosesNoTaskInTheNativeSandbox(t *testing.T) {
	onSmallDisk(t, "tasks", func(s *squeeze) {
		s.useNative()
		for name, content := range someFiles(4) {
			testkit.Write(s.t, filepath.Join(s.inside.project, name), content)
		}
		s.task()
	})
}
