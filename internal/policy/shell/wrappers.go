package shell

import (
	"cmp"
	"slices"
	"strings"
)

// A wrapper is a program whose arguments end in another command.
type wrapper struct {
	valued string // its options that take a value
	script string // of those, the ones whose value is a script
	chdir  string // and the ones whose value is the folder to run in
	inert  string // options with which it runs nothing
	skip   int    // how many operands come before the command
	joins  bool   // it joins the command's words and hands them to a shell
}

var wrappers = map[string]wrapper{
	"builtin":    {},
	"busybox":    {},
	"caffeinate": {valued: "-t -w"},
	"chronic":    {},
	"chroot":     {skip: 1},
	"chrt":       {skip: 1, inert: "-p --pid"},
	"command":    {inert: "-v -V"},
	"doas":       {valued: "-u -C"},
	"env":        {valued: "-a -u -C -S --argv0 --unset --chdir --split-string", chdir: "-C --chdir"},
	"exec":       {valued: "-a"},
	"fakeroot":   {valued: "-i -s -l"},
	"flock":      {valued: "-c -w -E --command --timeout --wait --conflict-exit-code", script: "-c --command", skip: 1},
	"ionice":     {valued: "-c -n --class --classdata", inert: "-p --pid"},
	"ltrace":     {valued: "-e -o -p -s -u"},
	"nice":       {valued: "-n --adjustment"},
	"nohup":      {},
	"parallel":   {valued: "-a -j -n -I -N -P --jobs", joins: true},
	"script":     {valued: "-c --command", script: "-c --command", skip: 1},
	"setsid":     {},
	"stdbuf":     {valued: "-i -o -e --input --output --error"},
	"strace":     {valued: "-e -o -p -s -u -E -P --output"},
	"su":         {valued: "-c -g -s --command --group --shell", script: "-c --command", skip: 1},
	"sudo":       {valued: "-g -p -u -C -D --group --prompt --user --chdir", chdir: "-D --chdir"},
	"taskset":    {skip: 1, inert: "-p --pid"},
	"time":       {valued: "-f -o --format --output"},
	"timeout":    {valued: "-k -s --kill-after --signal", skip: 1},
	"toybox":     {},
	"unbuffer":   {},
	"unshare":    {valued: "-w -R -S -G --wd --root"},
	"watch":      {valued: "-n --interval", joins: true},
	"xvfb-run":   {valued: "-e -f -n -p -s --server-args --server-num"},

	"bundle exec": {},
	"conda run":   {valued: "-n -p --name --prefix --cwd"},
	"pipenv run":  {},
	"pnpm exec":   {},
	"poetry run":  {},
	"uv run":      {valued: "-p -w --python --with --extra --group --package --project --directory --env-file"},
}

// unwrap judges the command that name runs, if name is a wrapper.
func (a *analysis) unwrap(name string, args []word) {
	w, ok := wrappers[name]
	if !ok && len(args) > 0 {
		w, ok = wrappers[name+" "+args[0].value]
		args = args[1:]
	}
	if !ok {
		return
	}
	opts, command := leadingOptions(args, w.valued)
	if w.skip > 0 && len(command) > 0 {
		var more options
		more, command = leadingOptions(command[w.skip:], w.valued)
		opts = append(opts, more...)
	}
	if opts.has(w.inert) {
		return
	}
	for len(command) > 0 && (command[0].value == "-" || strings.Contains(command[0].value, "=")) {
		command = command[1:] // the environment that env and sudo set
	}
	for _, dir := range opts.values(w.chdir) {
		defer func(outer string) { a.dir = outer }(a.dir)
		a.dir = a.resolve(dir)
	}
	for _, script := range opts.values(w.script) {
		a.subshell(func() { a.script(script) })
	}
	switch split := opts.values("-S --split-string"); {
	case name == "env" && len(split) > 0:
		a.script(join(slices.Concat([]word{literal("env")}, split, command)))
	case w.joins:
		a.subshell(func() { a.script(join(command)) })
	default:
		a.run(command)
	}
}

// xargs judges the command that xargs builds, with arguments that are not known.
func (a *analysis) xargs(args []word) {
	opts, command := leadingOptions(args, "-a -d -n -s -E -I -J -L -P --arg-file --delimiter --max-args --max-chars --max-procs")
	if len(command) == 0 {
		return
	}
	marks := opts.values("-i -I -J --replace")
	if len(marks) == 0 {
		a.run(append(slices.Clip(command), computed()))
		return
	}
	a.run(replace(command, cmp.Or(marks[0].value, "{}"), unknown))
}

// replace returns words with value in the place of mark.
func replace(words []word, mark, value string) []word {
	words = slices.Clone(words)
	for i := range words {
		words[i].value = strings.ReplaceAll(words[i].value, mark, value)
	}
	return words
}

// find judges the actions of find. Until a test narrows the search, they apply to
// the whole of each starting point.
func (a *analysis) find(args []word) {
	for len(args) > 0 && among(args[0].value, "-H -L -P") {
		args = args[1:]
	}
	var starts []word
	for len(args) > 0 && !isOption(args[0]) && !among(args[0].value, "( !") {
		starts, args = append(starts, args[0]), args[1:]
	}
	if len(starts) == 0 {
		starts = []word{literal(".")}
	}
	var below word
	for ; len(args) > 0; args = args[1:] {
		switch primary := args[0].value; {
		case primary == "-delete":
			for _, start := range starts {
				if !a.spendStep() {
					return
				}
				a.run([]word{literal("rm"), literal("-r"), start.plus(below)})
			}
		case among(primary, "-exec -execdir -ok -okdir"):
			end := 1
			for end < len(args) && args[end].value != ";" && (args[end].value != "+" || args[end-1].value != "{}") {
				end++
			}
			size := len(join(args[1:end]).value)
			for _, start := range starts {
				if !a.spendStep() || !a.mayReread(size) {
					return
				}
				command := replace(args[1:end], "{}", start.plus(below).value)
				a.Computed = a.Computed || end > 1 && strings.Contains(args[1].value, "{}")
				a.run(command)
			}
			args = args[end-1:]
		case isOption(args[0]) && !among(primary, "-depth -maxdepth -mindepth -mount -xdev -type -print -print0"):
			below = word{value: "/" + unknown}
		}
	}
}
