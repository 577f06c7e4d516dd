package shell

import (
	"regexp"
	"slices"
	"strings"
	"sync"
)

// A rule for `go test` should cover the ways in which people write that. This file says
// which words and commands of a line leave its meaning as it is. Where the line has rights
// beyond the sandbox, which every command in it shares, fewer do.

// presentation holds the variables that are known to make no program run another.
const presentation = "CI NO_COLOR FORCE_COLOR TERM COLUMNS LANG LC_ALL TZ NODE_ENV"

var (
	plainAssignment = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^\w+=(\w[\w.,:*-]*)?$`) })
	// savesStatus matches an assignment of the last exit code, as in rc=$?.
	savesStatus = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^\w+=\$\?$`) })
	// namesProgram matches the variables whose value is commonly a program, or says where to find one.
	namesProgram = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?i)^(ENV|BASH_\w+|LD_\w+|DYLD_\w+|GIT_\w+|CC|CXX|AR|LD|RUSTC|MAKE|` +
			`\w*(PATH|HOME|SHELL|PAGER|EDITOR|VISUAL|BROWSER|FLAGS|OPTS|OPT|OPTIONS|WRAPPER|RUNNER|COMMAND|CMD|PROG|CONFIG\w*))$`)
	})
)

// WithoutHarmlessPrefix returns a command without the timeout and the harmless variables before it.
func WithoutHarmlessPrefix(words []string, hasRights bool) []string {
	for len(words) > 1 {
		name, _, _ := strings.Cut(words[0], "=")
		switch {
		case plainAssignment().MatchString(words[0]) && (among(name, presentation) || !hasRights && !namesProgram().MatchString(name)):
			words = words[1:]
		case among(words[0], gitSilencers):
			words = words[1:]
		case words[0] == "env" && plainAssignment().MatchString(words[1]):
			words = words[1:]
		case words[0] == "timeout":
			_, rest := leadingOptions(literals(words[1:]), wrappers["timeout"].valued)
			// After the time comes the command. A variable before it could hide another.
			if len(rest) < 2 || isOption(rest[1]) || strings.ContainsAny(strings.Join(words[:len(words)-len(rest)+1], " "), "$*?[{") {
				return words
			}
			words = words[len(words)-len(rest)+1:]
		default:
			return words
		}
	}
	return words
}

// IsCompanion reports whether one of a report's Commands needs no rule of its own, as it only
// changes the folder, shapes the output or passes on an exit code.
func (r Report) IsCompanion(words []string, confined, hasRights bool) bool {
	if len(words) == 0 {
		return false
	}
	name, args := words[0], literals(words[1:])
	asWritten := !slices.ContainsFunc(words, func(w string) bool { return r.expanded[w] })
	readsGit := name == "git" && asWritten && len(args) > 0 && !isOption(args[0]) && gitOnlyReads(args)
	switch {
	case name == "cd":
		return !hasRights || !r.leavesProject
	case !confined:
		return asWritten && readsNoFile(name, args)
	case hasRights && r.GitWrite:
		return readsGit || among(name, gitCompanions+" echo true")
	case among(name, filters):
		return true
	case hasRights, among(name, launchers+" find bash sh export local read printf set"):
		return false // These run other commands, or set variables.
	case name == "git":
		return readsGit
	case name == "exit":
		return true
	case savesStatus().MatchString(name):
		return len(args) == 0 && !namesProgram().MatchString(strings.TrimSuffix(name, "=$?"))
	}
	return asWritten && !strings.Contains(name, "/") && onlyReads(literal(name), args)
}

// readsNoFile reports whether a command only filters its input, or prints its arguments.
func readsNoFile(name string, args []word) bool {
	opts, operands := parseOptions(args, "-n")
	switch name {
	case "head", "tail":
		return len(operands) == 0
	case "grep":
		opts, operands = parseOptions(args, "")
		return len(operands) == 1 && !slices.ContainsFunc(opts, func(o option) bool { return !among(o.name, "-c -E -F -i -n -q -v -w") })
	case "wc":
		return len(operands) == 0 && !opts.has("--files0-from")
	}
	return among(name, "echo true")
}

// noteExpansions remembers the words of a command that the shell will not pass on as they are written.
func (a *analysis) noteExpansions(args argv) {
	braces := !slices.Equal(texts(args.written), texts(args.fields))
	for _, w := range args.written {
		if w.glob || w.text != w.value || braces && strings.Contains(w.text, "{") {
			a.expanded[w.text] = true
		}
	}
}

func literals(texts []string) []word {
	words := make([]word, len(texts))
	for i, text := range texts {
		words[i] = literal(text)
	}
	return words
}
