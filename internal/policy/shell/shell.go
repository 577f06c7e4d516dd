// Package shell reads a Bash script and reports what it would do, for the
// policy to decide on. It judges the parsed script, so a word that is only data
// matches nothing, and a command is found however it is quoted or wrapped.
//
// It does no I/O and knows nothing of modes, rules or the sandbox. It cannot see
// into a script file, follow a link or learn a variable's value: it is a guard
// rail, and the sandbox is the boundary.
package shell

import (
	"cmp"
	"fmt"
	"path"
	"slices"

	"mvdan.cc/sh/v3/syntax"
)

// DeniedPrograms returns the default for [Options.Denied].
func DeniedPrograms() []string {
	return []string{
		"docker", "sudo", "su", "nc", "netcat", "ncat", "curl", "wget", "chmod", "chown", "mkfs*", "dd",
		"shutdown", "reboot", "halt", "poweroff", "systemctl", "service", "crontab", "at", "eval", "exec",
	}
}

// Options are the circumstances in which a script is judged.
type Options struct {
	Denied []string // names of programs, or patterns in the syntax of [path.Match]
	Roots  []string // the project's folders; commands start in the first
	Home   string
	// OwnDenials says that the user wrote Denied, so that it holds inside the sandbox too.
	OwnDenials bool
	// Strict is the setting of that name, which keeps the right to write git from a line that has other commands.
	Strict bool
	// PrivateIndex says that the script can be run [WithPrivateIndex]. Otherwise a [Restore] counts as a write to git.
	PrivateIndex bool
}

// A Report is what a script would do. Where several parts of it give a reason,
// the first is kept.
type Report struct {
	// Denied is why hard policy refuses the script, or "" if it does not.
	Denied string
	// Program is set with Denied when the cause is [Options.Denied].
	Program string
	// HarmlessIfContained is set with Denied when the sandbox would leave no cause for it.
	HarmlessIfContained bool
	// OnlyReads is a guess that the script changes nothing, and needs no network.
	OnlyReads bool
	// Restores are the git commands that only put files back. They do not count towards GitWrite.
	Restores []Restore
	// NeedsIndex reports another checkout or restore, as in a scratch repository, which a copy of the index would spoil.
	NeedsIndex bool
	// Removes are the absolute paths that rm is to remove with all that is in them.
	Removes []string
	// Destructive is why the script may destroy work for good, or "".
	Destructive string
	// Computed says that a program's name, a script handed to a shell or the
	// target of chmod is not known until the script runs.
	Computed bool

	// Commands holds the words of each simple command as written, with its
	// wrappers and assignments but without quotes. It leaves out the commands of
	// substitutions and nested scripts.
	Commands [][]string
	// Opaque says that Commands does not show all that it does, so that no standing rule
	// may cover the script: it has a substitution, a function, a redirection to or
	// from a file, an interpreter that reads its program from standard input, or
	// more than a thousand commands.
	Opaque bool

	// GitWrite says that a git command may change the repository.
	GitWrite bool
	// BeyondGit is why the script is more than git commands that run no other program, or "" if it is not.
	// A cd to a root and a literal echo do not count. Under [Options.Strict], it is also GitRefused.
	BeyondGit string
	// GitRefused is why the script may not write to the repository at all, or "".
	GitRefused string
	// GitShared says that something other than git could make use of that right. A line can be
	// beyond git and not share it, as `git commit | tail` is.
	GitShared bool
	// GitRunsOthers says that git's options, or the folder that it runs in, can make it run another program,
	// which no rule could name. The right is then shared too.
	GitRunsOthers bool
	// NeedsHost says why git would do only part of its work in the sandbox, and what to do instead, or is "".
	NeedsHost string
	// GitConnects says that git talks to a remote.
	GitConnects bool
	// GitPaths are the absolute paths or patterns that git mv, rm, restore and
	// checkout are told to change. One that ends in a slash includes everything below it.
	GitPaths []string
	// GitBlind says that git writes to paths that the script does not show, and
	// not from a commit: a patch, for instance.
	GitBlind bool
	// GitFetch says that git fetches.
	GitFetch bool

	// Words holds every word and redirection target, those of nested scripts
	// too, without quotes and escapes.
	Words []string

	leavesProject bool            // a cd may go outside the project
	expanded      map[string]bool // the words in Commands that the shell will replace
}

