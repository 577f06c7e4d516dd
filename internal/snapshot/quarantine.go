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
// snapshot lacks. Those in installed packages steer nothing, and do not count.
func (t *Tracker) NewProtected() (paths []string) {
	indirect := t.indirect()
	for _, it := range t.seen {
		if !t.topProtected(it) && !slices.Contains(indirect, it.Path) || t.had(it) {
			continue
		}
		if _, saved := t.ws.WrittenSince(t.known, it.Path); saved {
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

// Quarantine moves a path out of the project into the folder to, and says where it
// then is. If that folder is on another file system, it stays in the project
// under a name that means nothing to any program. Nothing is ever deleted.
func Quarantine(ws *workspace.Workspace, path, to string) (at string, putBack func() error, err error) {
	rootPath, _, _ := ws.Split(path)
	// Only the project's own folder is sure to be no link, so the way leads by it.
	name := "held-" + strings.ToLower(rand.Text()[:8]) + "-" + strings.ReplaceAll(filepath.Base(path), ".", "_")
	aside, outside := filepath.Join(rootPath, ".belay-"+name), filepath.Join(to, name)
	if err := ws.Rename(path, aside); err != nil {
		return "", nil, ws.PathError(path, err)
	}
	if at = aside; os.MkdirAll(to, 0o700) == nil && os.Rename(aside, outside) == nil {
		at = outside
	}
	return at, func() error {
		if err := os.Rename(at, aside); err != nil && at != aside {
			return err
		}
		return ws.Rename(aside, path)
	}, nil
}
