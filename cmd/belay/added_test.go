//go:build linux

package main

import (
	"bufio"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"belay/internal/testkit"
	"belay/memory"
)

// sibling makes a folder beside the user's project.
func (u *user) sibling(name string, files map[string]string) string {
	dir := filepath.Join(filepath.Dir(u.project), name)
	for name, content := range files {
		testkit.Write(u.t, filepath.Join(dir, name), content)
	}
	return dir
}

func mustContain(t *testing.T, dir, want string) {
	t.Helper()
	if got := contents(dir); got != want {
		t.Errorf("%s holds %q, want %q", dir, got, want)
	}
}

func TestAnAddedFolderIsUnderUndo(t *testing.T) {
	inBothSandboxes(t, func(t *testing.T, kind string) {
		u := newSandboxedUser(t, kind, map[string]string{"app": "app\n"})
		lib := u.sibling("a,lib", map[string]string{"a": "1\n2\n3\n", "b": "needle\n", "gone": "old\n", "mine": "old\n"})
		u.sh("cd ../a,lib; git init -q; git add .; git commit -qm one")
		u.model.Add(callRead("../a,lib/b"), testkit.Call("grep", object{"pattern": "needle", "path": lib}), callEdit(lib+"/b", "needle", "edited"),
			shellStep("echo agent > app"+pause+"cd ../a,lib; git status --short; sed -i s/3/agent/ a; rm gone; echo new > new"), testkit.Say("Done."))
		go u.meanwhile(func() { u.sh("cd ../a,lib; sed -i s/1/mine/ a; echo mine > mine; echo mine > added") })
		u.expect(0, "run --mode auto --add-dir ../a,lib go", "also works in "+lib)
		requests := u.model.Requests()
		mustHold(t, requests[0].Raw, "also takes in "+lib)
		mustHold(t, requests[1].Last(), "needle")
		mustHold(t, requests[2].Last(), lib+"/b", "needle")
		mustHold(t, u.lastTold(), " M b", "[Exit code 0.]")
		worked := contents(lib)

		u.expect(0, "diff", "+edited", "+agent", lib+"/new", "!+mine")
		u.expect(0, "diff --file ../a,lib/b", "+edited", "!+agent")
		u.expect(0, "undo", "!could not see")
		mustContain(t, lib, ".git a=mine,2,3 added=mine b=needle gone=old mine=mine")
		u.mustHave("app", "app\n")
		u.expect(0, "redo")
		mustContain(t, lib, worked)

		u.model.Add(shellStep("echo again > ../a,lib/new"), testkit.Say("Done."))
		u.expect(0, "run --mode auto --resume "+u.exported().ID+" again")
		mustHold(t, testkit.Read(t, lib, "new"), "again")
		u.sh("cd ../a,lib; git commit -qam two")
		u.expect(exitUnanswered, "undo", "HEAD has moved")
		u.expect(0, "undo --force")
		mustContain(t, lib, worked)

		u.model.Add(callRead(lib+"/b"), shellStep("cat ../a,lib/b"), testkit.Say("Done."))
		u.expect(0, "run --mode auto another", "outside the project", "No such file", "!edited")
	})
}

func TestAnAddedFolderIsGuarded(t *testing.T) {
	inBothSandboxes(t, func(t *testing.T, kind string) {
		u := newSandboxedUser(t, kind, nil)
		lib := u.sibling("lib", map[string]string{".env": "PORT=1\nAPI_KEY=" + dotenvKey + "\n", "AGENTS.md": "Use tabs.\n", "hooks/pre-push": "hook\n", "deploy.sh": "deploy\n"})
		u.sh("cd ../lib; git init -q; git config core.hooksPath hooks")
		before := contents(lib)
		u.model.Add(shellStep("cd ../lib; sed s/=/_/ .env; for f in .env AGENTS.md hooks/pre-push deploy.sh .git/config; do echo x >> $f && echo wrote $f; done; echo x > CLAUDE.md"),
			callRead(lib+"/.env"), callEdit(lib+"/AGENTS.md", "tabs", "spaces"), testkit.Say("Done."))
		u.expect(exitUnanswered, "run --mode auto --protect /deploy.sh --add-dir ../lib .env", "PORT_1", "!\n  wrote", "!6sHbY3nW")
		mustContain(t, lib, before)
		mustHold(t, u.model.Requests()[0].Raw, "Use tabs.")

		u.model.Add(callRead(lib+"/.env"), callEdit(lib+"/.env", "PORT=1", "PORT=2"), testkit.Say("Done."))
		u.expect(0, "run --mode auto --continue edit")
		u.expect(0, "diff", "+PORT=2", "API_KEY=[REDACTED:")
		u.mustKeepSecret(dotenvKey)
	})
}

