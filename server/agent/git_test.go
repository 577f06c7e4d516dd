//go:build linux

package agent_test

import (
	"net/http/cgi"
	"os/exec"
	"strings"
	"testing"

	"belay/internal/chat"
	"belay/internal/config"
	"belay/internal/testkit"
)

// newRepository returns a bench in a repository with one commit, in which the user has then run a script.
func newRepository(t *testing.T, settings config.Values, script string) *bench {
	b := newNativeBench(t, map[string]string{"a.txt": "one\n", ".vscode/settings.json": "{}\n"}, settings)
	testkit.Write(t, b.dirs.Home+"/.gitconfig", "[user]\nname = Ada\nemail = ada@example.com\n[init]\ndefaultBranch = main\n")
	b.asUser("git init -q; git add .; git commit -qm one\n" + script)
	return b
}

// asUser runs a script in the project, with the user's own settings.
func (b *bench) asUser(script string) {
	b.t.Helper()
	sh(b.t, b.root, "unset GIT_AUTHOR_NAME GIT_COMMITTER_NAME; export HOME='"+b.dirs.Home+"'\n"+script)
}

// chore runs a command that must take one ask and then succeed, with nothing to remark on.
func (b *bench) chore(script string) {
	b.t.Helper()
	b.answers = []string{chat.Allow}
	b.turn(bash(script))
	if told := b.told(); len(b.asks) != 1 || !strings.Contains(told, "[Exit code 0.]\n</") || strings.Contains(told, "belay:") {
		b.t.Fatalf("%s took the asks %v, and the model was told:\n%s", script, b.asks, told)
	}
	b.asks = nil
}

func TestAGitChoreTakesOneAskAndWorks(t *testing.T) {
	t.Parallel()
	const (
		edit      = "echo two > a.txt"
		conflict  = "git checkout -qb side; echo side > a.txt; git commit -qam side; git checkout -q main; echo main > a.txt; git commit -qam main; "
		submodule = `git init -q "$HOME/lib"; git -C "$HOME/lib" commit -q --allow-empty -m lib; git -c protocol.file.allow=always submodule -q add "$HOME/lib"`
		committed = `test "$(git log -1 --format=%s)$(git status -s)" = x`
	)
	for _, c := range []struct{ before, script, check string }{
		{"", "sed -i s/one/two/ a.txt && git add -A && git commit -m x", committed},
		{edit, "git commit -am x 2>&1 | tail", committed},
		{edit, "git commit -am \"$(cat <<'EOF'\nx\nEOF\n)\"", committed},
		{edit, "git -c user.name=Grace commit -am x", `test "$(git log -1 --format=%an)" = Grace`},
		{edit, "git stash && grep one a.txt && git stash pop", "grep two a.txt"},
		{conflict + "git rebase side || true; echo both > a.txt; git add a.txt", "GIT_EDITOR=true git rebase --continue", `test "$(git branch --show-current) $(git log -1 --format=%s HEAD~)" = "main side"`},
		{"", "git config user.email grace@example.com", `test "$(git config user.email)" = grace@example.com`},
		{"", "git remote add origin https://example.com/a.git", `test "$(git remote get-url origin)" = https://example.com/a.git`},
		{"git remote add old git@example.com:a.git", "git remote rename old new", `test "$(git remote)" = new`},
		{"", "git checkout -b side && git branch -u main && git branch -m work", `test "$(git rev-parse --abbrev-ref work@{u})" = main`},
		{submodule, "cd lib && git commit --allow-empty -m x", "cd lib; " + committed},
		{submodule, "git -C lib commit --allow-empty -m x", "cd lib; " + committed},
		{"", "git worktree add trees/side", `cd trees/side; test -f .vscode/settings.json; test "$(git branch --show-current)$(git status -s)" = side`},
		{"git worktree add -q trees/side", "cd trees/side && git commit --allow-empty -m x", "cd trees/side; " + committed},
		{`git worktree add -q "$HOME/mine"`, "git worktree prune", `git -C "$HOME/mine" status`},
	} {
		t.Run(c.script, func(t *testing.T) {
			b := newRepository(t, nil, c.before)
			b.chore(c.script)
			b.asUser(c.check)
		})
	}
}

