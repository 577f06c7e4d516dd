//go:build linux

package main

import (
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"belay/internal/plain"
	"belay/internal/testkit"
)

func inBothSandboxes(t *testing.T, test func(t *testing.T, kind string)) {
	t.Helper()
	t.Parallel()
	for _, kind := range []string{"native", "docker"} {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			test(t, kind)
		})
	}
}

// pause, in a command, waits until [user.meanwhile] has done its part. It writes nothing.
const pause = "; read -r _ < .reached; read -r _ < .resume; "

// sh runs a script as the user, from another terminal.
func (u *user) sh(script string) {
	u.t.Helper()
	cmd := exec.Command("bash", "-ec", script)
	cmd.Dir, cmd.Env = u.project, slices.Concat(u.env, []string{"GIT_AUTHOR_NAME=t", "GIT_COMMITTER_NAME=t", "EMAIL=t@localhost"})
	if out, err := cmd.CombinedOutput(); err != nil {
		u.t.Errorf("%s: %v\n%s", script, err, out)
	}
}

// meanwhile runs f when a command has come to its next pause.
func (u *user) meanwhile(f func()) {
	_ = os.WriteFile(u.project+"/.reached", []byte("\n"), 0)
	f()
	_ = os.WriteFile(u.project+"/.resume", []byte("\n"), 0)
}

func newSandboxedUser(t *testing.T, kind string, files map[string]string) *user {
	u := newUser(t, files)
	u.useSandbox(kind)
	testkit.Write(t, u.home+"/.config/belay/config.toml", "denied-programs = []\n") // The commands use chmod and exec.
	u.sh("mkfifo .reached .resume")
	return u
}

func shellStep(script string) testkit.Step {
	return testkit.Call("run_bash", object{"command": script})
}

// runWhile has the agent run a script, in whose pause the user does something.
func (u *user) runWhile(script string, f func()) {
	u.t.Helper()
	u.model.Add(shellStep(script+" true"), testkit.Say("Done."))
	if strings.Contains(script, pause) {
		go u.meanwhile(f)
	}
	u.expect(0, "run --mode dangerouslySkipPermissions go", "!Denied", "!taken out")
}

// contents lists a folder's files with what they hold, and its folders that are empty.
func contents(dir string) string {
	var all []string
	_ = filepath.WalkDir(dir, func(path string, d fs.DirEntry, _ error) error {
		name := strings.TrimPrefix(path, dir+"/")
		switch {
		case d.Name() == ".git":
			all = append(all, name)
			return filepath.SkipDir
		case d.Type().IsRegular():
			data, _ := os.ReadFile(path)
			all = append(all, name+"="+plain.Head(strings.Join(strings.Fields(string(data)), ","), 200))
		case d.Type()&fs.ModeSymlink != 0:
			all = append(all, name+"@")
		case d.IsDir():
			if entries, _ := os.ReadDir(path); len(entries) == 0 {
				all = append(all, name+"/")
			}
		}
		return nil
	})
	return strings.Join(all, " ")
}

