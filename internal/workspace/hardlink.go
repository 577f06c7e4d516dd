package workspace

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"
)

// A write in place reaches every name of a file, and a file does not say where its other
// names are. So Belay looks for them in the project, and keeps the link only if it finds all.

// A linkIndex remembers where the project's hard links were, so that to write many such
// files takes one walk.
type linkIndex struct {
	mu    sync.Mutex
	files map[uint64]linkedFile // by inode
}

type linkedFile struct {
	paths []string
	ctime int64 // It changes when the file gains or loses a name.
}

// mayWriteInPlace reports whether every name of the file at path, which info describes, is
// in the project, and none is protected unless path is.
func (w *Workspace) mayWriteInPlace(path string, info fs.FileInfo) bool {
	w.links.mu.Lock()
	defer w.links.mu.Unlock()
	known := w.links.files[inode(info)]
	if w.countWritableNames(path, info, known.paths) == linkCount(info) {
		return true
	}
	if known.paths != nil && known.ctime == w.ctime(path) {
		return false
	}
	w.links.files = map[uint64]linkedFile{}
	for _, root := range w.Roots() {
		dir, err := OpenFolder(root)
		if err == nil {
			w.links.addFolder(dir, root)
			dir.Close()
		}
	}
	return w.countWritableNames(path, info, w.links.files[inode(info)].paths) == linkCount(info)
}

func (w *Workspace) ctime(path string) int64 {
	dir, err := w.folder(filepath.Dir(path))
	if err != nil {
		return 0
	}
	defer dir.Close()
	stamp, _ := dir.Stamp(filepath.Base(path))
	return stamp.Ctime
}

// addFolder notes the hard links in and below a folder, whether git ignores them or not.
func (x *linkIndex) addFolder(dir Folder, path string) {
	entries, _ := dir.List() // A name that is missed counts as one outside the project.
	for _, entry := range entries {
		name := entry.Name
		stamp, err := dir.Stamp(name)
		switch {
		case err != nil:
		case stamp.Shared != 0:
			x.files[stamp.Shared] = linkedFile{append(x.files[stamp.Shared].paths, filepath.Join(path, name)), stamp.Ctime}
		case stamp.Mode.IsDir() && name != ".git":
			sub, err := dir.Open(name)
			if err == nil {
				x.addFolder(sub, filepath.Join(path, name))
				sub.Close()
			}
		}
	}
}

// countWritableNames returns how many of some paths are now names of a file, and may be written
// along with path. A name that two of the paths lead to counts once.
func (w *Workspace) countWritableNames(path string, file fs.FileInfo, paths []string) uint64 {
	folders := map[string][]fs.FileInfo{} // by the name that the file has in them
	var count uint64
	for _, other := range paths {
		if w.Protected(other) && !w.Protected(path) {
			continue
		}
		dir, name, err := w.parent(other, false)
		if err != nil {
			continue
		}
		found, _ := dir.Lstat(name) // SameFile is false for nil.
		folder, err := dir.Stat(".")
		dir.Close()
		counted := slices.ContainsFunc(folders[name], func(f fs.FileInfo) bool { return os.SameFile(f, folder) })
		if err == nil && os.SameFile(found, file) && !counted {
			folders[name] = append(folders[name], folder)
			count++
		}
	}
	return count
}

// detach replaces a file by a copy if it may not be written in place, which is how editors
// save a hard link. The copy keeps the file's time, so that the editor sees no change.
func (w *Workspace) detach(path string) error {
	dir, name, err := w.parent(path, false)
	if err != nil {
		return nil // The document is not on disk yet.
	}
	defer dir.Close()
	old, _ := dir.Lstat(name) // nil if there is nothing
	if old == nil || sharedInode(old) == 0 || w.mayWriteInPlace(path, old) {
		return nil
	}
	f, err := readIn(dir, name, path)
	if err != nil {
		return err
	}
	if err := replace(dir, name, f, old); err != nil {
		return err
	}
	return dir.Chtimes(name, time.Time{}, old.ModTime())
}
