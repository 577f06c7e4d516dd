package main

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"belay/internal/testkit"
	"belay/memory"
)

// exported returns the project's latest session.
func (u *user) exported() (e memory.Export) {
	u.t.Helper()
	out, _ := u.belay(0, "sessions", "export")
	if err := json.Unmarshal([]byte(out), &e); err != nil {
		u.t.Fatal(err)
	}
	return e
}

// killAfter starts a command, and kills it when wait returns.
func killAfter(t *testing.T, cmd *exec.Cmd, wait func()) {
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	wait()
	_ = cmd.Process.Kill() // it may have ended
	_ = cmd.Wait()
}

func TestWhatACommandDidBeforeAKillCanBeUndone(t *testing.T) {
	fifo := filepath.Join(testkit.Dir(t, nil), "reached")
	if err := exec.Command("mkfifo", fifo).Run(); err != nil {
		t.Fatal(err)
	}
	u := newUser(t, map[string]string{"data": "precious"}, testkit.Call("run_bash", map[string]any{"command": "rm data; echo > " + fifo + "; sleep 600"}))
	killAfter(t, u.command("run", "--mode", "auto", "work"), func() {
		testkit.Read(t, fifo)
		if _, stderr := u.belay(exitError, "undo"); !strings.Contains(stderr, "running elsewhere") {
			t.Errorf("undo during the turn said: %s", stderr)
		}
		u.exported()
	})

	testkit.Write(t, filepath.Join(u.project, "AGENTS.md"), "written since, by the user")
	u.expect(0, "diff", "If it is not yours")
	testkit.Read(t, u.project, "AGENTS.md")

	// Who deleted it, nobody saw: so undo names the file and asks.
	if _, stderr := u.belay(exitUnanswered, "undo"); !strings.Contains(stderr, "data)") || !strings.Contains(stderr, "--force") {
		t.Errorf("undo said: %s", stderr)
	}
	u.belay(0, "undo", "--force")
	if got := testkit.Read(t, u.project, "data"); got != "precious" {
		t.Errorf("data = %q", got)
	}
	if result := u.exported().Transcript[2].Text; !strings.Contains(result, "Interrupted") {
		t.Errorf("the open call's result is %q", result)
	}
}

func TestAFullDiskGivesAClearErrorAndDamagesNothing(t *testing.T) {
	if exec.Command("unshare", "-Urm", "true").Run() != nil {
		testkit.Missing(t, "user namespaces, to mount a small disk")
	}
	grow := testkit.Call("edit_file", map[string]any{"path": "f", "old_string": "old", "new_string": strings.Repeat("new ", 3000)})
	// The script fills the small disk when the model is asked for its second reply.
	const script = `
		mount -t tmpfs -o size=2m tmpfs "$SMALL"
		mkdir -p "$PROJECT"; cd "$PROJECT"; echo old > f
		"$BELAY" run first
		(read -r _ < "$HOME/fill"; cat /dev/zero > "$SMALL/filler" 2> /dev/null; echo > "$HOME/filled") &
		"$BELAY" run --continue second
		echo "exit $?; files: $(ls -A); f: $(cat f)"
		wait; rm "$SMALL/filler"
		"$BELAY" run --continue --base-url "$NEXT" third && "$BELAY" audit verify && "$BELAY" undo`

	for _, full := range []string{"BELAY_HOME", "PROJECT"} {
		t.Run(full, func(t *testing.T) {
			u := newUser(t, nil)
			fill := func() {
				if err := os.WriteFile(u.home+"/fill", []byte("\n"), 0); err != nil {
					t.Error(err)
				}
				_, _ = os.ReadFile(u.home + "/filled")
			}
			u.model.Add(testkit.Say("one"), testkit.After(fill, grow), testkit.Say("gave up"))
			next, small := testkit.NewModel(t, testkit.Say("three")), testkit.Dir(t, nil)
			cmd := exec.Command("unshare", "-Urm", "sh", "-c", `mkfifo "$HOME/fill" "$HOME/filled"`+script)
			u.env = append(u.env, "BELAY="+binary, "BELAY_MODE=auto", "NEXT="+next.URL, "SMALL="+small, "PROJECT="+u.project, full+"="+small+"/in")
			cmd.Env = u.env
			out, err := cmd.CombinedOutput()
			if err != nil {
				t.Fatalf("%v\n%s", err, out)
			}
			for _, want := range []string{"no space left on device", "files: f; f: old\n", "three", "intact", "nothing to undo"} {
				if !strings.Contains(string(out), want) {
					t.Errorf("%q is missing from:\n%s", want, out)
				}
			}
		})
	}
}

func TestEightProcessesShareTheStore(t *testing.T) {
	const processes, turns = 8, 3
	u := newUser(t, nil)
	var running sync.WaitGroup
	for p := range processes {
		model := testkit.NewModel(t)
		for turn := range turns {
			name := fmt.Sprint(p, "-", turn)
			model.Add(
				testkit.Call("append_memory", map[string]any{"scope": "user", "content": "from turn " + name}),
				testkit.Call("write_file", map[string]any{"path": name, "content": name}),
				testkit.Call("run_bash", map[string]any{"command": "cat " + name}),
				testkit.Say("done"))
		}
		running.Go(func() {
			for turn := range turns {
				for _, args := range [][]string{{"run", "--mode", "auto", "--base-url", model.URL, "work"}, {"memory", "add", fmt.Sprint("by hand ", p, "-", turn)}} {
					if out, err := u.command(args...).CombinedOutput(); err != nil {
						t.Errorf("belay %s: %v\n%s", args, err, out)
					}
				}
			}
		})
	}
	running.Wait()

	var sessions []memory.Session
	var notes []memory.Note
	for command, into := range map[string]any{"sessions": &sessions, "memory": &notes} {
		out, _ := u.belay(0, command, "list", "--json")
		if err := json.Unmarshal([]byte(out), into); err != nil {
			t.Fatal(err)
		}
	}
	if len(sessions) != processes*turns || len(notes) != 2*processes*turns {
		t.Errorf("%d sessions and %d notes were stored", len(sessions), len(notes))
	}
	for _, s := range sessions {
		if s.Messages != 8 {
			t.Errorf("session %s has %d messages, want 8", s.ID, s.Messages)
		}
	}
}
