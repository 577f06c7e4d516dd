package workspace

import (
	"crypto/rand"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Intruders returns the protected paths that the latest scan found and the last
// snapshot lacks. Those in installed packages steer nothing, and do not count.
func (t *Tracker) Intruders() (paths []string) {
	indirect := t.indirect()
	for _, it := range t.seen {
		if !t.topProtected(it) && !slices.Contains(indirect, it.Path) || t.had(it) {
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
	return slices.DeleteFunc(slices.Clone(paths), func(path string) bool { return Within(filepath.Dir(path), paths...) })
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

// TakeOut moves a path out of the project into the folder to, and says where it
// then is. If that folder is on another file system, it stays in the project
// under a name that means nothing to any program. Nothing is ever deleted.
func (w *Workspace) TakeOut(path, to string) (at string, putBack func() error, err error) {
	rootPath, rel, _ := w.split(path)
	// Only the project's own folder is sure to be no link, so the way leads by it.
	name := "held-" + strings.ToLower(rand.Text()[:8]) + "-" + strings.ReplaceAll(filepath.Base(path), ".", "_")
	aside, outside := filepath.Join(rootPath, ".belay-"+name), filepath.Join(to, name)
	if err := rename(rootPath, rel, filepath.Base(aside)); err != nil {
		return "", nil, w.fault(path, err)
	}
	if at = aside; os.MkdirAll(to, 0o700) == nil && os.Rename(aside, outside) == nil {
		at = outside
	}
	return at, func() error {
		if err := os.Rename(at, aside); err != nil && at != aside {
			return err
		}
		return rename(rootPath, filepath.Base(aside), rel)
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
