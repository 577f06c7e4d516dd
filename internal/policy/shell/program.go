package shell

import (
	"fmt"
	"path"
	"slices"
	"strings"
)

const (
	shells       = "sh bash rbash dash ash ksh mksh zsh"
	otherShells  = "fish csh tcsh"
	interpreters = "python pypy node nodejs ts-node tsx perl ruby php lua luajit rscript julia pwsh osascript awk gawk"
)

// programName returns the name by which the tables know a program. Letter case
// does not tell files apart on macOS.
func programName(file string) string { return strings.ToLower(path.Base(file)) }

func isInterpreter(name string) bool {
	return among(strings.TrimRight(name, "0123456789."), interpreters)
}

// run judges the execution of a program with its arguments.
func (a *analysis) run(words []word) {
	if len(words) == 0 || !a.spendStep() {
		return
	}
	a.depth++
	defer func() { a.depth-- }()

	program, args := words[0], words[1:]
	if !program.known() || program.glob {
		a.Computed = true
	}
	name := programName(program.value)
	if a.isDenied(name) && !a.isExempt(name, program, args) {
		a.denyProgram(name, args)
	}
	a.OnlyReads = a.OnlyReads && onlyReads(program, args)
	a.checkForms(name, args)
	if !a.noteRestore(program, args) {
		a.nestedCommands(name, args)
	}
}

func (a *analysis) denyProgram(name string, args []word) {
	reason := name + " is a denied program"
	switch {
	case name == "chmod":
		reason += ", except as `chmod +x FILE` on a file of the project"
	case name == "curl" && !a.strict && !a.ownDenials && !fetchesLoopback(args):
		reason += ", except for the sandbox's own localhost"
	}
	switch {
	case !a.ownDenials && a.harmlessIfContained(name, args):
		a.denyUnlessContained(reason, name)
	case a.Denied == "" || a.HarmlessIfContained:
		a.Denied, a.Program, a.HarmlessIfContained = reason, name, false
	}
}

func (a *analysis) isDenied(name string) bool {
	return slices.ContainsFunc(a.denied, func(pattern string) bool {
		if pattern != "" && name != "" && 'a' <= pattern[0] && pattern[0] <= 'z' && pattern[0] != name[0] {
			return false // The first letter rules out nearly all, in far less time.
		}
		ok, _ := path.Match(strings.ToLower(pattern), name) // a bad pattern matches nothing
		return ok
	})
}

// isExempt reports whether this use of a denied program is allowed.
func (a *analysis) isExempt(name string, program word, args []word) bool {
	switch name {
	case "chmod":
		return a.makesExecutable(args)
	case "service": // a common name for what a project builds
		return strings.Contains(program.value, "/") && a.inProject(a.resolve(program))
	}
	return false
}

// makesExecutable reports whether chmod only adds x to files of the project.
func (a *analysis) makesExecutable(args []word) bool {
	opts, operands := parseOptions(args, "")
	if len(operands) < 2 || strings.TrimLeft(operands[0].value, "ugoa") != "+x" {
		return false
	}
	if slices.ContainsFunc(opts, func(o option) bool { return !o.is("-c -f -v --changes --quiet --silent --verbose") }) {
		return false
	}
	for _, operand := range operands[1:] {
		if file := a.resolve(operand); !path.IsAbs(file) {
			a.Computed = true
		} else if !a.inProject(file) {
			return false
		}
	}
	return true
}

// nestedCommands judges the commands that a program would itself run.
func (a *analysis) nestedCommands(name string, args []word) {
	switch {
	case name == "git":
		a.git(args)
	case strings.HasPrefix(name, "git-"):
		a.git(append([]word{literal(name[len("git-"):])}, args...))
	case name == "find":
		a.find(args)
	case name == "xargs":
		a.xargs(args)
	case name == "eval":
		a.script(join(skipDoubleDash(args)))
	case name == "trap":
		if _, operands := leadingOptions(args, ""); len(operands) > 1 {
			a.subshell(func() { a.script(operands[0]) })
		}
	case name == "alias":
		for _, arg := range args {
			if alias, _, ok := strings.Cut(arg.value, "="); ok {
				a.subshell(func() { a.script(arg.after(alias + "=")) })
			}
		}
	case name == "source" || name == ".":
		if len(args) > 0 {
			a.scriptFile(args[0])
		}
	case among(name, shells):
		a.subshell(func() { a.shell(args) })
	case among(name, otherShells):
		// Read as Bash, the script may show a denial, but cannot be shown to be safe.
		err := a.err
		a.subshell(func() { a.shell(args) })
		a.err, a.Computed = err, true
	case isInterpreter(name):
		if _, operands := leadingOptions(args, ""); len(operands) == 0 || isStdin(operands[0]) {
			a.Opaque = a.Opaque || len(args) == 0 || a.stdin != word{}
		}
	default:
		a.unwrap(name, args)
	}
}

// shell judges a run of bash or its like.
func (a *analysis) shell(args []word) {
	args = slices.Clone(args)
	for i, arg := range args {
		if among(arg.value, "+o +O +e +u +x") {
			args[i] = literal("-" + arg.value[1:])
		}
	}
	opts, operands := leadingOptions(args, "-o -O --rcfile --init-file")
	switch {
	case opts.has("-c"):
		if len(operands) > 0 {
			a.script(operands[0])
		}
	case opts.has("--version --help"):
	case opts.has("-s") || len(operands) == 0:
		a.scriptFile(literal("-"))
	case !opts.has("-n"):
		a.scriptFile(operands[0])
	}
}

func isStdin(file word) bool {
	return among(file.value, "- /dev/stdin") || among(path.Dir(file.value), "/dev/fd /proc/self/fd")
}

// scriptFile judges a file that a shell runs, as far as the line itself shows it.
func (a *analysis) scriptFile(file word) {
	if !file.known() {
		a.Computed = true
	}
	if isStdin(file) {
		script := a.stdin
		a.stdin, a.Opaque = word{}, true
		a.script(script)
	}
}

// script judges text that is handed to a shell. Even if part of it is computed,
// the known part may be enough to deny it.
func (a *analysis) script(w word) {
	if !a.spendStep() || !a.mayReread(len(w.text)) {
		return
	}
	a.depth++
	err := a.source(w.text)
	a.depth--
	switch {
	case !w.known():
		a.Computed = true
	case err != nil && a.err == nil:
		a.err = fmt.Errorf("in the nested script %.200q: %w", w.text, err)
	}
}
