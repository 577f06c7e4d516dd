package workspace

import (
	"fmt"
	"io/fs"
	"slices"
	"strings"
)

// folder opens a folder of the project, and follows no link on the way.
func (w *Workspace) folder(path string) (Folder, error) {
	top, rel, ok := w.Split(path)
	if !ok {
		return Folder{}, &OutsideError{path}
	}
	root, err := OpenFolder(top)
	if err != nil {
		return Folder{}, err
	}
	defer root.Close()
	return root.Below(strings.Split(rel, "/")...)
}

// ChmodFolder sets a folder's mode for a moment. Unlike [Workspace.WriteDisk], it does not
// count as one of Belay's writes.
func (w *Workspace) ChmodFolder(path string, mode fs.FileMode) error {
	dir, name, err := w.parent(path, false)
	if err != nil {
		return err
	}
	defer dir.Close()
	return dir.Chmod(name, mode)
}

// Below opens the folder that one or more names lead to.
func (f Folder) Below(names ...string) (Folder, error) {
	sub, err := f.Open(names[0])
	if err != nil || len(names) == 1 {
		return sub, err
	}
	defer sub.Close()
	return sub.Below(names[1:]...)
}

// An Entry is what listing a folder tells of a name in it.
type Entry struct {
	Name string
	// IsRegular is false for every entry on a file system that does not say.
	IsRegular bool
}

// entries returns as much as can be listed, in order. It is slower than [Folder.List], but knows
// each entry's type on any file system.
func (f Folder) entries() []fs.DirEntry {
	file, err := f.file()
	if err != nil {
		return nil
	}
	defer file.Close()
	all, _ := file.ReadDir(-1)
	slices.SortFunc(all, func(a, b fs.DirEntry) int { return strings.Compare(a.Name(), b.Name()) })
	return all
}

// A Stamp changes whenever its file does, because no program can set a ctime back.
// Snapshots store it with gob, so neither its name nor those of its fields may change.
type Stamp struct {
	Mode          fs.FileMode
	Size          int64
	Mtime, Ctime  int64
	Inode, Shared uint64
}

// Identity stands in for the hash of content that cannot be stored.
func (s Stamp) Identity() string { return fmt.Sprintf("%d-%d-%d", s.Size, s.Mtime, s.Inode) }

// ContentOf returns what a file in the folder holds, or nothing if it cannot be read.
func (f Folder) ContentOf(name string) []byte {
	data, err := f.read(name, nil)
	if err != nil {
		return nil
	}
	return data
}
