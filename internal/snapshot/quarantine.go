package snapshot

import (
	"context"
	"crypto/rand"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"belay/internal/filetree"
	"belay/internal/trace"
	"belay/internal/workspace"
)

// NewProtected returns the protected paths that the latest scan found and the last
// snapshot lacks, unless someone else made them. Those in installed packages are left out,
// as no tool obeys them.
func (t *Tracker) NewProtected(ctx context.Context, tr trace.Trace) (paths []string) {
	protected := slices.DeleteFunc(slices.Clone(t.notable), func(it *item) bool { return !t.topProtected(it) })
	for _, path := range t.indirectlyProtected() {
		if it := t.find(path); it != nil && !t.topProtected(it) {
			protected = append(protected, it)
		}
	}
	for _, it := range protected {
		if t.wasThere(it) {
			continue
		}
		if _, saved := t.ws.WrittenSince(t.writesAtSnapshot, it.Path); saved {
			continue
		}
		_, rel, _ := t.ws.Split(it.Path)
		installed := slices.ContainsFunc([]string{"/node_modules/", "/site-packages/", "/.venv/src/", "/venv/src/"}, func(folder string) bool { return strings.Contains("/"+rel, folder) })
		if !installed && !t.madeByOthers(ctx, tr, it) {
			paths = append(paths, it.Path)
		}
	}
	slices.Sort(paths)
	return slices.DeleteFunc(slices.Clone(paths), func(path string) bool { return filetree.Within(filepath.Dir(path), paths...) })
}

// madeByOthers reports a new protected path that is surely not a command's. As it could
// make other programs run code, its absence from the trace is not proof enough.
func (t *Tracker) madeByOthers(ctx context.Context, tr trace.Trace, it *item) bool {
	if by, _ := t.attribute(tr, it.Path, it); by != Others {
		return false
	}
	for path := range tr.Writes {
		if filetree.Within(path, it.Path) {
			return false
		}
	}
	born := workspace.Born(it.Path)
	return len(tr.Creations) == 0 || born.After(t.snapshotAt) && !tr.MayHaveCreated(born) || t.ws.Committed(ctx, it.Path, t.ws.Commits(ctx), false)
}

// wasThere reports whether the last snapshot has the item, or has it as a repository
// that has since moved with its folder. A link that was replaced is another.
func (t *Tracker) wasThere(it *item) bool {
	if old, ok := t.base[it.Path]; ok && old.Mode.Type() == it.Mode.Type() && (it.Mode&fs.ModeSymlink == 0 || old.Stamp == it.Stamp) {
		return true
	}
	if it.Kind != repository {
		return false
	}
	for _, old := range t.base {
		if old.Kind == repository && it.wasMovedFrom(old) {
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

// bringBack returns a file or folder from quarantine to its path, if it is there unchanged.
func bringBack(ws *workspace.Workspace, f workspace.File, quarantineDir string) bool {
	dir, err := workspace.OpenFolder(quarantineDir)
	if err != nil {
		return false
	}
	defer dir.Close()
	entries, _ := dir.List() // What cannot be listed cannot be brought back.
	for _, entry := range entries {
		name := entry.Name
		if stamp, err := dir.Stamp(name); err == nil && stamp.Identity() == f.Unstored {
			root, _, _ := ws.Split(f.Path)
			aside := filepath.Join(root, ".belay-"+name)
			return os.Rename(filepath.Join(quarantineDir, name), aside) == nil && ws.Rename(aside, f.Path) == nil
		}
	}
	return false
}