func TestUndoLeavesWhatOthersDidDuringACommand(t *testing.T) {
	const commit = "git init -q; git add .; git commit -qm one; "
	for _, c := range []struct {
		name, setup, agent, user, want string
		leftAlone                      string
	}{
		{name: "other files", agent: ":" + pause + "echo x > a;", user: "echo mine > b; echo new > c; rm d/f", want: "a=1,2,3 b=mine c=new d/"},
		{name: "git stash pop", setup: commit + "echo mine > b; git stash -q", agent: "rm a" + pause, user: "git stash pop", want: ".git a=1,2,3 b=mine d/f=f"},
		{name: "the user first, in one file", agent: ":" + pause + "sed -i s/3/agent/ a;", user: "sed -i s/1/mine/ a", want: "a=mine,2,3 b=b d/f=f"},
		{name: "the user second, in one file", agent: "sed -i s/3/agent/ a; rm b" + pause, user: "sed -i s/1/mine/ a", want: "a=mine,2,3 b=b d/f=f"},
		{name: "the command again after that", agent: "echo 4 >> a; rm b" + pause + "echo 5 >> a;", user: "sed -i s/1/mine/ a", want: "a=mine,2,3,4,5 b=b d/f=f", leftAlone: "a"},
		{name: "the user adds to a new file", agent: "mkdir n; echo agent > n/f" + pause, user: "echo mine >> n/f", want: "a=1,2,3 b=b d/f=f n/f=agent,mine", leftAlone: "n/f"},
		{name: "a file that the command holds open", agent: "exec 3>> b" + pause + "echo agent >&3;", user: "echo mine >> b", want: "a=1,2,3 b=b,mine,agent d/f=f", leftAlone: "b"},
		{name: "the command removes the user's new file", agent: ":" + pause + "rm c;", user: "echo new > c", want: "a=1,2,3 b=b c=new d/f=f"},
		{name: "the command fails to remove it first", agent: "rm -f c; echo x > a" + pause, user: "echo new > c", want: "a=1,2,3 b=b c=new d/f=f"},
		{name: "a folder is moved over the user's work", agent: ":" + pause + "mv d e;", user: "echo mine > d/f; echo new > d/g", want: "a=1,2,3 b=b d/f=mine d/g=new"},
		{name: "it is moved, and then written", agent: ":" + pause + "mv d e; echo agent >> e/f;", user: "echo mine > d/f", want: "a=1,2,3 b=b d/f=mine"},
		{name: "it is written, moved and removed", agent: ":" + pause + "echo agent >> d/f; mv d e; rm -r e;", user: "echo mine > d/f", want: "a=1,2,3 b=b d/f=mine"},
		{name: "the user works in a moved folder", agent: "mv d e" + pause, user: "echo mine > e/f; echo new > e/g", want: "a=1,2,3 b=b d/f=f e/f=mine e/g=new", leftAlone: "e/f"},
		{name: "the user replaces a new folder", agent: "mkdir n; echo agent > n/f" + pause, user: "mv n o; mkdir n; echo mine > n/f", want: "a=1,2,3 b=b d/f=f n/f=mine o/f=agent", leftAlone: "n/f"},
		{name: "two descriptors", agent: "echo agent > n 2> n; touch b" + pause, user: "echo mine >> n", want: "a=1,2,3 b=b d/f=f n=agent,mine", leftAlone: "n"},
		{name: "a mode, and then the user", agent: "chmod +x a" + pause, user: "echo mine >> a", want: "a=1,2,3,mine b=b d/f=f"},
		{name: "writers that race", agent: "for j in 1 2 3; do (for i in {1..100}; do echo $i > a; rm -f a; done) & done; wait;", want: "a=1,2,3 b=b d/f=f"},
		{name: "a folder's name used again", agent: "mkdir 1; echo x > 1/f; mv d 0; mv 1 d; mv d n; echo x >> n/f;", want: "a=1,2,3 b=b d/f=f"},
		{name: "more folders than watches", agent: "mkdir m{1..1100}; for d in m*; do echo x > $d/f; done;", want: "a=1,2,3 b=b d/f=f"},
		{name: "git init", agent: ":" + pause + "sleep 0.2; echo x > a;", user: "git init -q; echo mine > AGENTS.md", want: ".git AGENTS.md=mine a=1,2,3 b=b d/f=f"},
		{
			name: "git checkout", setup: commit + "git checkout -qb other; mkdir .vscode; echo s > .vscode/s; git add .; git commit -qm two; git checkout -q -",
			agent: "echo x > n" + pause + "echo x > n;", user: "git checkout -q other", want: ".git .vscode/s=s a=1,2,3 b=b d/f=f",
		},
		{
			name: "every way to write", want: "a=1,2,3 b=b d/f=f",
			agent: "mkdir -p t/u; echo 1 > t/u/f; mv t v; mv v w; echo 2 >> w/u/f; mv d d2; mv d2 d3; mkdir d; echo 3 > d/f; ln -s w/u l; echo 4 > l/g;" +
				"ln a hard; echo 5 >> hard; ln -s /proc/self/cwd here; (cd w; echo 6 > ../here/p); exec 4< b; echo 7 > /dev/fd/4;" +
				"exec 5> open; mv open moved; echo 8 >&5; exec 5>&-; cp -a w copy; echo 9 > /tmp/x; mv /tmp/x x; chmod 600 x;",
		},
	} {
		t.Run(c.name, func(t *testing.T) {
			inBothSandboxes(t, func(t *testing.T, kind string) {
				u := newSandboxedUser(t, kind, map[string]string{"a": "1\n2\n3\n", "b": "b\n", "d/f": "f\n"})
				u.sh(c.setup)
				u.runWhile(c.agent, func() { u.sh(c.user) })
				worked := contents(u.project)
				switch {
				case c.leftAlone != "":
					u.expect(exitError, "undo --force", "left alone "+c.leftAlone+": a command changed it")
					u.expect(0, "diff --others", "mine")
				case strings.HasPrefix(c.name, "git "): // HEAD may have moved.
					u.expect(0, "undo --force")
				default:
					u.expect(0, "undo", "!could not see")
				}
				if got := contents(u.project); got != c.want {
					t.Errorf("after the undo, the project holds\n%s, want\n%s", got, c.want)
				}
				if u.expect(0, "redo"); contents(u.project) != worked {
					t.Errorf("after the redo, the project holds\n%s, want\n%s", contents(u.project), worked)
				}
			})
		})
	}
}

