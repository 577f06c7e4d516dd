package shell

// A subcommand describes one of git's subcommands.
type subcommand struct {
	valued string // its options that take a value, where that could be misread
	script string // of those, the ones whose value git hands to a shell
	unsafe string // other options that run a program, or write where they are told
	writes writeTest
}

// A writeTest reports whether a use changes the repository. Nil means always.
type writeTest func(opts options, operands []word) bool

// gitSubcommand describes a subcommand, and reports whether it is one that runs
// no other program by itself. Any other may be an alias, and counts as a write.
func gitSubcommand(name string) (sub subcommand, plain bool) {
	switch name {
	case "status", "blame", "annotate", "describe", "rev-parse", "ls-files", "ls-tree", "cat-file", "show-ref",
		"show-branch", "for-each-ref", "merge-base", "name-rev", "cherry", "count-objects", "check-ignore",
		"check-attr", "check-mailmap", "check-ref-format", "verify-commit", "verify-tag", "verify-pack",
		"patch-id", "stripspace", "var", "version":
		return subcommand{writes: never}, true
	case "diff", "log", "show", "shortlog", "whatchanged", "rev-list", "range-diff", "diff-tree", "diff-files", "diff-index":
		return subcommand{unsafe: "--output --ext-diff", writes: never}, true
	case "grep":
		return subcommand{valued: "-e -f", unsafe: "-O --open-files-in-pager", writes: never}, true
	case "ls-remote":
		return subcommand{valued: "--upload-pack --exec", script: "--upload-pack --exec", writes: never}, true
	case "help", "archive", "format-patch", "bundle", "merge-file":
		return subcommand{writes: never}, false
	case "difftool":
		return subcommand{valued: "-x --extcmd", script: "-x --extcmd", writes: never}, false

	case "add", "rm", "mv", "checkout", "switch", "restore", "reset", "am", "gc", "prune", "repack",
		"pack-refs", "update-index", "update-ref", "read-tree", "write-tree", "commit-tree":
		return subcommand{}, true
	case "init":
		return subcommand{unsafe: "--template --separate-git-dir"}, true
	case "commit":
		return subcommand{valued: "-m -F --message --file"}, true
	case "merge", "pull":
		return subcommand{valued: "-m -s -X --strategy --upload-pack", script: "--upload-pack"}, true
	case "cherry-pick", "revert":
		return subcommand{valued: "-m -X --strategy"}, true
	case "rebase":
		return subcommand{valued: "-s -x -X --strategy --exec --onto", script: "-x --exec"}, true
	case "fetch":
		return subcommand{valued: "--upload-pack", script: "--upload-pack"}, true
	case "push", "send-pack":
		return subcommand{valued: "-o --push-option --receive-pack --exec", script: "--receive-pack --exec"}, true
	case "clone":
		return subcommand{valued: "-b -o -u --upload-pack", script: "-u --upload-pack", unsafe: "-c --config --template --separate-git-dir"}, true

	case "apply":
		return subcommand{unsafe: "--unsafe-paths", writes: whenOptionGiven("-3 -N --3way --cached --index --intent-to-add")}, true
	case "hash-object":
		return subcommand{writes: whenOptionGiven("-w")}, true
	case "fsck":
		return subcommand{writes: whenOptionGiven("--lost-found")}, true
	case "clean":
		return subcommand{valued: "-e --exclude", writes: func(opts options, _ []word) bool { return !isDryRun(opts) }}, true
	case "symbolic-ref":
		return subcommand{writes: func(opts options, operands []word) bool { return len(operands) > 1 || opts.has("-d --delete") }}, true
	case "branch":
		return subcommand{valued: "--sort --format", writes: unlessListing(
			"-a -r -l --all --remotes --list --contains --no-contains --merged --no-merged --points-at",
			"-c -C -d -D -f -m -M -u --copy --delete --force --move --set-upstream-to --unset-upstream --edit-description")}, true
	case "tag":
		return subcommand{valued: "-m -F --message --sort --format", writes: unlessListing(
			"-l -n -v --list --verify --contains --no-contains --merged --no-merged --points-at", "-d --delete")}, true
	case "config":
		return subcommand{valued: "-f --file --type --default", writes: configWrites}, true
	case "stash":
		return subcommand{valued: "-m --message", unsafe: "--output --ext-diff", writes: func(_ options, operands []word) bool {
			return len(operands) == 0 || !among(operands[0].value, "list show")
		}}, true
	case "reflog":
		return subcommand{unsafe: "--output --ext-diff", writes: func(_ options, operands []word) bool {
			return len(operands) > 0 && among(operands[0].value, "expire delete drop write")
		}}, true
	case "lfs":
		return subcommand{writes: func(_ options, operands []word) bool {
			return len(operands) > 0 && !among(operands[0].value, "env ls-files status version pointer track untrack")
		}}, false
	case "remote", "worktree", "submodule", "notes", "bisect", "sparse-checkout":
		return subcommand{writes: func(_ options, operands []word) bool {
			return len(operands) > 0 && !among(operands[0].value, "list show get-url status summary log")
		}}, true
	}
	return subcommand{}, false
}

func never(options, []word) bool { return false }

func isDryRun(opts options) bool { return opts.has("-n --dry-run") && !opts.has("--no-dry-run") }

func whenOptionGiven(set string) writeTest {
	return func(opts options, _ []word) bool { return opts.has(set) }
}

// unlessListing suits branch and tag, where an operand is a name to create
// unless an option makes it a pattern to list.
func unlessListing(listing, changing string) writeTest {
	return func(opts options, operands []word) bool {
		return opts.has(changing) || len(operands) > 0 && !opts.has(listing)
	}
}

func configWrites(opts options, operands []word) bool {
	switch {
	case opts.has("-e --edit --add --replace-all --unset --unset-all --rename-section --remove-section"):
		return true
	case opts.has("-l --list --get --get-all --get-regexp --get-urlmatch"), len(operands) == 0:
		return false
	case among(operands[0].value, "get list"):
		return false
	}
	return len(operands) > 1 || operands[0].value == "edit"
}
