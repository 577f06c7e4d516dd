//go:build linux

package main

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"belay/internal/testkit"
)

// An interleaving plays random work by the agent and by others on one project. It applies
// to a twin folder all that undo must leave.
type interleaving struct {
	*user
	*rand.Rand
	twin   *user
	serial int
	// written are the shared files that the agent has written in this turn. If others wrote
	// them next, undo would leave them alone, which is another test's subject.
	written map[int]bool
}

const sharedFiles = 6

// agentScript returns some changes of the agent's. In a shared file it has the last line.
func (w *interleaving) agentScript() string {
	steps := []string{":"}
	for range 1 + w.IntN(3) {
		w.serial++
		n, shared := w.serial, w.IntN(sharedFiles)
		choice := w.IntN(6)
		w.written[shared] = w.written[shared] || choice < 2
		steps = append(steps, []string{
			fmt.Sprintf("sed -i '$s/.*/agent%d/' s%d", n, shared),
			fmt.Sprintf("echo agent%d >> s%d", n, shared),
			fmt.Sprintf("mkdir -p new%d/deep; echo agent > new%[1]d/deep/f; ln -s f new%[1]d/deep/link", n),
			fmt.Sprintf("echo agent > mixed/agent%d", n),
			fmt.Sprintf("rm -rf theirs/%d", shared),
			fmt.Sprintf("if test -d theirs/%d; then mv theirs/%[1]d theirs/moved%d; fi", shared, n),
		}[choice])
	}
	return strings.Join(steps, "; ")
}

// othersWork makes some changes of the user's, or of a second session's. In a shared file
// they have the first line.
func (w *interleaving) othersWork(written map[int]bool) func() {
	w.serial++
	n, shared := w.serial, w.IntN(sharedFiles)
	script := fmt.Sprintf("echo user > mixed/user%d; mkdir -p mine/%[1]d; echo user%[1]d >> mine/log; rm -f mine/old%d", n, shared)
	if !written[shared] {
		script += fmt.Sprintf("; sed -i '1s/.*/user%d/' s%d", n, shared)
	}
	w.twin.sh(script)
	if w.IntN(4) > 0 {
		return func() { w.sh(script) }
	}
	second := newUser(w.t, nil, shellStep(script), testkit.Say("Done."))
	second.project, second.env = w.project, append(slices.Clone(w.env), "BELAY_BASE_URL="+second.model.URL)
	return func() {
		if out, err := second.command("run", "--mode", "dangerouslySkipPermissions", "go").CombinedOutput(); err != nil {
			w.t.Errorf("the second session: %v\n%s", err, out)
		}
	}
}

// playTurn runs a turn of commands, edits and background commands, with others at work in each.
func (w *interleaving) playTurn(session string) {
	w.written = map[int]bool{}
	jobs := 0
	for range 3 {
		before := w.agentScript()
		others := w.othersWork(w.written)
		script := before + pause + w.agentScript()
		edit := testkit.Call("write_file", object{"path": fmt.Sprint("mixed/edit", w.serial), "content": "agent\n"})
		if w.IntN(2) == 0 {
			w.model.Add(testkit.After(func() { go w.meanwhile(others) }, shellStep(script)), edit)
			continue
		}
		jobs++
		w.model.Add(testkit.Call("run_bash", object{"command": script, "background": true}), edit,
			testkit.After(func() { w.meanwhile(others) }, testkit.Call("read_output", object{"id": jobs, "wait": 600})))
	}
	w.model.Add(testkit.Say("Done."))
	w.expect(0, "run --mode dangerouslySkipPermissions --resume "+session+" go", "!Denied")
}

// playKill kills Belay during a command. Nobody can then say who changed what, so all stays.
func (w *interleaving) playKill(session string) {
	w.serial++
	script := fmt.Sprint("echo agent > killed", w.serial)
	w.twin.sh(script)
	others := w.othersWork(nil)
	w.model.Add(shellStep(script + pause + "true"))
	cmd := w.command("run", "--mode", "dangerouslySkipPermissions", "--resume", session, "go")
	if err := cmd.Start(); err != nil {
		w.t.Fatal(err)
	}
	_ = os.WriteFile(w.project+"/.reached", []byte("\n"), 0)
	others()
	_, _ = cmd.Process.Kill(), cmd.Wait()
	w.sh("rm .resume; mkfifo .resume") // The dying command must not be the one that is resumed next.
}

func TestUndoLeavesEveryByteOfOthersAndNoneOfTheAgents(t *testing.T) {
	seeds, _ := strconv.Atoi(cmp.Or(os.Getenv("TEST_SEEDS"), "3"))
	for seed := range uint64(seeds) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			inBothSandboxes(t, func(t *testing.T, kind string) {
				files := map[string]string{"mixed/f": "f\n"}
				for i := range sharedFiles {
					files[fmt.Sprint("s", i)], files[fmt.Sprint("theirs/", i, "/f")], files[fmt.Sprint("mine/old", i)] = "top\n1\n2\n3\nend\n", "f\n", "old\n"
				}
				for i := range 400 * (seed % 2) { // A large project is watched, and not scanned whole.
					files[fmt.Sprint("bulk/", i)] = ""
				}
				w := &interleaving{user: newSandboxedUser(t, kind, files), twin: newUser(t, files), Rand: rand.New(rand.NewPCG(seed, 15))}
				if seed%3 == 0 {
					w.sh("git init -q; git add .")
					w.twin.sh("git init -q")
				}
				w.model.Add(testkit.Say("Hello."))
				w.belay(0, "run", "hello")
				session, code := w.exported().ID, exit(0)
				for range 3 {
					if w.IntN(4) == 0 {
						w.playKill(session)
						code = exitUnanswered
					}
					w.playTurn(session)
				}

				both := contents(w.project)
				w.expect(code, "undo --all "+session)
				sameWords(t, "after the undo", contents(w.project), contents(w.twin.project))
				w.expect(0, "redo "+session)
				sameWords(t, "after the redo", contents(w.project), both)
			})
		})
	}
}

func sameWords(t *testing.T, when, got, want string) {
	t.Helper()
	only := func(a, b string) []string {
		return slices.DeleteFunc(strings.Fields(a), func(word string) bool { return slices.Contains(strings.Fields(b), word) })
	}
	if got != want {
		t.Errorf("%s, the project has %q and lacks %q", when, only(got, want), only(want, got))
	}
}