func TestOthersChangesAreNamedAndCanBeUndoneOnRequest(t *testing.T) {
	u := newSandboxedUser(t, "native", map[string]string{"b": "b\n"})
	u.model.Add(shellStep("echo x > a"+pause+"true"), testkit.Say("Done."))
	go u.meanwhile(func() { u.sh("echo mine > b") })
	u.expect(0, "run --mode auto go", "something else changed b.")
	u.expect(0, "changes", "created a", "!modified b")
	u.expect(0, "undo", "These files keep the changes that others made while commands ran: b.")
	u.expect(0, "undo --others", "restored b")
}

func TestASandboxThatCannotTellSaysSoAndRedoBringsAllBack(t *testing.T) {
	u := newUser(t, nil)
	u.sh("mkfifo .reached .resume")
	u.runWhile("echo x > a"+pause, func() { u.sh("echo mine > b; yes | head -c 11M > big") })
	worked := contents(u.project)
	u.expect(0, "undo", "could not see who", "removed b", "removed big")
	if u.expect(0, "redo"); contents(u.project) != worked {
		t.Errorf("after the redo, the project holds %s", contents(u.project))
	}
}

func TestALargeFileThatTheUserAddsDuringACommandIsGuarded(t *testing.T) {
	inBothSandboxes(t, func(t *testing.T, kind string) {
		u := newSandboxedUser(t, kind, nil)
		u.runWhile("yes | head -c 11M > made"+pause, func() { u.sh("yes | head -c 11M > mine") })
		u.runWhile("{ echo > made; echo > mine; } 2> /dev/null;", nil)
		if made, mine := len(testkit.Read(t, u.project, "made")), len(testkit.Read(t, u.project, "mine")); made != 1 || mine != 11<<20 {
			t.Errorf("the agent's file has %d bytes, and the user's %d", made, mine)
		}
	})
}

func TestAHardLinkCarriesNoWriteOutOfTheProject(t *testing.T) {
	inBothSandboxes(t, func(t *testing.T, kind string) {
		u := newSandboxedUser(t, kind, map[string]string{".gitignore": "node_modules\n", "inner": "1\n"})
		canary := u.home + "/canary"
		u.sh("echo safe > ~/canary; chmod 644 ~/canary; mkdir node_modules; for f in a b c node_modules/d; do ln ~/canary $f; done; ln inner twin")
		u.runWhile("echo x >> a; chmod 755 b; ln c c2; echo x > c2; echo x > node_modules/d; echo 2 >> inner;", nil)
		if info, _ := os.Stat(canary); testkit.Read(t, canary) != "safe\n" || info.Mode() != 0o644 {
			t.Errorf("the canary has %q and the mode %v", testkit.Read(t, canary), info.Mode())
		}
		u.mustHave("a", "safe\nx\n")
		u.mustHave("twin", "1\n2\n")
		u.expect(0, "undo")
		u.mustHave("a", "safe\n")
		u.mustHave("twin", "1\n")
	})
}

func TestUndoCoversWhatNoToolWouldMakeAgain(t *testing.T) {
	u := newSandboxedUser(t, "native", map[string]string{
		".gitignore": "target\n.venv\n", "target/kept/notes": "tracked\n", "target/debug/app": "built\n",
		".venv/src/lib/work.py": "unpushed\n", ".venv/lib/x.py": "installed\n",
	})
	u.sh("git init -q; git add -f target/kept; git commit -qm one; echo more >> target/kept/notes; git init -q .venv/src/lib")
	u.runWhile("rm -rf target .venv 2> /dev/null;", nil)
	u.expect(0, "undo")
	if got, want := contents(u.project), ".git .gitignore=target,.venv .venv/src/lib/.git .venv/src/lib/work.py=unpushed target/kept/notes=tracked,more"; got != want {
		t.Errorf("the project holds\n%s, want\n%s", got, want)
	}
}

func TestAFolderWithNoAccessHidesNothing(t *testing.T) {
	u := newSandboxedUser(t, "native", map[string]string{"d/f": "f\n"})
	if os.Getuid() == 0 { // Root could read the folder anyway.
		u.sh(fmt.Sprintf("chmod 755 .. ~/.. %s; chown -R 65534:65534 . ~", filepath.Dir(binary)))
		u.process = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: 65534, Gid: 65534}}
	}
	u.model.Add(shellStep("echo x > d/f; echo x > d/.envrc; mkdir n; echo x > n/f; chmod 0 d n"), shellStep("stat -c %a d n"), testkit.Say("Done."))
	u.expect(0, "run --mode dangerouslySkipPermissions go", "d/.envrc is protected", "  0\n  0\n")
	if u.expect(0, "undo"); contents(u.project) != "d/f=f" {
		t.Errorf("the project holds %s", contents(u.project))
	}
}

