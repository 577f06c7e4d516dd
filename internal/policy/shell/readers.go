package shell

import (
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"belay/internal/filetree"
)

// This file guesses which commands only read. They run where the kernel refuses writes, so
// a wrong guess makes a command fail, and harms nothing.

const (
	// filters can neither write a file nor run a program, whatever their arguments say.
	filters = "cat head tail wc grep egrep fgrep cut tr nl tac rev paste column fold expand comm cmp diff jq " +
		"ls pwd echo true false sleep"
	// inspectors only read, as people use them.
	inspectors = "cd pushd popd test [ : set read break continue exit printf seq expr basename dirname realpath readlink " +
		"stat file du df which whereis type date id whoami uname nproc od hexdump strings join fmt zcat zgrep " +
		"md5sum sha1sum sha256sum sha512sum shasum cksum base64 export local"
	// launchers do nothing but run another command, which is judged for itself.
	launchers = "xargs timeout nice command builtin stdbuf"
	// toolchains only read when they are asked for their version.
	toolchains = "node npm python python3 pip ruby perl java cargo rustc gcc clang make"
	// gitReaders are the subcommands of git that need no remote, and have a use that changes nothing.
	gitReaders = "status diff log show blame annotate grep shortlog whatchanged describe reflog branch tag stash config " +
		"rev-parse rev-list ls-files ls-tree cat-file show-ref show-branch for-each-ref merge-base name-rev cherry range-diff " +
		"diff-tree diff-files diff-index count-objects check-ignore check-attr symbolic-ref remote worktree submodule version"
)

var (
	// sedPrints matches a script of sed's that has no command to write a file or run a program.
	sedPrints = sync.OnceValue(func() *regexp.Regexp {
		const address = `([\d\s,$!~+]|/(\\.|[^/\\])*/I?)*`
		var commands []string
		for _, d := range []string{"/", `\|`, "#", "@", ":", ","} {
			text := `(\\.|[^\\` + d + `])*` + d
			commands = append(commands, "s"+d+text+text+`[gpiI\d]*\s*([;}\n]|$)`)
		}
		return regexp.MustCompile(`^(` + address + `([{};=dDgGhHlnNpPqQx]|` + strings.Join(commands, "|") + `))*\s*$`)
	})
	// awkActs matches a program of awk's that may write a file or run a command.
	awkActs = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?s)system|getline|@|printf?\b("(\\.|[^"\\])*"|[^"}])*[>|]`)
	})
)

// onlyReads reports whether a program changes nothing itself.
func onlyReads(program word, args []word) bool {
	name, ok := systemProgram(program.value)
	if !ok {
		return false
	}
	if len(args) == 1 && (args[0].value == "--version" && among(name, toolchains) || name == "go" && args[0].value == "version") {
		return true
	}
	switch name {
	case "git":
		return gitOnlyReads(args)
	case "sed":
		return sedOnlyReads(args)
	case "awk", "gawk":
		opts, operands := leadingOptions(args, "-F -v")
		plain := !slices.ContainsFunc(opts, func(o option) bool { return !o.is("-F -v") })
		return plain && len(operands) > 0 && operands[0].known() && !awkActs().MatchString(operands[0].value)
	case "find":
		return !slices.ContainsFunc(args, func(w word) bool { return among(w.value, "-delete -fls -fprint -fprint0 -fprintf") })
	case "sort":
		return lacksOptions(args, "-k -t -S", "-o --output --compress-program")
	case "rg":
		return lacksOptions(args, "-e -g -t", "--pre --hostname-bin")
	case "fd":
		return lacksOptions(args, "-e -E -t", "-x -X --exec --exec-batch")
	case "tree":
		return lacksOptions(args, "-I -L -P", "-o -R")
	case "uniq", "xxd": // A second operand is a file to write.
		_, operands := parseOptions(args, "-f -s -l -w")
		return len(operands) < 2
	case "bash", "sh":
		return len(args) > 1 && args[0].value == "-c"
	}
	return among(name, filters) || among(name, inspectors) || among(name, launchers)
}

// systemProgram returns a program's name, unless it is called by a path that is not the system's.
func systemProgram(file string) (name string, ok bool) {
	dir, name := path.Split(file)
	return name, dir == "" || among(dir, "/bin/ /usr/bin/")
}

// lacksOptions reports whether args hold none of some options. Those in valued take a value.
func lacksOptions(args []word, valued, unwanted string) bool {
	opts, _ := parseOptions(args, valued)
	return !opts.has(unwanted)
}

func gitOnlyReads(args []word) bool {
	global, rest := leadingOptions(args, gitValued)
	if len(rest) == 0 {
		return global.has("--version")
	}
	name := rest[0].value
	sub, _ := gitSubcommand(name)
	opts, operands := parseOptions(rest[1:], sub.valued)
	asksRemote := name == "remote" && len(operands) > 0 && operands[0].value == "show"
	return among(name, gitReaders) && sub.writes != nil && !sub.writes(opts, operands) && !opts.has(sub.unsafe) && !asksRemote
}

func sedOnlyReads(args []word) bool {
	opts, operands := parseOptions(args, "-e -f --expression --file")
	scripts := opts.values("-e --expression")
	if len(scripts) == 0 {
		scripts = operands[:min(1, len(operands))]
	}
	return !opts.has("-i -f --in-place --file") && !slices.ContainsFunc(scripts, func(script word) bool {
		return !sedPrints().MatchString(strings.ReplaceAll(script.value, unknown, "1")) // A variable there is most often a line's number.
	})
}

// namesPerBoxFolder reports whether a word names something in a folder of which the read-only view has its own copy.
func namesPerBoxFolder(word string) bool {
	return filetree.Within(word, "/proc", "/var/tmp", "/dev/shm")
}
