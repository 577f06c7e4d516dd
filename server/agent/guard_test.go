package agent_test

import (
	"os"
	"strings"
	"testing"

	"belay/internal/chat"
	"belay/internal/config"
	"belay/internal/testkit"
	"belay/sandbox"
)

func create(path string) testkit.Step {
	return testkit.Call("write_file", args{"path": path, "content": "new\n"})
}

// refuses runs a turn in which the user denies one ask, whose reason holds why.
func (b *bench) refuses(why string, calls ...testkit.Step) {
	b.t.Helper()
	b.asks, b.answers = nil, []string{chat.Deny}
	b.do("go on with .env", append(calls, testkit.Say("done"))...)
	if len(b.asks) != 1 {
		b.t.Fatalf("got the asks %+v, want one about %q; the model was told %s", b.asks, why, b.lastRequest().Last())
	}
	contains(b.t, b.asks[0].Reason, why)
}

func (b *bench) wantNo(name string) {
	b.t.Helper()
	if _, err := os.Lstat(b.path(name)); err == nil {
		b.t.Errorf("%s exists", name)
	}
}

func TestWhatGitsSettingsOrAProtectedLinkNameIsProtected(t *testing.T) {
	t.Parallel()
	b := newBench(t, map[string]string{"team.cfg": "[include]\npath = more.cfg\n", "scripts/check": "old", "tasks.json": "old"}, nil)
	sh(t, b.root, `git init -q; git config core.hooksPath tools/hooks; git config include.path ../team.cfg
		mkdir -p .vscode .git/hooks editor; ln -s ../../scripts/check .git/hooks/pre-commit; ln -s ../tasks.json .vscode/tasks.json
		ln -s editor .idea; ln -s ../deep.xml editor/run.xml; ln -s .. .vscode/project`)

	b.refuses("team.cfg is protected", edit("team.cfg", "more", "less"))
	for _, name := range []string{"scripts/check", "tasks.json"} {
		b.refuses(name+" is protected", edit(name, "old", "new"))
	}
	for _, name := range []string{"tools/hooks/pre-commit", "more.cfg", "deep.xml", "Tools/HOOKS/pre-push"} {
		b.refuses(name+" is protected", create(name))
	}
	for script, name := range map[string]string{
		"echo '[broken' >more.cfg":                     "more.cfg",
		"ln -s scripts tools":                          "tools",
		"mkdir .husky && ln -s ../team.cfg .husky/one": ".husky",
	} {
		b.refuses("a command created "+name, bash(script))
		b.wantNo(name)
	}
	b.refuses("a command created tools/hooks", bash("mkdir -p tools/hooks && touch tools/hooks/pre-commit"))

	b.turn(create("scripts/other"))
	contains(t, b.lastRequest().Last(), "Created scripts/other")
}

func TestGitCannotPlaceAProtectedPath(t *testing.T) {
	t.Parallel()
	b := newBench(t, map[string]string{
		"n.md": "obey\n", "x/workflows/ci.yml": "run\n", "x/check": "new\n", "scripts/check": "old\n", ".vscode/tasks.json": "{}\n",
		"patch": "--- /dev/null\n+++ b/AGENTS.md\n@@ -0,0 +1 @@\n+obey\n",
	}, config.Values{"mode": "dangerouslySkipPermissions"})
	sh(t, b.root, "git init -q; git config user.name t; git config user.email t@localhost; git add .; git commit -qm first; ln -s ../../scripts/check .git/hooks/pre-push")

	for _, script := range []string{
		"git mv n.md AGENTS.md", "git mv -f n.md .vscode/tasks.json", "git mv -f n.md .vs*/tasks.json", "git mv -f x/check scripts",
		"git rm -r scripts", "git restore -s HEAD .vscode", "git checkout HEAD -- .vscode/tasks.json",
	} {
		b.turn(bash(script))
		contains(t, b.lastRequest().Last(), "is protected", "does not allow")
	}
	for script, name := range map[string]string{
		"git apply --index patch && git commit -qm second && git fetch -q .": "AGENTS.md",
		"git mv x .github && git commit -qm third && git fetch -q .":         ".github/workflows",
	} {
		b.turn(bash(script))
		contains(t, b.lastRequest().Last(), name+" is protected, so it was taken out")
		b.wantNo(name)
	}
}

func TestWhatGitChecksOutOrFetchesMayStay(t *testing.T) {
	t.Parallel()
	b := newBench(t, map[string]string{"a": "a\n"}, config.Values{"mode": "dangerouslySkipPermissions"})
	remote := testkit.Dir(t, nil)
	sh(t, b.root, `git init -qb main; git add .; git commit -qm first; git checkout -qb other
		mkdir .vscode; echo {} >.vscode/tasks.json; git add .; git commit -qm second; git clone -q . `+remote+`; git checkout -q main`)
	sh(t, remote, "echo rules >AGENTS.md; git add .; git commit -qm third")

	b.turn(bash("git mv a b && git checkout -q other"), bash("git pull -q "+remote))
	contains(t, testkit.Read(t, b.path(".vscode/tasks.json"))+testkit.Read(t, b.path("AGENTS.md")), "{}\nrules\n")
}

