package workspace

import (
	"cmp"
	"context"
	"crypto/rand"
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

// Intruders returns the protected paths that the latest scan found and the last
// snapshot lacks. Those in installed packages steer nothing, and do not count.
func (t *Tracker) Intruders() (paths []string) {
	for _, it := range t.seen {
		if !t.topProtected(it) || t.had(it) {
			continue
		}
		if _, saved := t.w.known.since(t.known, it.Path); saved {
			continue
		}
		_, rel, _ := t.w.split(it.Path)
		if !strings.Contains("/"+rel, "/node_modules/") && !strings.Contains(rel, "/site-packages/") {
			paths = append(paths, it.Path)
		}
	}
	slices.Sort(paths)
	return paths
}

// had reports whether the last snapshot has the item, or has it as a repository
// that has since moved with its folder. A link that was replaced is another.
func (t *Tracker) had(it *item) bool {
	if old, ok := t.base[it.Path]; ok && old.Mode.Type() == it.Mode.Type() && (it.Mode&fs.ModeSymlink == 0 || old.Stamp == it.Stamp) {
		return true
	}
	for _, old := range t.base {
		if old.Kind == repository && it.Kind == repository && it.wasAt(old) {
			return true
		}
	}
	return false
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

// TakeOut moves a path out of the project into the folder to, and says where it
// then is. If that folder is on another file system, it stays in the project
// under a name that means nothing to any program. Nothing is ever deleted.
func (w *Workspace) TakeOut(path, to string) (at string, putBack func() error, err error) {
	rootPath, rel, _ := w.split(path)
	// Only the project's own folder is sure to be no link, so the way leads by it.
	name := "held-" + strings.ToLower(rand.Text()[:8])
	aside, outside := filepath.Join(rootPath, ".belay-"+name), filepath.Join(to, name)
	if err := rename(rootPath, rel, filepath.Base(aside)); err != nil {
		return "", nil, w.fault(path, err)
	}
	if at = aside; os.MkdirAll(to, 0o700) == nil && os.Rename(aside, outside) == nil {
		at = outside
	}
	return at, func() error {
		if at == outside {
			err = os.Rename(outside, aside)
		}
		return cmp.Or(err, rename(rootPath, filepath.Base(aside), rel))
	}, nil
}

// rename moves something within a root, to a name that is free.
func rename(rootPath, from, to string) error {
	root, err := os.OpenRoot(rootPath)
	if err != nil {
		return err
	}
	defer root.Close()
	if _, err := root.Lstat(to); err == nil {
		return fs.ErrExist
	}
	return root.Rename(from, to)
}
