package workspace

import (
	"context"
	"strings"

	"belay/internal/filetree"
)

// HasRef reports whether the repository around a folder of the project has a branch or a
// tag of some name, here or on a remote.
func (w *Workspace) HasRef(ctx context.Context, dir, name string) bool {
	if !filetree.Within(dir, w.Roots()...) {
		return false
	}
	for ref := range strings.FieldsSeq(w.git().Text(ctx, dir, "for-each-ref", "--format=%(refname)")) {
		if strings.HasSuffix(ref, "/"+name) {
			return true
		}
	}
	return false
}

// HasStaged reports whether the index of that repository differs from its HEAD.
func (w *Workspace) HasStaged(ctx context.Context, dir string) bool {
	return filetree.Within(dir, w.Roots()...) && w.git().Text(ctx, dir, "diff-index", "--cached", "--name-only", "--ignore-submodules=dirty", "HEAD") != ""
}

// Remotes returns the names and addresses of the project's remotes.
func (w *Workspace) Remotes(ctx context.Context) []string {
	return strings.Fields(w.git().Text(ctx, w.Root(), "remote", "-v"))
}