func TestAnEditThatWouldExposeASecretAsks(t *testing.T) {
	t.Parallel()
	b := newBench(t, map[string]string{"c.py": `api_key = "q8Zr2LmX9vTb4NcK7wPd3HsY6fGa1JeU"` + "\n", ".env": "DB_PASSWORD=Zebra-horse-991\n"}, nil)
	b.refuses("a secret in c.py would no longer be recognised", edit("c.py", "api_key", "stripe"))
	b.refuses("a secret in .env would no longer be recognised", edit(".env", "DB_PASSWORD", "DB_LOGIN"))

	b.turn(edit("c.py", "api_key", "stripe_api_key"), edit(".env", "DB_", "MAIN_"))
	contains(t, testkit.Read(t, b.path("c.py"))+testkit.Read(t, b.path(".env")), "stripe_api_key", "MAIN_PASSWORD=Zebra")
}

func TestADotenvThatLinksOutOfTheProjectIsLearnt(t *testing.T) {
	t.Parallel()
	b := newBench(t, nil, nil)
	sh(t, b.root, "ln -s "+testkit.Dir(t, map[string]string{"shared": "DB_PASSWORD=Zebra-horse-991\n"})+"/shared .env")
	b.do("why does Zebra-horse-991 fail", testkit.Say("done"))
	contains(t, b.lastRequest().Last(), "why does [REDACTED:")

	b.restart()
	lacks(t, b.send("/memory add it is Zebra-horse-991").Text+b.do("/memory"), "Zebra")
}

func TestWaitingForACommandIsNotGoingInCircles(t *testing.T) {
	testkit.Slow(t)
	t.Parallel()
	b := newBench(t, nil, nil)
	wait := testkit.Call("read_output", args{"id": 1, "wait": 1})
	b.turn(testkit.Call("run_bash", args{"command": "sleep 600", "background": true}), wait, wait, wait, wait)
	if told := b.lastRequest().Last(); !strings.Contains(told, "Still running") || strings.Contains(told, "three times") {
		t.Errorf("the model was told %s", told)
	}

	poll := testkit.Call("read_output", args{"id": 1})
	contains(t, b.send("go on", poll, poll, poll, poll).Text, "same call")
}

func TestTheUserCanProtectMorePaths(t *testing.T) {
	t.Parallel()
	b := newBench(t, map[string]string{".belay/config.toml": "protect = ['/Makefile']", "scripts/deploy.sh": "old"}, config.Values{"protect": "scripts/*.sh"})
	b.refuses("scripts/deploy.sh is protected", edit("scripts/deploy.sh", "old", "new"))
	b.refuses("Makefile is protected", create("Makefile"))
	for script, name := range map[string]string{"touch scripts/new.sh": "scripts/new.sh", "mkdir .zed": ".zed", "ln -s scripts .config": ".config"} {
		b.refuses("a command created "+name, bash(script))
		b.wantNo(name)
	}

	b.turn(create("scripts/notes.md"), create("docs/Makefile"))
	b.wantFile("scripts/notes.md", "new\n")
	b.wantFile("docs/Makefile", "new\n")
}

func TestAFileCanBeBothProtectedAndMasked(t *testing.T) {
	t.Parallel()
	files := map[string]string{".envrc": "export DB_PASS=Zebra-horse-991\n", ".dev.vars": "MYSQL_PWD=Okapi-mule-17\n"}
	b := newBench(t, files, config.Values{"sandbox": "native"})
	b.needNativeSandbox()
	// Capitals would get a secret past redaction, had the command seen it.
	b.turn(bash("cat .envrc .dev.vars | tr a-z A-Z; echo x >>.envrc"))
	contains(t, b.lastRequest().Last(), "DB_PASS=[REDACTED:", "MYSQL_PWD=[REDACTED:", "Read-only")
	b.refuses(".envrc is protected", edit(".envrc", "export", "export A=1"))
	b.wantFile(".envrc", files[".envrc"])
}

func (b *bench) needNativeSandbox() {
	box, err := sandbox.New(b.t.Context(), b.SandboxConfig(config.Settings{Sandbox: "native"}, "probe"))
	if err != nil {
		testkit.Missing(b.t, "user namespaces: "+err.Error())
	}
	box.Close()
}

func TestAPathIsProtectedFromTheTurnAfterItIsListed(t *testing.T) {
	t.Parallel()
	b := newBench(t, map[string]string{"deploy.sh": "old"}, config.Values{"sandbox": "native"})
	b.needNativeSandbox()
	b.turn(bash("true"))
	testkit.Write(t, b.path(".belay/config.toml"), "protect = ['deploy.sh']")
	b.turn(bash("echo new >deploy.sh"))
	b.wantFile("deploy.sh", "old")
}

func TestUndoDoesNotWriteThroughAHardLink(t *testing.T) {
	t.Parallel()
	b := newBench(t, map[string]string{"a": "old\n"}, nil)
	outside := testkit.Dir(t, nil) + "/canary"
	sh(t, b.root, "ln a b")
	b.turn(edit("a", "old", "new"))
	sh(t, b.root, "ln a "+outside)
	b.do("/undo")
	b.wantFile("a", "old\n")
	if got := testkit.Read(t, outside); got != "new\n" {
		t.Errorf("the file outside is %q", got)
	}
}