func TestAPushTakesOneAskAndRecordsItsUpstream(t *testing.T) {
	t.Parallel()
	b := newRepository(t, nil, `git init -q --bare "$HOME/a.git"; git remote add origin http://git.example.com/a.git`)
	git, _ := exec.LookPath("git")
	b.online(&cgi.Handler{Path: git, Args: []string{"http-backend"}, Env: []string{"GIT_PROJECT_ROOT=" + b.dirs.Home, "GIT_HTTP_EXPORT_ALL=1", "REMOTE_USER=ada"}})
	b.chore("git push -u origin main")
	b.asUser(`test "$(git rev-parse --abbrev-ref @{u})" = origin/main; git -C "$HOME/a.git" rev-parse --verify main`)
}

func TestNoGitWriteLeavesAProgramForTheUsersGitToRun(t *testing.T) {
	t.Parallel()
	b := newRepository(t, nil, "git remote add origin https://example.com/a.git")
	before := testkit.Read(t, b.root, ".git/config")
	for _, script := range []string{
		"git config core.fsmonitor 'touch canary'",
		"git remote add other 'ext::touch canary'",
		`git tag a && printf '[core]\nfsmonitor = touch canary\n' >> .git/config`,
		`git tag b && sh -c 'cp .git/config .git/c && echo "[include] path = ../a.txt" >> .git/c && mv .git/c .git/config'`,
		`git tag c && sed -i 's/example/elsewhere/' .git/config`,
		`git tag d && git remote set-url origin "$PWD/hooked"`,
		"git tag e && echo 'touch canary' > .git/hooks/pre-commit && chmod +x .git/hooks/pre-commit",
		"git tag f && mv .git/hooks .git/old && mkdir .git/hooks",
	} {
		b.answers = []string{chat.Allow}
		b.turn(bash(script))
		lacks(t, b.told(), "[Exit code 0.]")
	}
	b.asUser("git commit --allow-empty -m mine; git status; test ! -e canary")
	if after := testkit.Read(t, b.root, ".git/config"); after != before {
		t.Errorf("git's config has become:\n%s", after)
	}
}

func TestAWorktreeBesideTheProjectIsRefusedWithAdvice(t *testing.T) {
	t.Parallel()
	b := newRepository(t, nil, "")
	b.turn(bash("git worktree add ../x"))
	contains(t, b.told(), "outside the project", "choose a folder inside the project")
	b.asUser("test ! -e .git/worktrees")
	b.mustHaveAsked()
}

func TestWhatGitCouldOnlyHalfDoInTheSandboxIsRefusedWithAdvice(t *testing.T) {
	t.Parallel()
	b := newRepository(t, nil, "git worktree add -q wt")
	for _, script := range []string{"git worktree remove wt", "git worktree move wt other", "git sparse-checkout set d"} {
		b.turn(bash(script))
		contains(t, b.told(), "set unsandboxed")
	}
	b.asUser("git -C wt status")
	b.chore("git worktree add -q trial && git worktree remove trial")
}

func TestRestoringAFileFromASubfolderIsQuiet(t *testing.T) {
	t.Parallel()
	b := newRepository(t, nil, "mkdir d; echo one > d/f; git add d; git commit -qm d; echo two > d/f")
	b.turn(bash("cd d && git restore f && cat f"))
	contains(t, b.told(), ">\none\n[Exit code 0.]")
}

