package shell_test

import (
	"strings"
	"testing"

	"belay/internal/policy/shell"
)

func TestDestructive(t *testing.T) {
	for reason, table := range map[string]string{
		"force push": `
			git push -f
			git push --force origin main
			git push origin main --force
			git push -uf origin main
			git push -fu origin main
			git push --forc
			git push --force-with-lease
			git push --force-with-lease=main:abc123 origin
			git push --force-w
			git push --mirror
			git push --mir backup
			git push origin +main
			git push origin -- '+HEAD:refs/heads/main'
			git push origin "+$branch"
			git push origin {+main,dev}
			git "push" \-f
			git -C ../other push -f
			git --no-pager -c user.name=a --git-dir .git push -f
			git -c remote.origin.mirror=true push
			git -c remote.origin.push=+HEAD push
			git -c alias.p='push -f' p
			git -c alias.p=push p -f
			git send-pack --force remote main
			/usr/bin/git push -f
			/usr/lib/git-core/git-push -f
			git add . && env A=1 git push -f
			bash -c 'git push -f'
			git submodule foreach git push -f`,
		"reset --hard": `
			git reset --hard
			git reset -q --hard origin/main
			git reset HEAD~3 --hard
			git reset --har
			git -C sub reset --hard
			git rebase --exec 'git reset --hard' main
			echo HEAD | xargs git reset --hard`,
		"clean -f": `
			git clean -f
			git clean -fdx
			git clean -xdf
			git clean -d -ff
			git clean --force
			git clean --f
			git clean . -f
			git clean -e -n -f
			git clean -n --no-dry-run -f
			git -C sub clean -fd
			git -c clean.requireForce=false clean -d`,
	} {
		expect(t, reason, func(r shell.Report) bool { return strings.Contains(r.Destructive, reason) && r.GitWrite }, table)
	}
}

func TestGitReads(t *testing.T) {
	expect(t, "a plain read", func(r shell.Report) bool { return !r.GitWrite && r.BeyondGit == "" }, `
		git --version
		git status -sb
		git --no-pager diff --stat HEAD~1
		git diff --output-indicator-new=x
		git log --oneline -- commit
		git show HEAD@{1}:add.go
		git blame -L 1,5 main.go
		git grep -n -e -O
		git rev-parse --show-toplevel
		git ls-files '*.go'
		git ls-remote origin
		git branch
		git branch -avv
		git branch --list 'fix/*'
		git branch --show-current
		git branch --contains HEAD
		git branch --sort -committerdate
		git tag
		git tag -l 'v1.*'
		git stash list
		git stash show -p
		git config --get user.name
		git config user.name
		git config --global --list
		git config get user.name
		git remote -v
		git remote get-url origin
		git worktree list
		git submodule status
		git reflog -5
		git symbolic-ref --short HEAD
		git clean -nd
		git apply --check fix.patch
	`)
}

func TestPlainGitWrites(t *testing.T) {
	expect(t, "a plain write", func(r shell.Report) bool { return r.GitWrite && r.BeyondGit == "" }, `
		git add -A && git commit -m 'Fix it' && git status
		git add *.go; git commit -sam "--exec"
		git commit -m "$(cat <<'EOF'⏎Fix $it⏎⏎Because.⏎EOF⏎)"
		git commit -m "$(cat <<EOF⏎Fix it⏎EOF⏎)"
		git commit -F - <<'EOF'⏎Fix it⏎EOF
		git commit -q --allow-empty -m x 2>&1
		git -C /home/ada/src/app commit -m x
		cd /home/ada/src/app && git commit -m x
		git tag v1 && echo done
		git checkout -b fix
		git switch main
		git restore --staged .
		git stash
		git stash -m list
		git stash pop
		git branch fix
		git branch -D fix
		git branch -r -d origin/fix
		git branch --unset-upstream
		git tag -a v1 -m one
		git fetch --all
		git pull --rebase
		git push -u origin HEAD
		git merge -s ours old
		git rebase --continue
		git cherry-pick -x -s abc123
		git remote add up ../up
		git worktree add ../fix
		git submodule update --init
		git bisect start
		git reflog expire --all
		git symbolic-ref HEAD refs/heads/main
		git apply --index fix.patch
		git init
	`)
}

func TestGitWritesThatMayRunSomethingElse(t *testing.T) {
	expect(t, "a write that is not plain", func(r shell.Report) bool { return r.GitWrite && r.BeyondGit != "" }, `
		make && git commit -m x
		git commit -m x | cat
		cd sub && git commit -m x
		cd && git commit -m x
		cd link/.. && git commit -m x
		git -C link/.. commit -m x
		git tag v1 && echo $(./tool)
		git tag v1 && echo x >.git/HEAD
		git tag v1 && ./echo done
		git -C sub commit -m x
		git --git-dir=sub commit -m x
		git -c core.editor=./tool commit
		git --config-env=core.editor=TOOL commit
		git --exec-path=. commit
		git -p commit
		GIT_EDITOR=./tool git commit
		GIT_EDITOR=./tool; git commit
		export GIT_EDITOR=./tool; git commit
		for GIT_EDITOR in ./tool; do git commit; done
		env git commit
		./git commit
		bash -c 'git commit'
		git() { ./tool; }; git commit
		git commit -m "$(./tool)"
		git commit -m "$(cat <<'EOF' | ./tool⏎x⏎EOF⏎)"
		git commit -F - <<EOF⏎$(./tool)⏎EOF
		git commit -m x > .git/HEAD
		git rebase $options
		git rebase *
		git rebase --exec ./tool main
		git rebase -ix./tool main
		git rebase --ex=./tool main
		git bisect run ./tool
		git submodule --quiet foreach ./tool
		git fetch --upload-pack=./tool .
		git push --receive-pack ./tool .
		git pull 'ext::./tool'
		git clone -u ./tool . copy
		git clone -c core.fsmonitor=./tool . copy
		git init --template=./hooks
		git merge -s tool main
		git config --global core.editor ./tool && git commit
		git config set core.editor ./tool
		git filter-branch --tree-filter ./tool
		git mergetool
		git ci -m x
		git add . && git grep -O./tool x
		git add . && git log --output=.git/HEAD
		git add . && git difftool -x ./tool
		git add . && git archive -o .git/HEAD HEAD
	`)
}
