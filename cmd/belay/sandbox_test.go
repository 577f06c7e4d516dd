//go:build unix

package main

import (
	"cmp"
	"errors"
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

func (u *user) useDocker() {
	u.t.Helper()
	host, image := testkit.Docker(u.t)
	u.env = append(u.env, "BELAY_SANDBOX=docker", "DOCKER_HOST="+host, "BELAY_IMAGE="+image)
}

func (u *user) useSandbox(kind string) {
	u.t.Helper()
	map[string]func(){"native": u.useNative, "docker": u.useDocker}[kind]()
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

func fixAGoModule(t *testing.T, sandbox string) {
	// The sandbox's build cache starts empty, and the standard library compiles faster unoptimised.
	goTest := callBash("go test -vet=off -gcflags='all=-N -l -dwarf=false'")
	u := newUser(t, map[string]string{
		"go.mod":      "module sum\n\ngo 1.21\n",
		"sum.go":      "package sum\n\nfunc Sum(a, b int) int { return a - b }\n",
		"sum_test.go": "package sum\n\nimport \"testing\"\n\nfunc TestSum(t *testing.T) {\n\tif Sum(1, 2) != 3 {\n\t\tt.Fail()\n\t}\n}\n",
	}, goTest, callEdit("sum.go", "a - b", "a + b"), goTest, testkit.Say("Fixed."))
	u.useSandbox(sandbox)
	_, stderr := u.belay(0, "run", "--mode", "auto", "--sandbox", sandbox, "--tool-timeout", "9m", "Fix the test")
	mustHold(t, stderr, "sandbox: "+sandbox)
	mustHold(t, u.model.Requests()[1].Last(), "--- FAIL: TestSum", "[Exit code 1.]")
	mustHold(t, u.lastTold(), "PASS", "[Exit code 0.]")
	if left, _ := os.ReadDir(u.project); len(left) != 3 {
		t.Errorf("the project holds %v", left)
	}
}

func TestAutoFixesAGoModuleInTheNativeSandbox(t *testing.T) {
	fixAGoModule(t, "native")
}

func TestAutoFixesAGoModuleInDocker(t *testing.T) {
	fixAGoModule(t, "docker")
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

func TestALineGetsGitWritesOrIsToldWhyNot(t *testing.T) {
	u := newUser(t, map[string]string{"a.txt": "old\n"})
	u.useNative()
	u.commitAll()
	for script, want := range map[string]string{
		"cd " + u.project + " && git commit --allow-empty -m Second": "Second",
		"git tag v1 && echo done":                                    "done\n[Exit code 0.]",
		"git commit --allow-empty -m Third 2>&1 | tail -1":           "Third",
		"git config core.editor vim | tail -1":                       "[Exit code 0.] The project's .git was read-only to this line, because git config may change only",
	} {
		u.model.Add(callBash(script), testkit.Say("Done."))
		u.belay(0, "run", "--mode", "auto", "--allow", "git commit", "--allow", "git tag", "go")
		mustHold(t, u.lastTold(), want)
	}
	if got := u.runGit("log", "--format=tformat:commit") + u.runGit("tag"); got != "commit\ncommit\ncommit\nv1\n" {
		t.Errorf("git says %q", got)
	}
}

func TestGitNeitherUnmasksNorRecordsAMaskedFile(t *testing.T) {
	u := newUser(t, map[string]string{"a.txt": "old\n", "dev.env": "API_KEY=committed-value\n"},
		callBash("touch b.txt"), callBash("git stash -u && git stash pop"), callBash("git add -A && git commit -m All"), testkit.Say("Committed."),
		callBash("git add -f .env"), testkit.Say("Added."), callBash("cat .env dev.env | tr = ' ' | tr a-z A-Z"), testkit.Say("Shown."))
	u.useNative()
	u.commitAll()
	testkit.Write(t, u.project+"/.env", "API_KEY="+dotenvKey+"\n")
	testkit.Write(t, u.project+"/dev.env", "API_KEY=committed-value\nPORT=1\n")
	run := func() { u.belay(0, "run", "--mode", "auto", "--allow", "git", "Mind .env") }

	run()
	if got := u.runGit("ls-tree", "--name-only", "HEAD") + u.runGit("status", "--short"); got != "a.txt\nb.txt\ndev.env\n?? .env\n" {
		t.Errorf("git says %q", got)
	}
	run()
	run()
	mustHold(t, u.lastTold(), "API_KEY [REDACTED:", "COMMITTED-VALUE")
	u.mustHave(".env", "API_KEY="+dotenvKey+"\n")
}

func TestCommandsCannotChangeWhatGitOrALinkProtects(t *testing.T) {
	const patch = "--- a/AGENTS.md\n+++ b/AGENTS.md\n@@ -1 +1 @@\n-old\n+new\n"
	files := map[string]string{"AGENTS.md": "old\n", "hooks/pre-push": "old\n", "scripts/check": "old\n", "tasks.json": "old\n", "team.cfg": "#\n", "patch": patch}
	u := newUser(t, files, callBash("echo new | tee hooks/pre-push scripts/check tasks.json team.cfg"), callBash("git apply --index patch"), testkit.Say("Tried."))
	u.useNative()
	u.commitAll()
	u.runGit("config", "core.hooksPath", "hooks")
	u.runGit("config", "include.path", "../team.cfg")
	testkit.Write(t, u.project+"/.vscode/settings.json", "{}")
	if err := cmp.Or(os.Symlink("../../scripts/check", u.project+"/.git/hooks/pre-push"), os.Symlink("../tasks.json", u.project+"/.vscode/tasks.json")); err != nil {
		t.Fatal(err)
	}
	u.belay(0, "run", "--mode", "dangerouslySkipPermissions", "go")
	mustHold(t, u.lastTold(), "AGENTS.md", "read-only")
	for name, content := range files {
		u.mustHave(name, content)
	}
}

func TestAHardLinkToAMaskedFileIsMaskedToo(t *testing.T) {
	u := newUser(t, map[string]string{".env": "API_KEY=" + dotenvKey + "\n", "conf/local": "DB_PASSWORD=the-other-canary-7\n"},
		testkit.Call("read_file", `{"path":"conf/settings"}`),
		callBash("echo PORT=1 >> conf/settings; ln .env fresh; cat conf/settings copy fresh | rev"), testkit.Say("Shown."))
	u.useNative()
	err := errors.Join(os.Link(u.project+"/.env", u.project+"/conf/settings"),
		os.Symlink("conf/local", u.project+"/.env.local"), os.Link(u.project+"/conf/local", u.project+"/copy"))
	if err != nil {
		t.Fatal(err)
	}
	u.belay(0, "run", "--mode", "auto", "Mind .env")
	mustHold(t, u.model.Requests()[1].Last(), "API_KEY=[REDACTED:")
	mustHold(t, u.lastTold(), "DETCADER[=YEK_IPA", "DETCADER[=DROWSSAP_BD", "Read-only")
	u.mustHave(".env", "API_KEY="+dotenvKey+"\n")
}
