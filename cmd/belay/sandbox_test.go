//go:build unix

package main

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"belay/internal/testkit"
)

// useNative puts the user's commands in the native sandbox.
func (u *user) useNative() {
	u.t.Helper()
	u.env = append(u.env, "BELAY_SANDBOX=native")
	probe := newUser(u.t, nil, testkit.Say("Yes."))
	if out, err := probe.command("run", "--sandbox", "native", "--mode", "plan", "hello").CombinedOutput(); err != nil {
		testkit.Missing(u.t, "the native sandbox: "+string(out))
	}
}

func (u *user) runGit(args ...string) string {
	u.t.Helper()
	cmd := exec.Command("git", args...)
	cmd.Dir, cmd.Env = u.project, u.env
	out, err := cmd.CombinedOutput()
	if err != nil {
		u.t.Fatalf("git %v: %v\n%s", args, err, out)
	}
	return string(out)
}

// commitAll makes the project a repository with one commit.
func (u *user) commitAll() {
	testkit.Write(u.t, u.home+"/.gitconfig", "[user]\nname = Ada\nemail = ada@example.com\n")
	u.runGit("init")
	u.runGit("add", ".")
	u.runGit("commit", "-m", "First")
}

func fixAGoModule(t *testing.T, sandbox string, choose func(*user)) {
	u := newUser(t, map[string]string{
		"go.mod":      "module sum\n\ngo 1.21\n",
		"sum.go":      "package sum\n\nfunc Sum(a, b int) int { return a - b }\n",
		"sum_test.go": "package sum\n\nimport \"testing\"\n\nfunc TestSum(t *testing.T) {\n\tif Sum(1, 2) != 3 {\n\t\tt.Fail()\n\t}\n}\n",
	}, callBash("go test -vet=off"), callEdit("sum.go", "a - b", "a + b"), callBash("go test -vet=off"), testkit.Say("Fixed."))
	choose(u)
	_, stderr := u.belay(0, "run", "--mode", "auto", "--sandbox", sandbox, "--tool-timeout", "9m", "Fix the test")
	mustHold(t, stderr, "sandbox: "+sandbox)
	mustHold(t, u.model.Requests()[1].Last(), "--- FAIL: TestSum", "[Exit code 1.]")
	mustHold(t, u.lastTold(), "PASS", "[Exit code 0.]")
	if left, _ := os.ReadDir(u.project); len(left) != 3 {
		t.Errorf("the project holds %v", left)
	}
}

func TestAutoFixesAGoModuleInTheNativeSandbox(t *testing.T) {
	fixAGoModule(t, "native", (*user).useNative)
}

func TestAutoFixesAGoModuleInDocker(t *testing.T) {
	host, image := testkit.Docker(t)
	fixAGoModule(t, "docker", func(u *user) { u.env = append(u.env, "DOCKER_HOST="+host, "BELAY_IMAGE="+image) })
}

func TestInAutoReadingGitTakesNoAskAndACommitTakesOne(t *testing.T) {
	for _, place := range []string{"a repository", "a worktree"} {
		t.Run(place, func(t *testing.T) {
			u := newUser(t, map[string]string{"a.txt": "old\n"},
				callEdit("a.txt", "old", "new"), callBash("git status --short && git diff"),
				callBash("git add -A && git commit -m 'Refresh the token'"), testkit.Say("Committed."))
			u.useNative()
			u.commitAll()
			if place == "a worktree" {
				tree := testkit.Dir(t, nil)
				u.runGit("worktree", "add", "-b", "side", tree)
				u.project = tree
			}
			c := u.onConsole("run", "--mode", "auto", "commit it")
			c.answer("y", " M a.txt", "git commit", "writes to the git repository")
			if asks := c.end(0); asks != 1 {
				t.Errorf("there were %d asks:\n%s", asks, c.text)
			}
			if got := u.runGit("log", "-1", "--format=%an: %s") + u.runGit("status", "--short"); strings.TrimSpace(got) != "Ada: Refresh the token" {
				t.Errorf("git says %q after:\n%s", got, c.text)
			}
		})
	}
}
