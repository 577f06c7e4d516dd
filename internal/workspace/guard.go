package workspace

import (
	"context"
	"io/fs"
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
	// Oversized is what undo could not bring back, for its size.
	Oversized []string
	// Dotenv are the .env files.
	Dotenv []string
}

// Survey scans the project once.
func (w *Workspace) Survey(ctx context.Context) (Survey, error) {
	t := w.NewTracker(nil)
	err := t.Judge(ctx)
	return t.Survey(), err
}

// Survey reads the latest scan.
func (t *Tracker) Survey() (s Survey) {
	for _, it := range t.seen {
		switch {
		case t.topProtected(it):
			s.Protected = append(s.Protected, it.Path)
			if target, err := t.w.Resolve(it.Path); err == nil && target != it.Path {
				s.Protected = append(s.Protected, target)
			}
		case it.Kind == oversized && !it.Made:
			s.Oversized = append(s.Oversized, it.Path)
		case it.notable && !it.Mode.IsDir() && secrets.IsDotenv(it.name):
			s.Dotenv = append(s.Dotenv, it.Path)
		}
	}
	for _, paths := range [][]string{s.Protected, s.Oversized, s.Dotenv} {
		slices.Sort(paths)
	}
	return s
}

// notable picks out the few names that a survey has to look at.
func notable(name string) bool {
	return secrets.IsDotenv(name) || policy.Protected(".github/"+name) || policy.Protected(name+"/workflows")
}

// topProtected reports whether an item is protected and its folder is not. A link
// called .github counts, as it could lead to any workflows.
func (t *Tracker) topProtected(it *item) bool {
	if !it.notable {
		return false
	}
	path := it.Path
	if it.Mode&fs.ModeSymlink != 0 {
		path = filepath.Join(path, "workflows")
	}
	return t.w.Protected(path) && !t.w.Protected(filepath.Dir(it.Path))
}

// Protected reports whether a path is protected by its name.
func (w *Workspace) Protected(path string) bool {
	_, rel, _ := w.split(path)
	return policy.Protected(rel)
}

// Within reports whether path is, or lies in, one of some others.
func Within(path string, others ...string) bool {
	return slices.ContainsFunc(others, func(other string) bool {
		rest, ok := strings.CutPrefix(path, other)
		return ok && (rest == "" || rest[0] == filepath.Separator)
	})
}
