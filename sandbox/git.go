package sandbox

import (
	"fmt"
	"io"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"belay/internal/filetree"
	"belay/internal/plain"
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
			p.keepRepository(dir)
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

// keepRepository makes sure that git will still take dir for a repository. Otherwise git would
// try the project's own folder as one, and read a config file there.
func (p *planner) keepRepository(dir string) {
	for _, name := range []string{"objects", "refs"} {
		if path := filepath.Join(dir, name); isDir(path) && resolve(path) == path {
			p.add(opPin, path, path)
		}
	}
	p.heads[dir] = readSmall(filepath.Join(dir, "HEAD")) // Git replaces that file, so no mount can hold it.
	p.knownWorktrees = append(p.knownWorktrees, worktreeRecords(dir)...)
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
			if filetree.Within(path, root) {
				args = append(args, path)
			}
		}
		for _, name := range p.git.List(p.ctx, root, args...) {
			tracked = append(tracked, filepath.Join(root, name))
		}
	}
	return slices.DeleteFunc(slices.Clone(paths), func(path string) bool {
		return slices.ContainsFunc(tracked, func(file string) bool { return filetree.Within(file, path) })
	})
}

// foreignWorktrees lists the records of the worktrees that commands cannot see. Git would
// take those for gone, and prune them with all that is staged there.
func (h *host) foreignWorktrees(dir string) []string {
	return slices.DeleteFunc(worktreeRecords(dir), func(record string) bool {
		dotGit := resolve(dotGitOf(record))
		return !exists(dotGit) || h.inProject(dotGit) || dotGit == record
	})
}

// worktreeRecords lists the folders in which a repository keeps the state of its further worktrees.
func worktreeRecords(dir string) (records []string) {
	for _, name := range listNames(filepath.Join(dir, "worktrees")) {
		records = append(records, filepath.Join(dir, "worktrees", name))
	}
	return records
}

// dotGitOf returns the .git file of the worktree that a record stands for.
func dotGitOf(record string) string {
	return absFrom(record, strings.TrimSpace(readSmall(filepath.Join(record, "gitdir"))))
}

// dropLostWorktrees removes the new records of worktrees that have gone with the command's box, and says
// so on out. It reports whether there were any. One in /tmp lasts for the session.
func (s *Sandbox) dropLostWorktrees(p *plan, out io.Writer) (lost bool) {
	for _, dir := range p.gitDirs {
		for _, record := range worktreeRecords(dir) {
			work := filepath.Dir(dotGitOf(record))
			if slices.Contains(p.knownWorktrees, record) || s.host.inProject(work) || isDir(work) || filetree.Within(work, "/tmp") {
				continue
			}
			_ = removeFrom(dir, record) // If it stays, git prunes it later.
			fmt.Fprintf(out, "\nbelay: the worktree %s did not last, as it is outside the project\n", plain.Line(work))
			lost = true
		}
	}
	return lost
}
