package snapshot

import (
	"crypto/rand"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"belay/internal/workspace"
)

// NewProtected returns the protected paths that the latest scan found and the last
// snapshot lacks. Those in installed packages are left out, as no tool obeys them.
func (t *Tracker) NewProtected() (paths []string) {
	indirect := t.indirectlyProtected()
	for _, it := range t.seen {
		if !t.topProtected(it) && !slices.Contains(indirect, it.Path) || t.inSnapshot(it) {
			continue
		}
		if _, saved := t.ws.WrittenSince(t.writesAtSnapshot, it.Path); saved {
			continue
		}
		_, rel, _ := t.ws.Split(it.Path)
		if !strings.Contains("/"+rel, "/node_modules/") && !strings.Contains(rel, "/site-packages/") {
			paths = append(paths, it.Path)
		}
	}
	slices.Sort(paths)
	return slices.DeleteFunc(slices.Clone(paths), func(path string) bool { return workspace.Within(filepath.Dir(path), paths...) })
}

// inSnapshot reports whether the last snapshot has the item, or has it as a repository
// that has since moved with its folder. A link that was replaced is another.
func (t *Tracker) inSnapshot(it *item) bool {
	if old, ok := t.base[it.Path]; ok && old.Mode.Type() == it.Mode.Type() && (it.Mode&fs.ModeSymlink == 0 || old.Stamp == it.Stamp) {
		return true
	}
	for _, old := range t.base {
		if old.Kind == repository && it.Kind == repository && it.wasMovedFrom(old) {
			return true
		}
	}
	return false
}

// Quarantine moves a path out of the project into the folder to, and says where it
// then is. If that folder is on another file system, it stays in the project
// under a name that no program acts on. Nothing is ever deleted.
func Quarantine(ws *workspace.Workspace, path, to string) (at string, putBack func() error, err error) {
	rootPath, _, _ := ws.Split(path)
	// The move goes by way of the project's root, the only folder that is sure not to be a link.
	name := "held-" + strings.ToLower(rand.Text()[:8]) + "-" + strings.ReplaceAll(filepath.Base(path), ".", "_")
	aside, outside := filepath.Join(rootPath, ".belay-"+name), filepath.Join(to, name)
	if err := ws.Rename(path, aside); err != nil {
		return "", nil, ws.PathError(path, err)
	}
	_ = os.MkdirAll(to, 0o700) // If this fails, so does the rename.
	at = outside
	if err := os.Rename(aside, outside); err != nil {
		at = aside
	}
	return at, func() error {
		if err := os.Rename(at, aside); err != nil && at != aside {
			return err
		}
		return ws.Rename(aside, path)
	}, nil
}
