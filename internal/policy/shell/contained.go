package shell

import (
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"belay/internal/filetree"
)

// Some uses of denied programs can do no harm inside the sandbox. This file picks them out.

// harmlessIfContained reports whether a use of a denied program is one of those.
func (a *analysis) harmlessIfContained(name string, args []word) bool {
	switch name {
	case "chmod":
		return a.changesOwnModes(args)
	case "curl":
		return fetchesLoopback(args)
	}
	return false
}

var (
	setsID = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^0*[2-7][0-7]{3}$|[+=][rwxXt]*s`) })
	// loopbackURL allows a variable for the port, and in the path.
	loopbackURL = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?is)^(https?://)?(localhost|127\.0\.0\.1|0\.0\.0\.0|\[::1\])(:[\d\x00]+)?([/?#].*)?$`)
	})
)

// changesOwnModes reports whether chmod gives ordinary modes to files of the project or of /tmp.
func (a *analysis) changesOwnModes(args []word) bool {
	opts, operands := parseOptions(args, "")
	if !opts.has("-r -w -x --reference") { // Otherwise an option was the mode.
		if len(operands) == 0 || setsID().MatchString(operands[0].value) {
			return false
		}
		operands = operands[1:]
	}
	return !slices.ContainsFunc(operands, func(operand word) bool {
		file := a.resolve(operand)
		return path.IsAbs(file) && !a.inProject(file) && !filetree.Within(file, "/tmp")
	})
}

// fetchesLoopback reports whether all of curl's addresses are on the loopback.
func fetchesLoopback(args []word) bool {
	const (
		reroutes = "-x -K --proxy --preproxy --config --resolve --connect-to --unix-socket --abstract-unix-socket --socks4 --socks5"
		valued   = "-A -b -c -d -D -e -F -H -m -o -r -T -u -w -X --url --header --request --output --write-out --user --user-agent " +
			"--data --data-raw --data-binary --data-urlencode --json --form --form-string --upload-file --cookie --cookie-jar --referer " +
			"--dump-header --range --max-time --connect-timeout --retry --retry-delay --retry-max-time --max-redirs --noproxy --cacert"
	)
	// --head is an option of its own, and no short way to write --header.
	args = slices.DeleteFunc(slices.Clone(args), func(w word) bool { return w.value == "--head" })
	opts, operands := parseOptions(args, valued)
	urls := slices.Concat(operands, opts.values("--url"))
	rerouted := slices.ContainsFunc(opts, func(o option) bool { return o.is(reroutes) || strings.HasPrefix(o.name, "--socks") })
	return len(urls) > 0 && !rerouted && !slices.ContainsFunc(urls, func(w word) bool { return !loopbackURL().MatchString(w.value) })
}
