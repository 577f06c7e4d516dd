package shell

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"belay/internal/filetree"
	"belay/internal/gitconfig"
)

// All the commands of a line share its right to write git. This file says whether that
// gives the right to anything but git.

const (
	// gitCompanions change no file, and are on every system.
	gitCompanions = "cat head tail grep wc cut tr ls"
	// quietBuiltins neither write nor set a variable.
	quietBuiltins = "git cd echo true false pwd"
	// gitIdentity holds the variables that only say who commits, and when.
	gitIdentity = "GIT_AUTHOR_NAME GIT_AUTHOR_EMAIL GIT_AUTHOR_DATE GIT_COMMITTER_NAME GIT_COMMITTER_EMAIL GIT_COMMITTER_DATE"
	// gitSilencers keep git from waiting for a person.
	gitSilencers = "GIT_EDITOR=true GIT_EDITOR=: GIT_SEQUENCE_EDITOR=true GIT_SEQUENCE_EDITOR=: GIT_PAGER=cat core.editor=true core.pager=cat"
)

// WithSystemCompanions returns a script that cannot be made to run, in place of tail and
// its like, a program that an earlier command has left on the PATH.
func WithSystemCompanions(script string) string {
	var functions strings.Builder
	for name := range strings.FieldsSeq(gitCompanions) {
		functions.WriteString(name + `() { command -p ` + name + ` "$@"; }; `)
	}
	return functions.String() + script
}

// checkGitLine applies the strict test, which lets only a cd to a root and a literal echo
// share a line with git writes.
func (a *analysis) checkGitLine(program string, args []word) {
	switch {
	case program == "git":
	case program == "cd":
		if len(args) != 1 || !a.isRoot(args[0]) {
			a.noteGitRunsOthers("cd goes elsewhere than the project's root")
		}
	case program != "echo" || slices.ContainsFunc(args, func(w word) bool { return !w.known() }):
		a.noteBeyondGit("it also runs %s", program)
	}
}

// isRoot reports whether dir is surely one of the project's roots. Another folder
// may hold a repository whose configuration the model wrote, and .. may follow a link.
func (a *analysis) isRoot(dir word) bool {
	return !dir.glob && !strings.Contains(dir.value, "..") && slices.Contains(a.roots, a.resolve(dir))
}

// noteGitRunsOthers notes that git itself may be made to run another program.
func (a *analysis) noteGitRunsOthers(format string, args ...any) {
	a.noteBeyondGit(format, args...)
	a.GitShared, a.GitRunsOthers = true, true
}

// noteGitShared notes whether a simple command would make other use of the right to write git.
func (a *analysis) noteGitShared(assigns, words []word) {
	harmless := len(words) > 0 && (among(words[0].value, gitCompanions) || among(words[0].value, quietBuiltins))
	if !harmless || slices.ContainsFunc(assigns, func(w word) bool { return !isGitVariable(w.value) }) {
		a.GitShared = true
	}
}

// isGitVariable reports an assignment that is common before git, and makes it run nothing.
func isGitVariable(assignment string) bool {
	name, _, _ := strings.Cut(assignment, "=")
	return among(assignment, gitSilencers) || among(name, gitIdentity) || among(name, presentation)
}

// isHarmlessSetting judges the value of git's option -c.
func isHarmlessSetting(setting word) bool {
	key, value, _ := strings.Cut(setting.value, "=")
	return setting.known() && !setting.glob && (among(setting.value, gitSilencers) || gitconfig.Harmless(key, value) && !gitconfig.IsDestination(key))
}

// gitConfig judges a use of git config that changes a setting.
func (a *analysis) gitConfig(opts options, operands []word) {
	a.noteBeyondGit("git config never gets that right, as a setting can name a program")
	if len(operands) > 1 && among(operands[0].value, "set unset") {
		operands = operands[1:]
	}
	switch {
	case opts.has("--global --system -f --file"):
		a.GitRefused = cmp.Or(a.GitRefused, "git config may change only the repository's own settings")
	case len(operands) == 0 || opts.has("-e --edit") || !gitconfig.Harmless(operands[0].value, operands[len(operands)-1].value):
		a.GitRefused = cmp.Or(a.GitRefused, "git config may change only the settings that are known to run no program")
	}
}

// checkNewCheckout notes a checkout that git is to make outside the project.
func (a *analysis) checkNewCheckout(name string, args []word) {
	_, operands := parseOptions(args, "-b -B -o --branch --depth --origin --reason --initial-branch")
	var folder word
	switch last := len(operands) - 1; {
	case name == "worktree" && last > 0 && operands[0].value == "add":
		folder = operands[1]
	case name == "worktree" && last == 2 && operands[0].value == "move", name == "clone" && last == 1, name == "init" && last == 0:
		folder = operands[last]
	default:
		return
	}
	target := a.resolve(folder)
	beside := a.inProject(a.dir) && !path.IsAbs(folder.value)
	if folder.known() && path.IsAbs(target) && !a.inProject(target) && (beside || name == "worktree" && !filetree.Within(target, "/tmp")) {
		a.NeedsHost = target + " is outside the project, where nothing that a sandboxed command makes will last: " +
			"choose a folder inside the project, or set unsandboxed"
	}
}

// checkReadOnlyRemoval notes a command that would fail half way, as it removes what the sandbox keeps read-only.
func (a *analysis) checkReadOnlyRemoval(name string, args []word) {
	_, operands := parseOptions(args, "")
	if len(operands) == 0 {
		return
	}
	switch command := name + " " + operands[0].value; {
	case command == "worktree add":
		a.addsWorktree = true
	case name == "sparse-checkout" && among(operands[0].value, "init set add disable"), command == "submodule deinit",
		name == "worktree" && among(operands[0].value, "remove move") && !a.addsWorktree && len(operands) > 1 && !a.isScratch(a.resolve(operands[1])):
		a.NeedsHost = cmp.Or(a.NeedsHost, "git "+command+" changes files that are read-only in the sandbox: set unsandboxed")
	}
}

// isScratch reports whether a path is surely in the sandbox's /tmp.
func (a *analysis) isScratch(file string) bool {
	return filetree.Within(file, "/tmp") && !a.inProject(file) && !strings.Contains(file, unknown)
}
