package workspace

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"belay/internal/policy"
	"belay/internal/secrets"
)

// A Survey lists what needs guarding in a project.
type Survey struct {
	// Protected are the protected paths that exist, and what they link to.
	Protected []string
	// Dotenv are the .env files.
	Dotenv []string
}

// Within reports whether path is, or lies in, one of some others.
func Within(path string, others ...string) bool {
	return slices.ContainsFunc(others, func(other string) bool {
		rest, ok := strings.CutPrefix(path, other)
		return ok && (rest == "" || rest[0] == filepath.Separator)
	})
}

// Protected reports whether a path is protected by its name.
func (w *Workspace) Protected(path string) bool {
	_, rel, _ := w.split(path)
	return policy.Protected(rel)
}

// Survey looks through the whole project, ignored files too, except for the
// ignored folders that tools rebuild.
func (w *Workspace) Survey(ctx context.Context) (Survey, error) {
	var s Survey
	for _, root := range w.roots {
		dir, err := os.OpenRoot(root)
		if err != nil {
			return s, err
		}
		w.survey(ctx, &s, dir, root, nil, nil)
		dir.Close()
	}
	return s, ctx.Err()
}

func (w *Workspace) survey(ctx context.Context, s *Survey, dir *os.Root, path string, rules ignoreRules, at []string) {
	entries, _ := fs.ReadDir(dir.FS(), ".")
	rules = rules.with(dir, at)
	for _, e := range entries {
		sub, subAt := filepath.Join(path, e.Name()), append(slices.Clip(at), e.Name())
		switch {
		case ctx.Err() != nil:
			return
		case policy.Protected(strings.Join(subAt, "/")):
			s.Protected = append(s.Protected, sub)
			if target, err := w.Resolve(sub); err == nil && target != sub {
				s.Protected = append(s.Protected, target)
			}
		case !e.IsDir():
			if secrets.IsDotenv(e.Name()) {
				s.Dotenv = append(s.Dotenv, sub)
			}
		case !rebuilt(e.Name()) || !rules.ignore(subAt, true):
			if subDir, err := descend(dir, e.Name()); err == nil {
				w.survey(ctx, s, subDir, sub, rules, subAt)
				subDir.Close()
			}
		}
	}
}

// rebuilt reports whether a folder of this name is one that tools make again.
func rebuilt(name string) bool {
	switch name {
	case "node_modules", "target", ".venv", "venv", "__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache",
		".tox", ".nox", ".gradle", ".next", ".nuxt", ".turbo", ".parcel-cache", ".svelte-kit", ".zig-cache", "_build", "build", "dist":
		return true
	}
	return false
}
