package sandbox

import (
	"fmt"
	"io"
	"os"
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
			p.knownUnsafe = append(p.knownUnsafe, unsafeGitPaths(dir)...)
		case p.inProject(dir):
			guarded = append(guarded, dir)
		default:
			p.add(opRead, dir, dir)
		}
	}
	return append(guarded, p.knownUnsafe...)
}

// gitDir returns the folder that holds the repository of a .git entry, or "".
// The project can write anything in a .git file, so a folder outside the project counts
// only if it names that worktree or submodule in return.
func (h *host) gitDir(dotGit string) string {
	work := filepath.Dir(dotGit)
	dir := resolve(dotGit)
	if name, ok := strings.CutPrefix(readSmall(dotGit), "gitdir:"); ok {
		dir = resolve(absFrom(work, strings.TrimSpace(name)))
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
		if isDir(filepath.Join(common, "objects")) && resolve(filepath.Dir(absFrom(dir, back))) == work {
			return common
		}
	default:
		back := regexp.MustCompile(`(?m)^\s*worktree\s*=\s*"?(.*?)"?\s*$`).FindStringSubmatch(readSmall(filepath.Join(dir, "config")))
		if back != nil && resolve(absFrom(dir, back[1])) == work {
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

// unsafeGitPaths lists what can make git run code in a git folder, and in those of its
// submodules and worktrees. The user's git runs unconfined, so no command may write these.
func unsafeGitPaths(dir string) []string {
	var found []string
	for _, name := range []string{"config", "config.worktree", "hooks", "commondir"} {
		if path := filepath.Join(dir, name); exists(path) {
			found = append(found, path)
		}
	}
	todo := filepath.Join(dir, "rebase-merge", "git-rebase-todo")
	if exists(todo) && (resolve(todo) != todo || runsCommands(todo)) {
		found = append(found, todo)
	}
	return slices.Concat(found, nestedUnsafeGitPaths(filepath.Join(dir, "modules")), nestedUnsafeGitPaths(filepath.Join(dir, "worktrees")))
}

func runsCommands(todo string) bool {
	text := readSmall(todo)
	if info, err := os.Stat(todo); err != nil || info.Size() != int64(len(text)) {
		return true // what cannot be read cannot be trusted
	}
	return regexp.MustCompile(`(?m)^\s*(x|exec)\s`).MatchString(text)
}

// nestedUnsafeGitPaths looks for git folders below dir. A submodule's name may have
// slashes in it, and a link could lead to a folder that commands can write.
func nestedUnsafeGitPaths(dir string) []string {
	info, err := os.Lstat(dir)
	if err != nil || info.Mode().IsRegular() {
		return nil
	}
	entries, err := os.ReadDir(dir)
	if err != nil || !info.IsDir() {
		return []string{dir}
	}
	if exists(filepath.Join(dir, "HEAD")) && filepath.Base(dir) != "modules" && filepath.Base(dir) != "worktrees" {
		return unsafeGitPaths(dir)
	}
	var found []string
	for _, entry := range entries {
		found = append(found, nestedUnsafeGitPaths(filepath.Join(dir, entry.Name()))...)
	}
	return found
}

// removeNewUnsafeGitPaths removes the unsafe paths that a command with git writes has made, and says
// so on out. Only a path that exists can be made read-only beforehand.
func (p *plan) removeNewUnsafeGitPaths(out io.Writer) error {
	for _, dir := range p.gitDirs {
		if err := restoreAccess(dir); err != nil {
			return err
		}
		for _, path := range unsafeGitPaths(dir) {
			newWorktree := filepath.Base(path) == "commondir" && resolve(path) == path &&
				filepath.Dir(filepath.Dir(path)) == filepath.Join(dir, "worktrees") && readSmall(path) == "../..\n"
			if slices.Contains(p.knownUnsafe, path) || newWorktree {
				continue
			}
			if err := removeFrom(dir, path); err != nil {
				return fmt.Errorf("the command made %s, which could make git run code: remove it by hand: %w", path, err)
			}
			fmt.Fprintf(out, "\nbelay: removed %s, which could make git run code outside the sandbox\n", path)
		}
	}
	return nil
}

// restoreAccess undoes a command's locking of dir against its owner.
func restoreAccess(dir string) error {
	info, err := os.Stat(dir)
	if err != nil || info.Mode()&0o700 == 0o700 {
		return err
	}
	return os.Chmod(dir, info.Mode()|0o700)
}

// removeFrom removes path, following no link out of dir.
func removeFrom(dir, path string) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	return root.RemoveAll(path[len(dir)+1:])
}

// addGitSettings gives commands the user's name and those of their settings
// that shape a commit, but none that holds a credential or names a program. A
// wish for signed commits is kept, so that git fails rather than ignore it.
func (p *planner) addGitSettings(cmd Command) {
	const wanted = `^(user\.(name|email)|init\.defaultbranch|core\.(autocrlf|eol|excludesfile)|` +
		`pull\.(rebase|ff)|push\.(default|autosetupremote)|(commit|tag)\.gpgsign)$`

	// Git's maintenance detaches itself, and would be killed midway with its command.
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
			ignore = absFrom(p.home, strings.TrimPrefix(value, "~/"))
		} else {
			fmt.Fprintf(&config, "[%s]\n%s = \"%s\"\n", section, name, quote.Replace(value))
		}
	}
	p.addSettings(".gitconfig", config.String())
	p.addSettings(".config/git/ignore", p.read(ignore)+p.maskedIgnoreRules(cmd))
}

// maskedIgnoreRules returns ignore rules for the masked files, or git would record their
// placeholders with `add -A` and `stash -u`.
func (p *planner) maskedIgnoreRules(cmd Command) (rules string) {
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

// forceRealGit keeps the right to write git's folders for the real git: an
// earlier command may have left a program of that name on the PATH, or settings
// in the private home that name one.
func (p *planner) forceRealGit() {
	p.vars["GIT_CONFIG_GLOBAL"] = filepath.Join(p.guest, ".gitconfig")
	if p.kind == Native && p.git.Path != "" {
		p.add(opLink, p.git.Path, "/.git-path/git")
		p.vars["PATH"] = "/.git-path:" + p.vars["PATH"]
	}
}
