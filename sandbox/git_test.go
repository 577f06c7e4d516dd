//go:build linux

package sandbox

import (
	"strings"
	"testing"

	"belay/internal/testkit"
)

func gitWrite(script string) Command { return Command{Script: script, GitWrite: true} }

// refuseSetting checks that a command with git writes cannot add a setting to a config file.
func (w *world) refuseSetting(config string) {
	w.Helper()
	before := testkit.Read(w, config)
	for _, script := range []string{`git config -f ` + config + ` core.pager x`, `echo x >>` + config} {
		w.advice(gitWrite(script), "unsandboxed: true")
		w.equal(testkit.Read(w, config), before)
	}
}

func TestGitWrites(t *testing.T) {
	each(t, confining, func(t *testing.T, w *world) {
		w.write(w.home+"/.config/git/ignore", "*.swp\n")
		w.onHost(`git init -qb main . && echo old >AGENTS.md && git add . && git commit -qm first
			git checkout -qb other && echo new >AGENTS.md && git commit -qam second && git checkout -q main
			echo mine >.envrc && touch file.swp`)
		w.protect(".git", "AGENTS.md", ".envrc")

		w.equal(w.sh(`echo more >>README.md; git status --short; git diff --name-only`), "M README.md\n?? .envrc\nREADME.md")
		w.succeed(gitWrite(`git commit -qam third && git checkout -q other`))
		w.equal(w.onHost(`git log -1 --format='%s by %an <%ae>' main; cat AGENTS.md`), "third by Ada Lovelace <ada@example.com>\nnew")
		w.refuse(Command{}, `echo x >AGENTS.md`, `git branch x`, `git config --list | grep canary`)
		w.refuse(gitWrite(""), `touch .git/hooks/pre-commit`, `mv .git/hooks .git/moved`, `rm .git/config`, `mv .git moved`, `echo x >.envrc`)
		w.refuseSetting(w.root + "/.git/config")
		if w.exec { // With no runner, git cannot replace its config.
			w.advice(gitWrite(`git remote add origin nowhere`), "config and hooks")
		} else {
			w.succeed(gitWrite(`git remote add origin nowhere`))
			w.equal(w.onHost(`git remote get-url origin`), "nowhere")
		}

		// What did not exist could not be guarded, and is taken out again.
		out := w.succeed(gitWrite(`cd .git && mkdir -p modules/a/b rebase-merge && touch modules/a/b/{HEAD,config} config.worktree &&
			ln -s /tmp modules/c && echo 'exec true' >rebase-merge/git-rebase-todo && echo /tmp >commondir`))
		for _, name := range []string{"commondir", "config.worktree", "modules/a/b/config", "modules/c", "rebase-merge/git-rebase-todo"} {
			if path := w.root + "/.git/" + name; exists(path) || !strings.Contains(out, "removed "+path) {
				t.Errorf("%s was left, or went unreported in %q", name, out)
			}
		}
	})
}

func TestGitWritesGoToTheRealGit(t *testing.T) {
	each(t, confining, func(_ *testing.T, w *world) {
		w.onHost(`git init -q .`)
		w.setenv("PATH=" + w.root + "/bin:/usr/bin:/bin")
		w.sh(`mkdir -p bin ~/.config/git && echo 'echo impostor' >bin/git && chmod +x bin/git
			printf '[alias]\nplanted = version\n' >~/.config/git/config`)
		w.equal(w.succeed(gitWrite(`git rev-parse --git-dir`)), ".git")
		w.refuse(gitWrite(""), `git planted`)
	})
}

func TestHooksAndSettingsKeptInTheProject(t *testing.T) {
	each(t, confining, func(_ *testing.T, w *world) {
		w.onHost(`git init -q . && mkdir hooks && touch team.cfg && git config core.hooksPath hooks && git config include.path ../team.cfg`)
		w.protect("hooks", "team.cfg")
		w.refuse(Command{}, `touch hooks/pre-commit`, `echo >team.cfg`)
		w.refuse(gitWrite(""), `touch hooks/pre-commit`, `echo >team.cfg`)
	})
}

func TestSignedCommitsAreNotQuietlyUnsigned(t *testing.T) {
	each(t, []variant{native}, func(_ *testing.T, w *world) {
		w.onHost(`git init -q . && git config --global commit.gpgsign true`)
		w.advice(gitWrite(`git commit --allow-empty -m signed`), "unsandboxed: true")
	})
}

func TestWorktree(t *testing.T) {
	each(t, confining, func(_ *testing.T, w *world) {
		w.onHost(`git init -q ../main && cd ../main && git commit -q --allow-empty -m first && echo canary >notes
			rm ../project/README.md && git worktree add -q ../project && git worktree add -q ../third`)
		w.protect(".git")
		common := w.home + "/main/.git"

		w.equal(w.sh(`touch new && git status --short`), "?? new")
		w.refuse(Command{}, `git add new`, `cat ../main/notes`, `echo x >.git`)
		w.succeed(gitWrite(`git add new && git commit -qm second`))
		w.equal(w.onHost(`git log -1 --format=%s`), "second")
		w.refuse(gitWrite(""), `echo x >.git`, `cat ../main/notes`, `touch `+common+`/hooks/x`,
			`echo x >`+common+`/worktrees/third/commondir`, `mv `+common+`/worktrees `+common+`/moved`)
		w.refuseSetting(common + "/config")
	})
}