// Analyze judges script. Its error says where the script does not parse.
func Analyze(script string, o Options) (Report, error) {
	a := analysis{
		Report: Report{OnlyReads: true, expanded: map[string]bool{}},
		denied: o.Denied, ownDenials: o.OwnDenials, strict: o.Strict, privateIndex: o.PrivateIndex,
		home:   path.Clean(cmp.Or(o.Home, "/nonexistent")),
		scope:  scope{dir: unknown},
		budget: maxSteps,
	}
	for _, root := range o.Roots {
		a.roots = append(a.roots, path.Clean(root))
	}
	if len(a.roots) > 0 {
		a.dir = a.roots[0]
	}
	if err := cmp.Or(a.source(script), a.err); err != nil {
		return Report{}, fmt.Errorf("the command does not parse: %w", err)
	}
	if len(a.Commands) > maxCommands {
		a.Opaque = true
		a.noteBeyondGit("it has more than %d commands", maxCommands)
	}
	a.GitShared = a.GitShared || a.Opaque || a.Computed // The commands of a substitution have been judged for themselves.
	if a.Opaque = a.Opaque || a.substitutes; a.Opaque || a.Computed {
		a.noteBeyondGit("it has a substitution, a function, a redirection to a file or something else that is computed")
	}
	if a.strict {
		a.GitRefused = a.BeyondGit
	}
	a.OnlyReads = a.OnlyReads && !a.Computed && !a.GitWrite && !slices.ContainsFunc(a.Words, namesPerBoxFolder)
	return a.Report, nil
}

// What lies beyond these bounds is not read, and counts as computed.
const (
	maxDepth  = 32     // wrappers and scripts within one another
	maxFields = 2048   // words that the braces of one word expand to
	maxSteps  = 20_000 // all such words, and commands
	// maxReread bounds the bytes that are read more than once, as those of a nested
	// script are. Without it, the work could grow with the square of the length.
	maxReread = 4 << 20
	maxFolder = 4096 // the length of the current folder's path
)

// maxCommands is the most commands that a script may have for rules to cover it.
const maxCommands = 1000

// An analysis is one pass over a script, in the order that it would run.
type analysis struct {
	Report
	scope

	ownDenials, strict, privateIndex bool

	substitutes bool // it has a substitution

	denied []string
	roots  []string
	home   string

	budget       int   // steps left
	reread       int   // bytes that have been read again
	err          error // from a nested script that does not parse
	addsWorktree bool  // an earlier command of the script adds one
}

// A scope is what a subshell inherits, and cannot change for its parent.
type scope struct {
	dir   string
	stdin word // the text on standard input; the zero word if there is none to read
	depth int
}

// subshell runs f in a copy of the scope.
func (a *analysis) subshell(f func()) {
	outer := a.scope
	f()
	a.scope = outer
}

// spendStep takes a step from the budget, and reports whether there was one. Top-level
// commands always get a step, because the script's length already bounds them.
func (a *analysis) spendStep() bool {
	a.budget--
	if a.budget < 0 && a.depth > 0 || a.depth > maxDepth {
		a.Computed = true
		return false
	}
	return true
}

// mayReread counts size bytes that are to be read again, and reports whether they may be.
func (a *analysis) mayReread(size int) bool {
	if a.reread+size > maxReread {
		a.Computed = true
		return false
	}
	a.reread += size
	return true
}

// sizeOf returns the length of a node's source.
func sizeOf(node syntax.Node) int { return max(int(node.End().Offset())-int(node.Pos().Offset()), 0) }

// deny refuses the script. This overrides a denied program, as no setting can lift it.
func (a *analysis) deny(format string, args ...any) {
	if a.Denied == "" || a.Program != "" || a.HarmlessIfContained {
		a.Denied, a.Program, a.HarmlessIfContained = fmt.Sprintf(format, args...), "", false
	}
}

// denyUnlessContained refuses the script if it could reach outside the sandbox. Any other denial overrides this.
func (a *analysis) denyUnlessContained(reason, program string) {
	if a.Denied == "" {
		a.Denied, a.Program, a.HarmlessIfContained = reason, program, true
	}
}

// noteBeyondGit notes that something other than a plain git command runs.
func (a *analysis) noteBeyondGit(format string, args ...any) {
	a.BeyondGit = cmp.Or(a.BeyondGit, fmt.Sprintf(format, args...))
}
