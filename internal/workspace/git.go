package workspace

import (
	"context"
	"os/exec"
	"path/filepath"
	"strings"
)

// git runs a query in one of the project's folders, and returns its output, or
// nothing if it fails. The only program that a repository's config could start
// for such a query is switched off.
func git(ctx context.Context, root string, args ...string) string {
	cmd := exec.CommandContext(ctx, "git", append([]string{"-c", "core.fsmonitor=false", "-c", "safe.bareRepository=explicit", "--literal-pathspecs"}, args...)...)
	cmd.Dir = root
	out, err := cmd.Output()
	if err != nil {
		return ""
	}
	return strings.TrimSpace(string(out))
}

// Tracked reports whether git tracks a file.
func (w *Workspace) Tracked(ctx context.Context, path string) bool {
	root, rel, _ := w.split(path)
	return git(ctx, root, "ls-files", "--", rel) != ""
}

// Head returns the commit and the branch that are checked out, or nothing.
func (w *Workspace) Head(ctx context.Context) string {
	return git(ctx, w.Root(), "rev-parse", "HEAD", "--symbolic-full-name", "HEAD")
}

// Family names a project together with its other git worktrees: by the main one.
func Family(root string) string {
	follow := func(dir, name string) string {
		f, _ := New([]string{dir}, nil).Read(filepath.Join(dir, name))
		target := strings.TrimSpace(strings.TrimPrefix(f.Text, "gitdir:"))
		if !filepath.IsAbs(target) {
			target = filepath.Join(dir, target)
		}
		target, _ = Real(target)
		return target
	}
	// The repository must name this worktree too: anyone can write a .git file.
	own := follow(root, ".git")
	if own == root || follow(own, "gitdir") != filepath.Join(root, ".git") {
		return root
	}
	return strings.TrimSuffix(filepath.Dir(filepath.Dir(own)), string(filepath.Separator)+".git")
}