func TestWhichFoldersCanBeAdded(t *testing.T) {
	t.Parallel()
	u := newUser(t, map[string]string{"sub/f": "f"})
	lib := u.sibling("lib", map[string]string{"file": "f", "inner/f": "f", ".git/config": ""})
	u.sh("mkdir -p ~/code ~/.ssh ~/.config/belay ~/.local/share/belay/inner; ln -s lib ../link; ln -s ../lib own-link; ln -s ~ ../home-link")
	for path, want := range map[string]string{
		"~": "all your files", "/": "all your files", "../home-link": "all your files", "~/.ssh": "may not see",
		"~/.local": "Belay's own", "~/.local/share/belay/inner": "Belay's own", "~/.config/belay": "Belay's own",
		"../missing": "no such folder", "../lib/file": "not a folder", "../lib/.git": "git's own", "~ada/code": "start with ~/",
		"own-link": "name the real folder, which is now " + lib, "": "empty",
	} {
		cmd, stderr := u.command("run", "--add-dir="+path, "go"), new(strings.Builder)
		cmd.Stderr = stderr
		if err := cmd.Run(); err == nil || !strings.Contains(stderr.String(), want) {
			t.Errorf("--add-dir %s: %v, and %q lacks %q", path, err, stderr, want)
		}
	}
	u.expect(exitUsage, "chat --add-dir ../missing", "no such folder")

	adds := func(flags string, want ...string) {
		t.Helper()
		u.model.Add(testkit.Say("Done."))
		u.expect(0, "run "+flags+" go")
		_, state, err := memory.New(u.home + "/.local/share/belay").Find(u.exported().ID)
		if err != nil || !slices.Equal(state.Dirs, want) {
			t.Errorf("%s added %q, want %q: %v", flags, state.Dirs, want, err)
		}
	}
	adds("--add-dir . --add-dir sub")
	adds("--add-dir ../lib/inner --add-dir ../link --add-dir ../lib/", lib)
	adds("--add-dir ~/code", u.home+"/code")

	testkit.Write(t, u.project+"/.belay/config.toml", `add-dir = ["../lib"]`)
	adds("")
	u.expect(0, "trust")
	adds("--add-dir ~/code", u.home+"/code", lib)

	u.sh("rmdir ~/code; ln -s .ssh ~/code")
	u.model.Add(testkit.Say("Done."))
	u.expect(0, "run --continue go", "goes on without "+u.home+"/code")

	testkit.Write(t, u.home+"/.config/belay/config.toml", `add-dir = ["../lib"]`)
	u.expect(exitUsage, "run go", "config.toml:1: add-dir must be an absolute path")
}

func TestAFolderAboveTheProjectIsRefused(t *testing.T) {
	u := newUser(t, map[string]string{"app/f": "f"})
	u.project += "/app"
	u.expect(exitUsage, "run --add-dir .. go", "it holds the project")
}

func TestAFolderAddedAfterACrashIsNotTakenForTheCommandsWork(t *testing.T) {
	u := newSandboxedUser(t, "native", nil)
	first, second := u.sibling("first", map[string]string{"f": "old"}), u.sibling("second", map[string]string{"f": "mine", "AGENTS.md": "mine"})
	u.model.Add(shellStep("echo agent > ../first/f" + pause + "true"))
	killAfter(t, u.command("run", "--mode", "auto", "--add-dir", first, "go"), func() { _ = os.WriteFile(u.project+"/.reached", []byte("\n"), 0) })

	u.model.Add(testkit.Say("Done."))
	u.expect(0, "run --continue --add-dir "+second+" go")
	u.expect(0, "undo --all --force")
	mustContain(t, first, "f=old")
	mustContain(t, second, "AGENTS.md=mine f=mine")
}

func TestEditorsWorkInAnAddedFolder(t *testing.T) {
	for name, turn := range map[string]func(u *user){
		"serve": func(u *user) {
			s := u.serve("--mode", "auto", "--add-dir", "../lib")
			s.Call("belay/chat", object{"text": "go"})
		},
		"acp": func(u *user) {
			u.acpTurn("--mode", "auto", "--add-dir", "../lib")
		},
	} {
		t.Run(name, func(t *testing.T) {
			u := newUser(t, nil, callRead("../lib/a"), callEdit("../lib/a", "old", "new"), shellStep("cp ../lib/a ../lib/b"), testkit.Say("Done."))
			u.useNative()
			lib := u.sibling("lib", map[string]string{"a": "old\n"})
			turn(u)
			mustContain(t, lib, "a=new b=new")
			u.expect(0, "undo")
			mustContain(t, lib, "a=old")
		})
	}
}

// acpTurn sends one prompt to a new session of `belay acp`.
func (u *user) acpTurn(flags ...string) {
	cmd := u.command(append([]string{"acp"}, flags...)...)
	in, _ := cmd.StdinPipe()
	out, _ := cmd.StdoutPipe()
	if err := cmd.Start(); err != nil {
		u.t.Fatal(err)
	}
	defer func() { in.Close(); _ = cmd.Wait() }()
	lines := bufio.NewScanner(out)
	call := func(method, params string) string {
		fmt.Fprintf(in, `{"jsonrpc":"2.0","id":1,"method":%q,"params":%s}`+"\n", method, params)
		for lines.Scan() && strings.Contains(lines.Text(), `"method":"session/update"`) {
			continue
		}
		return lines.Text()
	}
	call("initialize", `{"protocolVersion":1}`)
	_, id, _ := strings.Cut(call("session/new", fmt.Sprintf(`{"cwd":%q,"mcpServers":[]}`, u.project)), `"sessionId":"`)
	id, _, _ = strings.Cut(id, `"`)
	mustHold(u.t, call("session/prompt", fmt.Sprintf(`{"sessionId":%q,"prompt":[{"type":"text","text":"go"}]}`, id)), "end_turn")
}
