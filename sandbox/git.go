package sandbox

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"belay/internal/git"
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
			guarded = append(guarded, p.foreignWorktrees(dir)...)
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
func (s *Sandbox) removeNewUnsafeGitPaths(ctx context.Context, p *plan, out io.Writer) error {
	for _, dir := range p.gitDirs {
		if err := restoreAccess(dir); err != nil {
			return err
		}
		for _, path := range unsafeGitPaths(dir) {
			newWorktree := filepath.Base(path) == "commondir" && resolve(path) == path &&
				filepath.Dir(filepath.Dir(path)) == filepath.Join(dir, "worktrees") && readSmall(path) == "../..\n"
			if slices.Contains(p.knownUnsafe, path) || newWorktree || s.host.runsNothing(ctx, p.git, path) {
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

// runsNothing reports whether a path that [unsafeGitPaths] lists is as a new repository has it.
func (h *host) runsNothing(ctx context.Context, g git.Git, path string) bool {
	if filepath.Base(path) == "config" {
		return h.isHarmlessConfig(ctx, g, path)
	}
	hooks, err := os.ReadDir(path)
	return filepath.Base(path) == "hooks" && resolve(path) == path && err == nil &&
		!slices.ContainsFunc(hooks, func(hook os.DirEntry) bool { return !strings.HasSuffix(hook.Name(), ".sample") })
}

// IsHarmlessRepository reports whether a .git that a command has made can make git run nothing.
func (s *Sandbox) IsHarmlessRepository(ctx context.Context, dotGit string) bool {
	dir, g := s.host.gitDir(dotGit), git.Find(s.cfg.Environ, s.cfg.Roots)
	if dir != dotGit { // The folder of a worktree or a submodule has been checked with its parent's.
		parent, name, _ := strings.Cut(dir, "/.git/")
		owned := strings.HasPrefix(name, "modules/") || strings.HasPrefix(name, "worktrees/")
		isListed := owned && slices.Contains(s.host.roots, parent) && slices.ContainsFunc(unsafeGitPaths(parent+"/.git"), func(path string) bool { return filepath.Dir(path) == dir })
		return dir != "" && !s.host.inProject(dir) || isListed
	}
	return !slices.ContainsFunc(unsafeGitPaths(dir), func(path string) bool { return !s.host.runsNothing(ctx, g, path) })
}

// foreignWorktrees lists the records of the worktrees that commands cannot see. Git would
// take those for gone, and prune them with all that is staged there.
func (h *host) foreignWorktrees(dir string) (records []string) {
	entries, _ := os.ReadDir(filepath.Join(dir, "worktrees"))
	for _, entry := range entries {
		record := filepath.Join(dir, "worktrees", entry.Name())
		dotGit := resolve(absFrom(record, strings.TrimSpace(readSmall(filepath.Join(record, "gitdir")))))
		if exists(dotGit) && !h.inProject(dotGit) && dotGit != record {
			records = append(records, record)
		}
	}
	return records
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
