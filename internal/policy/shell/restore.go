package shell

import (
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// A Restore is a git command that only puts files of the work tree back. Git would also
// refresh its index, but a copy serves for that, so the command needs no write to the repository.
type Restore struct {
	Dir string // where it runs
	// Ambiguous is an operand that git takes for a commit if there is one of that name, or "".
	Ambiguous string
	// FromHead says that it also stages what it restores, which changes nothing only if nothing is staged.
	FromHead bool
}

// LooksLikeFile reports whether the ambiguous operand has the look of a file's name rather than a branch's.
func (r Restore) LooksLikeFile() bool { return fileLike().MatchString(r.Ambiguous) }

var fileLike = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(^|/)\.$|/$|\*|[^.]\.[A-Za-z]\w*$`) })

// WithPrivateIndex returns a script whose [Report.Restores] work on a copy of git's index. The
// function is not exported, so the git commands of other programs are not affected.
func WithPrivateIndex(script string) string {
	return `git() { case $1:${3-} in -C:checkout|-C:restore) (CDPATH= cd -P -- "${2:-.}" && shift 2 && git "$@");; checkout:*|restore:*) (` +
		`index=$(command git rev-parse --git-path index) && copy=$(mktemp "${TMPDIR:-/tmp}/index.XXXXXX") || exit; trap 'rm -f "$copy"' EXIT; ` +
		`cp -p "$index" "$copy" && GIT_ALTERNATE_OBJECT_DIRECTORIES=$(CDPATH= cd "$(command git rev-parse --git-path objects)" && pwd) ` + // where git-lfs finds its files
		`GIT_INDEX_FILE=$copy command git "$@");; *) command git "$@";; esac; }; ` + script
}

// noteRestore notes a command that is a [Restore], and reports whether it is one. Only a
// plain call reaches the function of [WithPrivateIndex].
func (a *analysis) noteRestore(program word, args []word) bool {
	if !a.privateIndex || a.depth > 1 || program.value != "git" || len(args) == 0 || !path.IsAbs(a.dir) {
		return false
	}
	if len(args) > 2 && args[0].value == "-C" {
		defer func(dir string) { a.dir = dir }(a.dir)
		dir := args[1]
		a.dir, args = a.resolve(dir), args[2:]
		if !dir.known() || dir.glob || dir.value == "-" || strings.Contains(dir.value, "..") || !a.inProject(a.dir) {
			return false
		}
	}
	name, args := args[0].value, args[1:]
	opts, operands := parseOptions(args, "-s --source")
	restore := Restore{Dir: a.dir}
	allowed := "-q --quiet"
	dashes := slices.IndexFunc(args, func(w word) bool { return w.value == "--" })
	firstComputed := slices.IndexFunc(args, func(w word) bool { return !w.known() })
	switch {
	case len(operands) == 0:
		return false
	case firstComputed >= 0 && (dashes < 0 || firstComputed < dashes):
		// It could be an option or a branch. After the dashes it can only be a file, and
		// the sandbox keeps the protected ones read-only.
		return false
	case name == "restore":
		allowed += " -s -W --source --worktree"
	case name != "checkout" || dashes == len(args)-1:
		return false
	case operands[0].value == "HEAD" && len(operands) > 1:
		restore.FromHead = true
	case dashes < 0:
		restore.Ambiguous = operands[0].value
	case dashes > len(opts): // A commit comes before the files.
		return false
	}
	if slices.ContainsFunc(opts, func(o option) bool { return !among(o.name, allowed) }) {
		return false
	}
	a.Restores = append(a.Restores, restore)
	a.noteGitPaths(name, args)
	return true
}