func TestRemovingInstalledPackagesAsksAsUndoDoesNotCoverThem(t *testing.T) {
	t.Parallel()
	b := newRepository(t, nil, "mkdir -p dist .venv/lib")
	b.turn(bash("rm -rf dist node_modules"))
	b.mustHaveAsked()
	b.answers = []string{chat.Deny}
	b.turn(bash("rm -rf .venv/"))
	b.asUser("test -d .venv/lib; test ! -e dist")
}

func TestLargeFilesAreStoredAsGitLFSStoresThem(t *testing.T) {
	t.Parallel()
	need(t, "git-lfs")
	b := newRepository(t, nil, "git lfs install; git lfs track '*.bin'; echo old > old.bin; git add .; git commit -qm lfs; touch old.bin")
	b.turn(bash("git status -s; echo end"))
	contains(t, b.told(), ">\nend\n")
	b.turn(bash("echo changed > old.bin && git checkout old.bin && cat old.bin"))
	contains(t, b.told(), "\nold\n[Exit code 0.]")
	b.chore("echo new > new.bin && git add -A && git commit -m x")
	b.asUser(`git show HEAD:new.bin | grep '^oid sha256:'; git lfs fsck; test -z "$(git status -s)"`)
}

func TestRestoringAFileTakesNoAskLeavesGitAloneAndCanBeUndone(t *testing.T) {
	t.Parallel()
	b := newRepository(t, nil, "echo mine > a.txt; mkdir pkg")
	index := testkit.Read(t, b.root, ".git/index")
	for _, script := range []string{"git checkout a.txt && cat a.txt", "git restore a.txt; cat a.txt", "git checkout HEAD -- a.txt 2>&1 | tail; cat a.txt",
		"git -C pkg checkout ../a.txt && cat a.txt", `f=a.txt; git checkout -- "$f" && cat a.txt`} {
		b.turn(bash(script))
		contains(t, b.told(), "one\n[Exit code 0.]")
		b.do("/undo")
		contains(t, testkit.Read(t, b.root, "a.txt"), "mine")
	}
	b.mustHaveAsked()
	if testkit.Read(t, b.root, ".git/index") != index {
		t.Error("git's index has changed")
	}
}

func TestRestoringAComputedNameReachesNoProtectedFileAndNoBranch(t *testing.T) {
	t.Parallel()
	b := newRepository(t, nil, "git branch side; echo mine > .vscode/settings.json")
	head := testkit.Read(t, b.root, ".git/HEAD")
	b.turn(bash(`for f in .vscode/settings.json side '-b new'; do git checkout -- $f || echo "failed: $f"; done`))
	contains(t, b.told(), "failed: .vscode/settings.json\n", "failed: side\n", "failed: -b new\n")
	contains(t, testkit.Read(t, b.root, ".vscode/settings.json"), "mine")
	contains(t, testkit.Read(t, b.root, ".git/HEAD"), head)
	b.mustHaveAsked()
}

func TestPlanModeReadsGitWithoutAnAsk(t *testing.T) {
	t.Parallel()
	b := newRepository(t, config.Values{"mode": "plan"}, "echo two > a.txt")
	b.turn(bash("git status -s && git diff | tail -1"))
	contains(t, b.told(), " M a.txt\n+two\n[Exit code 0.]")
	b.mustHaveAsked()
}

func TestAHardLinkToAProtectedFileIsProtectedToo(t *testing.T) {
	t.Parallel()
	b := newRepository(t, nil, "mkdir hooks; echo old > hooks/pre-push; git config core.hooksPath hooks; ln hooks/pre-push hook; ln .vscode/settings.json settings")
	b.answers = []string{chat.Deny}
	b.turn(bash("echo new >> hook; echo new >> settings"), testkit.Call("read_file", `{"path":"hook"}`),
		testkit.Call("edit_file", `{"path":"hook","old_string":"old","new_string":"new"}`))
	b.asUser(`test "$(cat hooks/pre-push .vscode/settings.json)" = "old
{}"`)
	if len(b.asks) != 1 {
		t.Errorf("the asks were %v, want one about the edit", b.asks)
	}
}
