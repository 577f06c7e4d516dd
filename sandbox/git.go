package sandbox

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"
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
		case dir == "" || withinAny(dir, p.gitDirs):
		case write:
			p.add(opWrite, dir, dir)
			p.stamp(dir)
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
		if back := strings.TrimSpace(readSmall(filepath.Join(dir, "gitdir"))); back != "" && resolve(filepath.Dir(from(dir, back))) == work {
			return filepath.Dir(filepath.Dir(dir))
		}
	default:
		back := regexp.MustCompile(`(?m)^\s*worktree\s*=\s*"?(.*?)"?\s*$`).FindStringSubmatch(readSmall(filepath.Join(dir, "config")))
		if back != nil && resolve(from(dir, back[1])) == work {
			return dir
		}
	}
	return ""
}

// levers lists what exists in a git folder that could make git run code, in
// those of its submodules and worktrees too.
func levers(dir string) []string {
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
	return slices.Concat(found, nestedLevers(filepath.Join(dir, "modules")), nestedLevers(filepath.Join(dir, "worktrees")))
}

func runsCommands(todo string) bool {
	text := readSmall(todo)
	if info, err := os.Stat(todo); err != nil || info.Size() != int64(len(text)) {
		return true // what cannot be read cannot be trusted
	}
	return regexp.MustCompile(`(?m)^\s*(x|exec)\s`).MatchString(text)
}

// nestedLevers looks for git folders below dir. A submodule's name may have
// slashes in it, and a link could lead to a folder that commands can write.
func nestedLevers(dir string) []string {
	info, err := os.Lstat(dir)
	if err != nil || info.Mode().IsRegular() {
		return nil
	}
	entries, err := os.ReadDir(dir)
	if err != nil || !info.IsDir() {
		return []string{dir}
	}
	if exists(filepath.Join(dir, "HEAD")) && filepath.Base(dir) != "modules" && filepath.Base(dir) != "worktrees" {
		return levers(dir)
	}
	var found []string
	for _, entry := range entries {
		found = append(found, nestedLevers(filepath.Join(dir, entry.Name()))...)
	}
	return found
}

// disarm removes the levers that a command with git writes has made, and says
// so on out. Only a path that exists can be made read-only beforehand.
func (p *plan) disarm(out io.Writer) error {
	for _, dir := range p.gitDirs {
		if err := restoreAccess(dir); err != nil {
			return err
		}
		for _, path := range levers(dir) {
			newWorktree := filepath.Base(path) == "commondir" && resolve(path) == path &&
				filepath.Dir(filepath.Dir(path)) == filepath.Join(dir, "worktrees") && readSmall(path) == "../..\n"
			if slices.Contains(p.levers, path) || newWorktree {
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

// untracked returns those of paths in which git tracks nothing.
func (p *planner) untracked(paths []string) []string {
	var tracked []string
	for _, root := range p.roots {
		args := []string{"--literal-pathspecs", "ls-files", "-z", "--recurse-submodules", "--", ".git"} // never all files
		for _, path := range paths {
			if within(path, root) {
				args = append(args, path)
			}
		}
		for _, name := range p.git(p.ctx, root, args...) {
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
func (p *planner) addGitSettings() {
	const wanted = `^(user\.(name|email)|init\.defaultbranch|core\.(autocrlf|eol|excludesfile)|` +
		`pull\.(rebase|ff)|push\.(default|autosetupremote)|(commit|tag)\.gpgsign)$`

	// Upkeep detaches itself, and would be killed midway with its command.
	config := "[safe]\ndirectory = *\n[gc]\nauto = 0\n[maintenance]\nauto = false\n"
	ignore := join(p.dir("XDG_CONFIG_HOME", ".config"), "git/ignore")
	quote := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`)
	for _, entry := range p.git(p.ctx, p.roots[0], "config", "--global", "--includes", "-z", "--get-regexp", wanted) {
		key, value, hasValue := strings.Cut(entry, "\n")
		section, name, _ := strings.Cut(key, ".")
		if !hasValue {
			value = "true"
		}
		if name == "excludesfile" {
			ignore = from(p.home, strings.TrimPrefix(value, "~/"))
		} else {
			config += fmt.Sprintf("[%s]\n%s = \"%s\"\n", section, name, quote.Replace(value))
		}
	}
	p.addFile(filepath.Join(p.guest, ".gitconfig"), config)
	p.addFile(filepath.Join(p.guest, ".config/git/ignore"), p.read(ignore))
}

// git asks the host's git a question whose answer is a list ended by NULs. If
// there is no git or no answer, the list is empty.
func (h *host) git(ctx context.Context, dir string, args ...string) []string {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	for _, bin := range filepath.SplitList(h.env["PATH"]) {
		git, _ := h.trace(join(bin, "git")) // never the project's own
		if git == "" || isDir(git) {
			continue
		}
		// The monitor is the one program that reading the index can start.
		cmd := exec.CommandContext(ctx, git, append([]string{"-c", "core.fsmonitor="}, args...)...)
		cmd.Dir, cmd.Env = dir, append(pairs(h.env), "GIT_NO_LAZY_FETCH=1", "GIT_ALLOW_PROTOCOL=")
		out, _ := cmd.Output()
		return strings.FieldsFunc(string(out), func(r rune) bool { return r == 0 })
	}
	return nil
}
