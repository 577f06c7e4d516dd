package sandbox

import (
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// addGit shows the git folders behind the given .git entries, and returns the
// paths that must be guarded.
func (p *planner) addGit(dotGits []string, write bool) (guarded []string) {
	slices.Sort(dotGits)
	for _, dotGit := range slices.Compact(dotGits) {
		if !isDir(dotGit) {
			guarded = append(guarded, dotGit) // it says where the folder is
		}
		dir := p.gitDir(dotGit)
		switch {
		case dir == "" || slices.Contains(p.gitDirs, dir):
		case write:
			p.add(opWrite, dir, dir)
			p.gitDirs = append(p.gitDirs, dir)
			p.levers = append(p.levers, levers(dir)...)
		case p.inProject(dir):
			guarded = append(guarded, dir)
		default:
			p.add(opRead, dir, dir)
		}
	}
	return append(guarded, p.levers...)
}

// gitDir returns the folder that holds the repository of a .git entry, or "".
// A .git file is the project's own word, so a folder outside the project counts
// only if it names that worktree or submodule in return.
func (h *host) gitDir(dotGit string) string {
	work := filepath.Dir(dotGit)
	dir := resolve(dotGit)
	if name, ok := strings.CutPrefix(readSmall(dotGit), "gitdir:"); ok {
		dir = resolve(from(work, strings.TrimSpace(name)))
	}
	switch {
	case !isDir(dir):
		return ""
	case h.inProject(dir):
		if dir == dotGit || exists(filepath.Join(dir, "HEAD")) && !slices.Contains(h.roots, dir) {
			return dir
		}
	case filepath.Base(filepath.Dir(dir)) == "worktrees":
		common, back := filepath.Dir(filepath.Dir(dir)), strings.TrimSpace(readSmall(filepath.Join(dir, "gitdir")))
		if isDir(filepath.Join(common, "objects")) && resolve(filepath.Dir(from(dir, back))) == work {
			return common
		}
	default:
		back := regexp.MustCompile(`(?m)^\s*worktree\s*=\s*"?(.*?)"?\s*$`).FindStringSubmatch(readSmall(filepath.Join(dir, "config")))
		if back != nil && resolve(from(dir, back[1])) == work {
			return dir
		}
	}
	return ""
}

// untracked returns those of paths in which git tracks nothing.
func (p *planner) untracked(paths []string) []string {
	var tracked []string
	for _, root := range p.roots {
		args := []string{"ls-files", "-z", "--recurse-submodules", "--", ".git"} // never all files
		for _, path := range paths {
			if within(path, root) {
				args = append(args, path)
			}
		}
		for _, name := range p.git.List(p.ctx, root, args...) {
			tracked = append(tracked, filepath.Join(root, name))
		}
	}
	return slices.DeleteFunc(slices.Clone(paths), func(path string) bool {
		return slices.ContainsFunc(tracked, func(file string) bool { return within(file, path) })
	})
}

// addGitSettings gives commands the user's name and those of their settings
// that shape a commit, but none that holds a credential or names a program. A
// wish for signed commits is kept, so that git fails rather than ignore it.
func (p *planner) addGitSettings(cmd Command) {
	const wanted = `^(user\.(name|email)|init\.defaultbranch|core\.(autocrlf|eol|excludesfile)|` +
		`pull\.(rebase|ff)|push\.(default|autosetupremote)|(commit|tag)\.gpgsign)$`

	// Upkeep detaches itself, and would be killed midway with its command.
	var config strings.Builder
	config.WriteString("[safe]\ndirectory = *\n[gc]\nauto = 0\n[maintenance]\nauto = false\n")
	ignore := join(p.dir("XDG_CONFIG_HOME", ".config"), "git/ignore")
	quote := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`)
	for _, entry := range p.git.List(p.ctx, p.roots[0], "config", "--global", "--includes", "-z", "--get-regexp", wanted) {
		key, value, hasValue := strings.Cut(entry, "\n")
		section, name, _ := strings.Cut(key, ".")
		if !hasValue {
			value = "true"
		}
		if name == "excludesfile" {
			ignore = from(p.home, strings.TrimPrefix(value, "~/"))
		} else {
			fmt.Fprintf(&config, "[%s]\n%s = \"%s\"\n", section, name, quote.Replace(value))
		}
	}
	p.addSettings(".gitconfig", config.String())
	p.addSettings(".config/git/ignore", p.read(ignore)+p.unrecorded(cmd))
}

// unrecorded returns ignore rules for the masked files, or git would record their
// placeholders with `add -A` and `stash -u`.
func (p *planner) unrecorded(cmd Command) (rules string) {
	escape := strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`, " ", `\ `, "\n", "?")
	for path := range cmd.View.Masked {
		for _, root := range p.roots {
			if cmd.GitWrite && within(path, root) {
				rules += "\n" + escape.Replace(path[len(root):]) + "\n"
			}
		}
	}
	return rules
}

// reserveGit keeps the right to write git's folders for the real git: an
// earlier command may have left a program of that name on the PATH, or settings
// in the private home that name one.
func (p *planner) reserveGit() {
	p.vars["GIT_CONFIG_GLOBAL"] = filepath.Join(p.guest, ".gitconfig")
	if p.kind == Native && p.git.Path != "" {
		p.add(opLink, p.git.Path, "/.git-path/git")
		p.vars["PATH"] = "/.git-path:" + p.vars["PATH"]
	}
}
