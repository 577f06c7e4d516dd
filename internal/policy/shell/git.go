package shell

import (
	"cmp"
	"path"
	"slices"
	"strings"
)

// The options before a git subcommand.
const (
	gitValued = "-c -C --git-dir --work-tree --namespace --config-env --attr-source"
	gitPlain  = "-P -h -v --help --version --no-pager --no-optional-locks --no-replace-objects --no-advice --literal-pathspecs"
)

// git judges a git command.
func (a *analysis) git(args []word) {
	defer func(dir string) { a.dir = dir }(a.dir)
	global, rest := leadingOptions(args, gitValued)
	for _, o := range global {
		const risk = "git's option %s can make it run another program"
		if o.name == "-C" && !a.isRoot(o.value) {
			a.noteGitRunsOthers(risk, o.name)
		}
		switch {
		case o.name == "-C":
			a.dir = a.resolve(o.value)
		case o.name == "-c" && isHarmlessSetting(o.value):
			a.noteBeyondGit(risk, o.name)
		case !among(o.name, gitPlain):
			a.noteGitRunsOthers(risk, o.name)
		}
	}
	if len(rest) == 0 {
		return
	}
	name, args := rest[0].value, rest[1:]
	if !rest[0].known() || rest[0].glob {
		a.Computed = true
	}
	settings := global.values("-c")
	a.gitAlias(name, args, settings)

	sub, known := gitSubcommand(name)
	opts, operands := parseOptions(args, sub.valued)
	// A repository in /tmp is a scratch one, which any command can write.
	scratch := !a.strict && a.isScratch(a.dir)
	if (sub.writes == nil || sub.writes(opts, operands)) && !scratch {
		a.GitWrite = true
		if name == "config" {
			a.gitConfig(opts, operands)
		}
		a.noteGitPaths(name, args)
		a.checkNewCheckout(name, args)
		a.checkReadOnlyRemoval(name, args)
	}
	a.NeedsIndex = a.NeedsIndex || among(name, "checkout restore")
	a.GitConnects = a.GitConnects || among(name, "fetch pull push clone")
	a.Destructive = cmp.Or(a.Destructive, gitDestroys(name, opts, operands, settings))

	if !known {
		a.noteGitRunsOthers("git %s may run another program", name)
	}
	if opts.has(sub.unsafe+" "+sub.script) || slices.ContainsFunc(args, sub.mayHideOption) {
		note := a.noteGitRunsOthers
		if among(name, "commit tag add") { // They have no such option, and their message is often computed.
			note = a.noteBeyondGit
		}
		note("an argument of git %s is computed, or can run a program or write a file", name)
	}
	if among(name, "merge pull rebase cherry-pick revert") && slices.ContainsFunc(opts.values("--strategy -s"), isCustomStrategy) {
		a.noteGitRunsOthers("a custom merge strategy is another program")
	}
	a.subshell(func() {
		for _, script := range opts.values(sub.script) {
			a.script(script)
		}
		a.gitRuns(name, args)
	})
}

// noteGitPaths notes which files a git write is told to change.
func (a *analysis) noteGitPaths(name string, args []word) {
	a.GitFetch = a.GitFetch || among(name, "fetch pull")
	a.GitBlind = a.GitBlind || among(name, "apply am update-index")
	if !among(name, "mv rm restore checkout") {
		return
	}
	opts, operands := parseOptions(args, "-b -B -s --orphan --source")
	a.GitBlind = a.GitBlind || opts.has("--pathspec-from-file")
	var into string
	if last := len(operands) - 1; name == "mv" && last > 0 {
		into, operands = a.resolve(operands[last]), operands[:last]
		a.GitPaths = append(a.GitPaths, into)
	}
	for _, operand := range operands {
		a.GitBlind = a.GitBlind || strings.HasPrefix(operand.value, ":") // a magic pathspec
		switch file := a.resolve(operand); name {
		case "mv":
			a.GitPaths = append(a.GitPaths, file+"/", path.Join(into, path.Base(file))+"/")
		case "rm":
			a.GitPaths = append(a.GitPaths, file+"/")
		default:
			a.GitPaths = append(a.GitPaths, file)
		}
	}
}

// mayHideOption reports whether an argument could turn into an unsafe option, or
// names a remote that is reached by running a program.
func (s subcommand) mayHideOption(arg word) bool {
	if !arg.known() {
		return true
	}
	globsOption := arg.glob && strings.ContainsAny(arg.value[:1], "*?[-")
	return globsOption && s.unsafe+s.script != "" || strings.HasPrefix(arg.value, "ext::")
}

func isCustomStrategy(w word) bool {
	return w.value != "" && !among(w.value, "ort recursive resolve octopus ours subtree")
}

// gitRuns judges the command in the arguments of bisect run and submodule foreach.
func (a *analysis) gitRuns(name string, args []word) {
	_, args = leadingOptions(args, "")
	if len(args) == 0 {
		return
	}
	_, command := leadingOptions(args[1:], "")
	switch name + " " + args[0].value {
	case "bisect run", "bisect visualize", "bisect view":
		a.noteGitRunsOthers("git bisect runs another program")
		a.run(command)
	case "submodule foreach":
		a.noteGitRunsOthers("git submodule foreach runs another program")
		a.script(join(command))
	}
}

// gitAlias judges what name stands for, if the line itself defines it.
func (a *analysis) gitAlias(name string, args, settings []word) {
	for _, setting := range settings {
		key, _, _ := strings.Cut(setting.value, "=")
		if !strings.EqualFold(key, "alias."+name) {
			continue
		}
		body := setting.after(key + "=")
		if strings.HasPrefix(body.value, "!") {
			body = body.after("!")
		} else {
			body = literal("git ").plus(body)
		}
		a.subshell(func() { a.script(join(append([]word{body}, args...))) })
	}
}

// gitDestroys returns why a git command may destroy work for good, or "".
func gitDestroys(name string, opts options, operands, settings []word) string {
	set := func(fragment string) bool {
		return slices.ContainsFunc(settings, func(w word) bool { return strings.Contains(strings.ToLower(w.value), fragment) })
	}
	switch name {
	case "push", "send-pack":
		forced := slices.ContainsFunc(operands, func(w word) bool { return strings.HasPrefix(w.value, "+") })
		if forced || opts.has("-f --force --force-with-lease --mirror") || set(".mirror") || set(".push=+") {
			return "a force push can overwrite commits on the remote"
		}
	case "reset":
		if opts.has("--hard") {
			return "git reset --hard discards uncommitted changes"
		}
	case "clean":
		if !isDryRun(opts) && (opts.has("-f --force") || set("clean.requireforce")) {
			return "git clean -f deletes untracked files"
		}
	}
	return ""
}
