package workspace

import (
	"context"
	"path/filepath"
	"slices"

	"belay/internal/filetree"
)

// Walk visits the files at or under a path, in order, until visit returns
// false. It leaves out .git and what git ignores, unless that is the path itself,
// and follows no link.
func (w *Workspace) Walk(ctx context.Context, top string, visit func(path string) bool) error {
	return w.walk(ctx, top, func(_ *Folder, paths []string) bool {
		return !slices.ContainsFunc(paths, func(path string) bool { return !visit(path) })
	})
}

// A visitor takes some files that lie in dir, or anywhere if that is nil, and
// reports whether to go on.
type visitor func(dir *Folder, paths []string) bool

func (w *Workspace) walk(ctx context.Context, top string, visit visitor) error {
	f, err := w.ReadDisk(top)
	if _, open := w.buffer(top); open || f.Exists && !f.Mode.IsDir() {
		visit(nil, []string{top})
		return nil
	}
	if err != nil {
		return w.PathError(top, err)
	}
	dir, err := w.folder(top)
	if err != nil {
		return w.PathError(top, err)
	}
	defer dir.Close()

	walk := walker{Workspace: w, visit: visit}
	view := w.viewOf(ctx, top)
	more := walk.walkFolder(ctx, dir, top, view)
	if more && !walk.visited && top != view.top {
		// A folder in which git sees nothing is as good as ignored, and it was asked
		// for by name. Some, such as .venv, have a rule of their own for that.
		more = walk.walkFolder(ctx, dir, top, gitView{})
	}
	if more {
		visit(nil, slices.DeleteFunc(w.documents(), func(path string) bool { // new ones are not on disk yet
			return !filetree.Within(path, top) || w.ExistsOnDisk(path)
		}))
	}
	return ctx.Err()
}

// ExistsOnDisk reports whether anything is at a path, even something that cannot be read.
func (w *Workspace) ExistsOnDisk(path string) bool {
	dir, err := w.folder(filepath.Dir(path))
	if err == nil {
		defer dir.Close()
		_, err = dir.Stamp(filepath.Base(path))
	}
	return !IsMissing(err)
}

// A walker holds the state of one walk.
type walker struct {
	*Workspace
	visit   visitor
	visited bool // whether it has come upon any file
}

// walkFolder visits one folder, and reports whether to go on. A folder that
// cannot be read is passed over.
func (w *walker) walkFolder(ctx context.Context, dir Folder, path string, view gitView) bool {
	var files []string
	flush := func() bool {
		defer func() { files = nil }()
		return ctx.Err() == nil && (files == nil || w.visit(&dir, files))
	}
	for _, e := range dir.entries() {
		if !view.includes(e.Name(), e.IsDir()) {
			continue
		}
		path := path + string(filepath.Separator) + e.Name()
		if !e.IsDir() {
			files, w.visited = append(files, path), true
			continue
		}
		sub, err := dir.Open(e.Name())
		if err != nil {
			continue
		}
		more := flush() && w.walkFolder(ctx, sub, path, w.viewBelow(ctx, view, sub, path))
		sub.Close()
		if !more {
			return false
		}
	}
	return flush()
}
