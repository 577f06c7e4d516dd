package sandbox

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
)

// A lever is something in a git folder that can make git run code. The user's
// git runs outside the sandbox, so no command may set one.

// levers lists those in a git folder, and in its submodules' and worktrees'.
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