func TestSubmodule(t *testing.T) {
	each(t, confining, func(_ *testing.T, w *world) {
		w.onHost(`git init -q ../lib && git -C ../lib commit -q --allow-empty -m first
			git init -q . && git -c protocol.file.allow=always submodule -q add "$HOME/lib" libs/one`)
		modules := w.root + "/.git/modules"
		check := func(script string) {
			w.succeed(gitWrite(script + `git commit -q --allow-empty -m more`))
			w.refuse(gitWrite(""), `touch `+modules+`/libs/one/hooks/x`)
			w.refuseSetting(modules + "/libs/one/config")
		}

		w.protect(".git", "libs/one/.git")
		check(`touch ` + modules + `/libs/HEAD && cd libs/one && `) // a decoy does not hide it

		w.reopen() // as a project of its own
		w.cfg.Roots, w.view = []string{w.root + "/libs/one"}, View{}
		check("")
		w.equal(w.onHost(`git -C libs/one rev-list --count HEAD`), "3")
	})
}

func TestAGitFileCannotNameAnyFolder(t *testing.T) {
	each(t, []variant{native}, func(_ *testing.T, w *world) {
		w.onHost(`git init -q ../other && cd ../other && git commit -q --allow-empty -m first && git worktree add -q ../its-worktree`)
		other := w.home + "/other/.git"
		w.write(".git", "gitdir: "+other)
		w.write("a/.git", "gitdir: "+other+"/worktrees/its-worktree")
		w.write("b/.git", "gitdir: ../forged/worktrees/b")
		w.write("forged/worktrees/b/gitdir", w.root+"/b/.git")
		w.write("forged/worktrees/b/commondir", other)
		w.link(other, "c/.git")
		w.protect(".git", "a/.git", "b/.git", "c/.git")
		w.refuse(Command{}, `test -e `+other)
		w.refuse(gitWrite(""), `test -e `+other)
	})
}

func TestTheFolderOfASubmoduleOrWorktreeCannotBeSwapped(t *testing.T) {
	each(t, confining, func(_ *testing.T, w *world) {
		w.onHost(`git init -q ../lib && git -C ../lib commit -q --allow-empty -m first
			git init -q . && git -c protocol.file.allow=always submodule -q add "$HOME/lib" libs/one
			git commit -qm first && git worktree add -q wt`)
		w.protect(".git", "libs/one/.git", "wt/.git")
		w.refuse(gitWrite(""), `mv .git/modules .git/moved`, `mv .git/modules/libs .git/modules/moved`, `mv .git/worktrees .git/moved`, `mv libs moved`)
	})
}

func TestTheProjectsOwnFolderCannotBeMadeTheRepository(t *testing.T) {
	each(t, confining, func(t *testing.T, w *world) {
		w.onHost(`git init -qb main . && git commit -q --allow-empty -m first && cp -r .git/HEAD .git/objects .git/refs .`)
		w.protect(".git")
		w.refuse(gitWrite(""), `mv .git/objects .git/moved`, `mv .git/refs .git/moved`)
		for _, script := range []string{`echo x >.git/HEAD`, `rm .git/HEAD`, `ln -sf ../HEAD .git/HEAD`, `rm .git/HEAD && mkdir .git/HEAD`} {
			if out := w.succeed(gitWrite(script)); !strings.Contains(out, "restored") {
				t.Errorf("%s: %q", script, out)
			}
			w.equal(w.onHost(`git rev-parse --git-dir; git branch --show-current`), ".git\nmain")
		}
		w.succeed(gitWrite(`chmod 0 .git/objects .git/refs`))
		w.equal(w.onHost(`stat -c %a .git/objects .git/refs`), "700\n700")
	})
}

func TestANewGitFileIsHarmlessOnlyIfItLeadsIntoTheProjectsRepository(t *testing.T) {
	each(t, []variant{native}, func(t *testing.T, w *world) {
		w.onHost(`git init -q ../main && cd ../main && git commit -q --allow-empty -m first
			rm ../project/README.md && git worktree add -q ../project && git worktree add -q ../project/own
			mkdir ../project/foreign && git init -q --separate-git-dir ../elsewhere ../project/foreign
			git -C ../elsewhere config core.worktree ../project/foreign`)
		for name, want := range map[string]bool{"own": true, "foreign": false} {
			if got := w.open().IsHarmlessRepository(t.Context(), w.root+"/"+name+"/.git"); got != want {
				t.Errorf("%s counts as harmless: %v", name, got)
			}
		}
	})
}

func TestAWorktreeThatDoesNotLastIsAFailure(t *testing.T) {
	each(t, confining, func(_ *testing.T, w *world) {
		w.onHost(`git init -q . && git commit -q --allow-empty -m first`)
		w.protect(".git")
		w.advice(gitWrite(`git worktree add -q /dev/shm/lost`), "inside the project")
		w.succeed(gitWrite(`git worktree add -q /tmp/scratch`))
		w.equal(w.onHost(`ls .git/worktrees`), "scratch")
	})
}

func TestABranchGoesWithAllItsSettings(t *testing.T) {
	each(t, []variant{native}, func(_ *testing.T, w *world) {
		w.onHost(`git init -q . && git commit -q --allow-empty -m first && git branch old && git config branch.old.some-tool 7`)
		w.succeed(gitWrite(`git branch -D old`))
		w.equal(w.onHost(`git config branch.old.some-tool || echo gone`), "gone")
	})
}

func TestTheModelIsToldOfAProtectedFileThatGitLeftStale(t *testing.T) {
	each(t, confining, func(t *testing.T, w *world) {
		w.onHost(`git init -qb main . && echo old >AGENTS.md && git add . && git commit -qm first
			git checkout -qb other && echo new >AGENTS.md && git commit -qam second && git checkout -q main`)
		w.protect(".git", "AGENTS.md")
		cmd := Command{Script: `git checkout other; true`, GitWrite: true, KeepProtected: true}
		if advice := w.open().Explain(cmd, 0, w.succeed(cmd)); !strings.Contains(advice, "still hold their old content") {
			t.Errorf("the advice is %q", advice)
		}
	})
}
