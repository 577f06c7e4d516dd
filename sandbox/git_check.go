package sandbox

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"belay/internal/git"
)

// The user's own git runs outside the sandbox. This file makes sure that a command with git
// writes has left nothing that would make it run code.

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

// checkGitDirs puts right what a command has done to the git folders that it could write, and says so on out.
func (s *Sandbox) checkGitDirs(ctx context.Context, p *plan, out io.Writer) (err error) {
	for _, dir := range p.gitDirs {
		err = errors.Join(err, restoreRepository(dir, p.heads[dir], out), s.removeNewUnsafeGitPaths(ctx, p, dir, out))
	}
	return err
}

// restoreRepository undoes what would keep git from taking dir for a repository.
func restoreRepository(dir, head string, out io.Writer) error {
	path := filepath.Join(dir, "HEAD")
	err := errors.Join(restoreAccess(dir), restoreAccess(filepath.Join(dir, "objects")), restoreAccess(filepath.Join(dir, "refs")))
	isValid := regexp.MustCompile(`^(ref: refs/|[[:xdigit:]]{40})`).MatchString
	if !isValid(head) || resolve(path) == path && isValid(readSmall(path)) {
		return err
	}
	fmt.Fprintf(out, "\nbelay: restored %s, which the command had left unreadable to git\n", path)
	if removeErr := removeFrom(dir, path); removeErr != nil {
		return errors.Join(err, removeErr)
	}
	return errors.Join(err, os.WriteFile(path, []byte(head), 0o644))
}

// removeNewUnsafeGitPaths removes the unsafe paths that a command has made. Only a path that
// exists can be made read-only beforehand.
func (s *Sandbox) removeNewUnsafeGitPaths(ctx context.Context, p *plan, dir string, out io.Writer) error {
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
	if dir != dotGit { // The folder of a worktree or a submodule has been checked with that of its root.
		return dir != "" && slices.ContainsFunc(s.host.roots, func(root string) bool {
			owner := s.host.gitDir(filepath.Join(root, ".git"))
			return owner != "" && slices.ContainsFunc(unsafeGitPaths(owner), func(path string) bool { return filepath.Dir(path) == dir })
		})
	}
	return !slices.ContainsFunc(unsafeGitPaths(dir), func(path string) bool { return !s.host.runsNothing(ctx, g, path) })
}

// restoreAccess undoes a command's locking of a folder against its owner.
func restoreAccess(dir string) error {
	info, err := os.Lstat(dir)
	if err != nil || !info.IsDir() || info.Mode()&0o700 == 0o700 {
		return nil //nolint:nilerr // The folder of a worktree has no objects.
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
