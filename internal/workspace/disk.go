package workspace

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
)

// Every access to the disk goes through an os.Root, one folder at a time, and
// follows no link. So the path that was judged is the path that is used, even
// while a command rearranges the project.

// The modes of what Belay creates.
func newFileMode() fs.FileMode { return 0o666 &^ umask() }
func newDirMode() fs.FileMode  { return 0o777&^umask() | fs.ModeDir }

// ErrTooBig reports a file of more than MaxFileSize.
var ErrTooBig = errors.New("is larger than 10 MB")

// ErrReplaced reports a file or folder that was swapped for another between a check and its use.
var ErrReplaced = errors.New("was replaced while it was being opened")

// parent opens the folder that holds path, making it if asked to.
func (w *Workspace) parent(path string, create bool) (dir *os.Root, name string, err error) {
	root, rel, ok := w.Split(path)
	if !ok {
		return nil, "", &OutsideError{path}
	}
	dir, err = os.OpenRoot(root)
	if err != nil {
		return nil, "", err
	}
	for {
		name, rest, more := strings.Cut(rel, "/")
		if !more {
			return dir, name, nil
		}
		sub, err := descend(dir, name)
		if create && errors.Is(err, fs.ErrNotExist) {
			err = dir.Mkdir(name, newDirMode().Perm())
			if err == nil {
				sub, err = descend(dir, name)
			}
		}
		dir.Close()
		if err != nil {
			return nil, "", err
		}
		dir, rel = sub, rest
	}
}

func descend(dir *os.Root, name string) (*os.Root, error) {
	info, err := dir.Lstat(name)
	if err != nil {
		return nil, err
	}
	if !info.IsDir() {
		return nil, syscall.ENOTDIR
	}
	sub, err := dir.OpenRoot(name)
	if err != nil {
		return nil, err
	}
	if opened, err := sub.Stat("."); err != nil || !os.SameFile(info, opened) {
		sub.Close()
		return nil, ErrReplaced
	}
	return sub, nil
}

func openRegular(dir *os.Root, name string) (*os.File, fs.FileInfo, error) {
	info, err := dir.Lstat(name)
	if err != nil {
		return nil, nil, err
	}
	if !info.Mode().IsRegular() {
		return nil, nil, notRegular(info.Mode())
	}
	file, err := openSame(dir, name, os.O_RDONLY, info)
	return file, info, err
}