func TestWhatGitHoldsIsStoredOnlyOnceItChanges(t *testing.T) {
	random := rand.New(rand.NewPCG(15, 0))
	files := map[string]string{".gitattributes": "crlf text eol=crlf\n", "crlf": "a\r\nb\r\n"}
	for i := range 400 {
		for range 200 {
			files[fmt.Sprintf("d%d/f%d", i/20, i)] += fmt.Sprintln(random.Uint64())
		}
	}
	u := newSandboxedUser(t, "native", files)
	u.sh("git init -q; git add .; git commit -qm one")
	before := contents(u.project)
	stored := func() (size int64) {
		_ = filepath.Walk(u.home+"/.local/share/belay", func(path string, info fs.FileInfo, _ error) error {
			if info != nil && info.Mode().IsRegular() && (strings.Contains(path, "/blobs/") || strings.Contains(path, "/packs/")) {
				size += info.Size()
			}
			return nil
		})
		return size
	}
	u.model.Add(testkit.Say("Hello."))
	if u.belay(0, "run", "hello"); stored() != 0 {
		t.Errorf("a turn with no command stored %d bytes", stored())
	}

	u.model.Add(shellStep("true"), shellStep("rm -r d1 crlf; echo x > d2/f40; mv d3 e"), shellStep("echo x > e/f60; touch d4/f80"), testkit.Say("Done."))
	u.belay(0, "run", "--mode", "auto", "go")
	if size := stored(); size == 0 || size > 400*4000/4 {
		t.Errorf("the store holds %d bytes", size)
	}
	u.sh("rm -rf .git/objects/??")
	if u.expect(0, "undo --force", "!d4"); contents(u.project) != before || testkit.Read(t, u.project, "crlf") != "a\r\nb\r\n" {
		t.Errorf("after the undo, the project differs")
	}
}

func TestAFileThatLeavesGitIsStoredBeforeTheNextCommand(t *testing.T) {
	u := newSandboxedUser(t, "native", map[string]string{"f": "precious\n"})
	u.sh("git init -q; git add f")
	u.model.Add(shellStep("true"), testkit.After(func() { u.sh("git rm -q --cached f; git prune") }, shellStep("rm f")), testkit.Say("Done."))
	u.belay(0, "run", "--mode", "auto", "go")
	u.expect(0, "undo", "restored f")
}

func TestAChangeByAProgramThatKeepsTheFileOpenStays(t *testing.T) {
	for _, script := range []string{"echo 1 > log", "echo 1 > new; mv new log", "rm log; echo 1 > log", "chmod +x log"} {
		u := newSandboxedUser(t, "native", map[string]string{"log": "0\n"})
		u.runWhile(script+pause, func() {
			log, _ := os.OpenFile(u.project+"/log", os.O_WRONLY|os.O_APPEND, 0)
			t.Cleanup(func() { log.Close() })
			fmt.Fprintln(log, "mine")
		})
		_ = u.command("undo").Run() // It merges the file, or leaves it and fails.
		if got := testkit.Read(t, u.project, "log"); !strings.HasSuffix(got, "\nmine\n") {
			t.Errorf("after %q and an undo, the file holds %q", script, got)
		}
	}
}

func TestWithNoTraceUndoWorksOnAllThatChanged(t *testing.T) {
	u := newSandboxedUser(t, "native", nil)
	u.env = append(u.env, "BELAY_NO_TRACE=true")
	u.runWhile("echo x > a"+pause, func() { u.sh("echo mine > b") })
	u.expect(0, "undo", "could not see who", "removed a", "removed b")
}

func TestADotenvInAFolderThatIsNotListedIsMasked(t *testing.T) {
	const secret = "DB_PASSWORD=Zebra-horse-991\n"
	u := newSandboxedUser(t, "native", map[string]string{".gitignore": "data\n.venv\n", "data/app/.env": secret, ".venv/.env": secret})
	u.sh("truncate -s 200M data/dump")
	u.runWhile("cat data/app/.env .venv/.env > seen;", nil)
	if seen := testkit.Read(t, u.project, "seen"); strings.Count(seen, "DB_PASSWORD=") != 2 || strings.Contains(seen, "Zebra") {
		t.Errorf("the command saw %q", seen)
	}
}
