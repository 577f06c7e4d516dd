// Package gitconfig says which of git's settings a command may change. The user's own git
// runs outside the sandbox, so no setting may name a program or another file of settings.
// The package also quotes settings, and does no I/O.
package gitconfig

import (
	"slices"
	"strings"
)

// In these lists, a star stands for a subsection, such as the name of a branch.
const (
	plain = `user.name user.email user.useconfigonly author.name author.email committer.name committer.email
		core.repositoryformatversion core.filemode core.bare core.logallrefupdates core.ignorecase core.precomposeunicode
		core.symlinks core.autocrlf core.eol core.safecrlf core.quotepath core.whitespace core.longpaths core.abbrev
		core.sparsecheckout core.sparsecheckoutcone extensions.objectformat extensions.refstorage init.defaultbranch
		branch.*.merge branch.*.rebase branch.*.description branch.*.vscode-merge-base branch.autosetupmerge branch.sort
		branch.*.gh-merge-base branch.*.github-pr-owner-number branch.*.github-pr-base-branch
		remote.*.fetch remote.*.tagopt remote.*.prune remote.*.gh-resolved fetch.prune
		pull.rebase pull.ff push.default push.autosetupremote push.followtags merge.ff merge.conflictstyle
		rebase.autostash rebase.autosquash rebase.updaterefs rerere.enabled commit.gpgsign commit.verbose tag.gpgsign tag.sort
		diff.renames diff.algorithm diff.colormoved log.date status.short status.branch color.ui advice.detachedhead
		submodule.*.active submodule.active submodule.*.branch lfs.repositoryformatversion`
	// sources are addresses that git only fetches from, which runs nothing there.
	sources = `submodule.*.url`
	// destinations are addresses, or names of remotes, that git pushes to.
	destinations = `remote.*.url remote.*.pushurl remote.pushdefault branch.*.remote branch.*.pushremote`
)

// Harmless reports whether a setting can make git run no program.
func Harmless(key, value string) bool {
	if listed(key, sources) || listed(key, destinations) {
		return !strings.HasPrefix(value, "-") && !namesHelper(value)
	}
	return listed(key, plain)
}

// MayRemove reports whether a setting is one of those that git removes with their branch or remote.
func MayRemove(key string) bool {
	return strings.Count(key, ".") > 1 && (strings.HasPrefix(key, "branch.") || strings.HasPrefix(key, "remote."))
}

// IsDestination reports whether a setting says where pushes go. A push to a folder runs the
// hooks there, and any push hands over the code.
func IsDestination(key string) bool { return listed(key, destinations) }

// Quote returns a value, or the name of a subsection, as it is written in a config file.
func Quote(text string) string {
	return `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`).Replace(text) + `"`
}

// namesHelper reports an address for which git would run the program git-remote-NAME.
func namesHelper(address string) bool {
	if scheme, _, found := strings.Cut(address, "://"); found {
		return !slices.Contains([]string{"http", "https", "ssh", "git", "file"}, scheme)
	}
	return strings.Contains(address, "::")
}

func listed(key, list string) bool {
	if first, last := strings.Index(key, "."), strings.LastIndex(key, "."); first < last {
		key = key[:first] + ".*" + key[last:]
	}
	return slices.Contains(strings.Fields(list), strings.ToLower(key))
}