// openSame opens the very file that info describes. It does not wait, should a
// FIFO have taken its place.
func openSame(dir *os.Root, name string, flag int, info fs.FileInfo) (*os.File, error) {
	file, err := dir.OpenFile(name, flag|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	if opened, err := file.Stat(); err != nil || !os.SameFile(info, opened) {
		file.Close()
		return nil, ErrReplaced
	}
	return file, nil
}

// IsMissing reports whether an error means that nothing exists at a path.
func IsMissing(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
}

// ReadDisk returns whatever stands at path on disk.
func (w *Workspace) ReadDisk(path string) (File, error) {
	dir, name, err := w.parent(path, false)
	if IsMissing(err) {
		return File{Path: path}, nil
	}
	if err != nil {
		return File{}, err
	}
	defer dir.Close()
	return readIn(dir, name, path)
}

func readIn(dir *os.Root, name, path string) (File, error) {
	info, err := dir.Lstat(name)
	if IsMissing(err) {
		return File{Path: path}, nil
	}
	if err != nil {
		return File{}, err
	}
	f := File{Path: path, Exists: true, Mode: info.Mode(), Shared: sharedInode(info)}
	switch {
	case f.Mode&fs.ModeSymlink != 0:
		f.Text, err = dir.Readlink(name)
		return f, err
	case !f.Mode.IsRegular():
		return f, nil
	}
	data, err := readRegular(dir, name, info)
	if errors.Is(err, ErrTooBig) || errors.Is(err, fs.ErrPermission) {
		f.Unstored = Stamp{Size: info.Size(), Mtime: info.ModTime().UnixNano(), Inode: inode(info)}.Identity()
	}
	return f.WithBytes(data), err
}

func readRegular(dir *os.Root, name string, info fs.FileInfo) ([]byte, error) {
	if info.Size() > MaxFileSize {
		return nil, ErrTooBig
	}
	file, err := openSame(dir, name, os.O_RDONLY, info)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data := bytes.NewBuffer(make([]byte, 0, info.Size()+bytes.MinRead))
	n, err := data.ReadFrom(io.LimitReader(file, MaxFileSize+1))
	if err != nil || n <= MaxFileSize {
		return data.Bytes(), err
	}
	return nil, ErrTooBig
}

// WriteDisk turns what stands at a path, now, into next.
func (w *Workspace) WriteDisk(now, next File) (err error) {
	defer func() {
		if err == nil {
			w.writes.add(next)
		}
	}()
	dir, name, err := w.parent(next.Path, next.Exists)
	if err != nil {
		return err
	}
	defer dir.Close()

	// A rename replaces anything but a folder, with anything but a folder.
	if now.Exists && (!next.Exists || now.Mode.IsDir() != next.Mode.IsDir()) {
		if err := dir.Remove(name); err != nil {
			return err
		}
		now.Exists = false
	}
	switch {
	case !next.Exists:
		return nil
	case next.Mode.IsDir():
		if !now.Exists {
			if err := dir.Mkdir(name, next.Mode.Perm()); err != nil {
				return err
			}
		}
		return dir.Chmod(name, next.Mode)
	}

	old, _ := dir.Lstat(name) // nil if there is nothing
	if old != nil && next.Shared != 0 && next.Shared == sharedInode(old) && w.mayWriteInPlace(next.Path, old) {
		return overwrite(dir, name, now, next, old) // A rename would break the hard link.
	}
	return replace(dir, name, next, old)
}

// overwrite writes a file in place. If that fails, as on a full disk, it puts back what the
// file held, which needs no more room than the file has.
func overwrite(dir *os.Root, name string, now, next File, old fs.FileInfo) error {
	file, err := openSame(dir, name, os.O_WRONLY, old)
	if err != nil {
		return err
	}
	err = fill(file, next, nil)
	if err != nil && now.Exists && now.Unstored == "" {
		if restoreErr := fill(file, now, nil); restoreErr != nil {
			err = fmt.Errorf("%w, and the file may be half written", err)
		}
	}
	return errors.Join(err, file.Close())
}

// replace puts a new file in the place of old, which may be nil, in one step.
func replace(dir *os.Root, name string, next File, old fs.FileInfo) error {
	temp := tempName(name)
	_ = dir.Remove(temp) // a crash may have left one
	err := create(dir, temp, next, old)
	if err == nil {
		err = dir.Rename(temp, name)
	}
	if err != nil {
		_ = dir.Remove(temp)
	}
	return err
}

const tempPrefix = ".belay-tmp-"

func tempName(name string) string {
	sum := sha256.Sum256([]byte(name))
	return fmt.Sprintf("%s%x", tempPrefix, sum[:6])
}

// create makes a link or a regular file, with the owner of old if there is one.
func create(dir *os.Root, name string, f File, old fs.FileInfo) error {
	if f.Mode&fs.ModeSymlink != 0 {
		return dir.Symlink(f.Text, name)
	}
	unnamed, link := createUnnamed(dir, name)
	if unnamed != nil {
		defer unnamed.Close()
		if err := fill(unnamed, f, old); err != nil {
			return err
		}
		linkErr := link()
		if linkErr == nil {
			return nil
		}
	}
	file, err := dir.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	return errors.Join(fill(file, f, old), file.Close())
}

// fill gives an open file the content and mode of f, durably.
func fill(file *os.File, f File, old fs.FileInfo) error {
	if old != nil {
		keepOwner(file, old)
	}
	data := f.Bytes()
	if _, err := file.WriteAt(data, 0); err != nil {
		return err
	}
	return errors.Join(file.Truncate(int64(len(data))), file.Chmod(f.Mode), file.Sync())
}

// Rename moves something within one of the project's folders, to a name that is free.
// It makes the folders that the new name needs.
func (w *Workspace) Rename(from, to string) error {
	dir, _, err := w.parent(to, true)
	if err != nil {
		return err
	}
	dir.Close()
	// Both names must be relative to one root, even where the project's folders are nested.
	rootPath, oldName, _ := w.Split(from)
	newName, err := filepath.Rel(rootPath, to)
	if err != nil {
		return err
	}
	root, err := os.OpenRoot(rootPath)
	if err != nil {
		return err
	}
	defer root.Close()
	if _, err := root.Lstat(newName); err == nil {
		return fs.ErrExist
	}
	return root.Rename(oldName, newName)
}

// IsTempName reports whether a name is one that [Workspace.WriteDisk] gives a file while it writes it.
func IsTempName(name string) bool {
	return strings.HasPrefix(name, tempPrefix) && len(name) == len(tempName(""))
}

// CountNames returns how many hard links a file has, or zero if it cannot be found.
func CountNames(path string) int {
	info, err := os.Lstat(path)
	if err != nil {
		return 0
	}
	return int(linkCount(info))
}
