// Package clone copies a project, so that work can go on in the copy. It never writes to the original.
package clone

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"belay/internal/debuglog"
	"belay/internal/filetree"
	"belay/internal/snapshot"
	"belay/internal/workspace"
)

// largeFile is the size from which a file is linked, where that is allowed.
const largeFile = 10 << 20

// Project copies the first folder of ws to a new one, with its ignored files and unsaved buffers. A git
// repository gets one of its own, which reads the original's objects from the folder that is returned.
//
// With mayLink, installed packages and large files are hard links. That is safe only if
// whatever writes in the copy replaces such a file first, as the sandbox's trace does.
func Project(ctx context.Context, ws *workspace.Workspace, to string, mayLink bool) (objects string, err error) {
	from, err := os.OpenRoot(ws.Root()) // A command in the project could swap a folder for a link out of it.
	if err != nil {
		return "", err
	}
	c := &copier{from: ws.Root(), to: to, mayLink: mayLink}
	c.work, c.ctx = errgroup.WithContext(ctx)
	c.work.SetLimit(2 * runtime.GOMAXPROCS(0))
	c.work.Go(func() (err error) {
		defer debuglog.Recover(&err)
		return c.folder(from, to, 0o755, false)
	})
	objects, err = repository(ctx, ws.Root(), to)
	if err = cmp.Or(c.work.Wait(), err); err != nil {
		return "", err
	}
	return objects, addUnsaved(ws, to)
}

type copier struct {
	ctx      context.Context
	work     *errgroup.Group
	from, to string
	mayLink  bool
}

// folder copies a folder, and closes it. installed says that it is, or lies in, a folder that tools make.
func (c *copier) folder(from *os.Root, to string, mode fs.FileMode, installed bool) error {
	defer from.Close()
	source, err := from.Open(".")
	if err != nil {
		return ignoreMissing(err)
	}
	defer source.Close()
	entries, err := source.ReadDir(-1)
	if err = cmp.Or(c.ctx.Err(), ignoreMissing(err), os.MkdirAll(to, mode.Perm()|0o700)); err != nil {
		return err
	}
	target, err := os.Open(to)
	if err != nil {
		return err
	}
	defer target.Close()

	for _, entry := range entries {
		name, path := entry.Name(), filepath.Join(to, entry.Name())
		switch {
		case name == ".git", name == "__pycache__": // The second holds the original's paths.
		case entry.IsDir():
			err = c.subfolder(from, entry, path, installed || isToolFolder(from, name))
		case entry.Type()&fs.ModeSymlink != 0:
			err = c.symlink(from, name, path)
		case !entry.Type().IsRegular():
		case installed && mayNameProject(path):
			err = c.file(from, name, path, true)
		case c.mayLink && (installed || isLarge(entry)) && link(source, target, name):
		default:
			err = c.file(from, name, path, false)
		}
		if err = ignoreMissing(err); err != nil {
			return err
		}
	}
	return nil
}

// subfolder copies a folder beside the caller, if a worker is free.
func (c *copier) subfolder(parent *os.Root, entry fs.DirEntry, to string, installed bool) error {
	info, err := entry.Info()
	if err != nil {
		return err
	}
	from, err := parent.OpenRoot(entry.Name())
	if err != nil {
		return err
	}
	work := func() (err error) {
		defer debuglog.Recover(&err)
		return c.folder(from, to, info.Mode(), installed)
	}
	if c.work.TryGo(work) {
		return nil
	}
	return work()
}

func (c *copier) symlink(from *os.Root, name, to string) error {
	text, err := from.Readlink(name)
	if err != nil {
		return err
	}
	if filetree.Within(text, c.from) {
		text = c.to + text[len(c.from):]
	}
	return os.Symlink(text, to)
}

// file copies a file with its time, by which git and build tools know it to be unchanged.
func (c *copier) file(from *os.Root, name, to string, relocate bool) error {
	source, err := from.OpenFile(name, openFlags, 0)
	if err != nil {
		return err
	}
	defer source.Close()
	info, err := source.Stat()
	if err != nil || !info.Mode().IsRegular() {
		return err
	}
	var content io.Reader = source
	if relocate && info.Size() < 1<<20 {
		data, err := io.ReadAll(source)
		if err != nil {
			return err
		}
		if !workspace.Binary(string(data)) {
			data = c.relocated(data)
		}
		content = bytes.NewReader(data)
	}
	target, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL|createFlags, info.Mode().Perm())
	if err != nil {
		return err
	}
	_, err = io.Copy(target, content)
	return cmp.Or(err, target.Close(), os.Chtimes(to, time.Time{}, info.ModTime()))
}

// relocated returns text with the copy's path in place of the project's.
func (c *copier) relocated(text []byte) []byte {
	pattern := regexp.MustCompile(regexp.QuoteMeta(c.from) + `([^\w.-]|$)`)
	return pattern.ReplaceAll(text, []byte(strings.ReplaceAll(c.to, "$", "$$")+"$1"))
}

// mayNameProject reports the installed files in which Python's and Node's tools write the
// project's path. Left as they are, they would run the original's code.
func mayNameProject(path string) bool {
	folder, name := filepath.Base(filepath.Dir(path)), filepath.Base(path)
	return folder == ".bin" || (folder == "bin" || folder == "Scripts") && !strings.Contains(path, "node_modules") ||
		strings.HasSuffix(name, ".pth") || strings.HasSuffix(name, ".egg-link") || strings.HasPrefix(name, "__editable__")
}

// isToolFolder tells installed packages from source that only has such a name. Were that
// linked, what the user writes to it in place would seem to be work that was done in the copy.
func isToolFolder(parent *os.Root, folder string) bool {
	return snapshot.IsToolFolder(folder, func(inParent bool, name string) bool {
		if !inParent {
			name = filepath.Join(folder, name)
		}
		_, err := parent.Lstat(name)
		return err == nil
	})
}

func isLarge(entry fs.DirEntry) bool {
	info, err := entry.Info()
	return err == nil && info.Size() >= largeFile
}

// ignoreMissing passes over what the user has removed meanwhile, or may not read.
func ignoreMissing(err error) error {
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission) {
		return nil
	}
	return err
}

// addUnsaved writes the buffers that differ from their files into the copy.
func addUnsaved(ws *workspace.Workspace, to string) error {
	copied := workspace.New([]string{to}, nil)
	for _, name := range ws.Unsaved() {
		path, err := ws.Resolve(name)
		if err != nil || !filetree.Within(path, ws.Root()) {
			continue
		}
		buffer, err := ws.Read(path)
		if err != nil {
			return err
		}
		now, err := copied.ReadDisk(to + path[len(ws.Root()):])
		if err == nil {
			err = copied.WriteDisk(now, buffer.CopyAt(now.Path))
		}
		if err != nil {
			return err
		}
	}
	return nil
}
