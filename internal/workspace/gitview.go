package workspace

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"belay/internal/filetree"
	"belay/internal/gitignore"
)

// A gitView decides which entries of one folder git sees: those that it tracks,
// and those that no rule ignores. Without git, no file counts as tracked.
type gitView struct {
	top     string   // the worktree, or the project's folder if there is none
	names   []string // from top to this folder
	rules   gitignore.Rules
	fold    bool
	ignored bool // the folder is ignored, so only its tracked files are seen
	// tracked returns sorted paths from top. It starts git, so it is called only
	// once something is ignored.
	tracked func() []string
}

// viewOf returns the view of a folder that was asked for by name. Whoever asks
// for an ignored folder means it, so the rules that would hide it are dropped.
func (w *Workspace) viewOf(ctx context.Context, path string) gitView {
	top, _, _ := w.Split(path)
	for dir := path; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if gitFolder(dir) != "" {
			top = dir
			break
		}
	}
	rel, _ := filepath.Rel(top, path) // top is path or lies above it
	rel = filepath.ToSlash(rel)
	view := w.topView(ctx, top, rel).withIgnoreFile(w.ignoreFileIn(top))
	if rel == "." {
		return view
	}
	dir := top
	for name := range strings.SplitSeq(rel, "/") {
		dir = filepath.Join(dir, name)
		view.names = append(view.names, name)
		if view.rules.Ignore(view.names, true) {
			view.rules = nil
		}
		view = view.withIgnoreFile(w.ignoreFileIn(dir))
	}
	return view
}

// topView returns the view of a worktree, or of a project that is none, before its
// .gitignore is read. Only what is under a path from there will be asked about.
func (w *Workspace) topView(ctx context.Context, top, under string) gitView {
	git := w.git()
	settings := git.IgnoreSettings(ctx, top)
	view := gitView{top: top, fold: settings.IgnoreCase}.withIgnoreFile(readThroughLinks(settings.File))
	own := gitFolder(top)
	if own == "" {
		return view
	}
	view.tracked = sync.OnceValue(func() []string { return git.Tracked(ctx, top, under) })
	// A linked worktree shares the exclude file of the main one.
	common := pathFrom(own, string(readThroughLinks(filepath.Join(own, "commondir"))))
	return view.withIgnoreFile(readThroughLinks(filepath.Join(common, "info", "exclude")))
}

// viewBelow returns the view of a subfolder, which is open as dir. A nested
// repository or a submodule starts afresh, as the rules around it do not reach in.
func (w *Workspace) viewBelow(ctx context.Context, view gitView, dir Folder, path string) gitView {
	_, err := dir.Stamp(".git")
	if err == nil && gitFolder(path) != "" {
		view = w.topView(ctx, path, ".")
	} else {
		view = view.enter(filepath.Base(path))
	}
	return view.withIgnoreFile(dir.ContentOf(".gitignore"))
}

// enter returns the view of a subfolder, before its .gitignore is read.
func (v gitView) enter(name string) gitView {
	v.names = append(slices.Clip(v.names), name)
	v.ignored = v.ignored || v.rules.Ignore(v.names, true)
	return v
}

func (v gitView) withIgnoreFile(file []byte) gitView {
	v.rules = v.rules.With(file, len(v.names), v.fold)
	return v
}

// includes reports whether git sees an entry of the folder, or anything under it.
func (v gitView) includes(name string, isDir bool) bool {
	if name == ".git" {
		return false
	}
	names := append(append(make([]string, 0, 16), v.names...), name)
	if !v.ignored && !v.rules.Ignore(names, isDir) {
		return true
	}
	if v.tracked == nil {
		return false
	}
	tracked, path := v.tracked(), strings.Join(names, "/")
	_, isTracked := slices.BinarySearch(tracked, path)
	next, _ := slices.BinarySearch(tracked, path+"/")
	return isTracked || isDir && next < len(tracked) && strings.HasPrefix(tracked[next], path+"/")
}

// ignoreFileIn returns a folder's .gitignore. The folder lies above the project
// if that is only a part of its repository.
func (w *Workspace) ignoreFileIn(path string) []byte {
	open := OpenFolder
	if filetree.Within(path, w.Roots()...) {
		open = w.folder
	}
	dir, err := open(path)
	if err != nil {
		return nil
	}
	defer dir.Close()
	return dir.ContentOf(".gitignore")
}

// gitFolder returns where git keeps the state of the worktree dir, or nothing if
// dir is none. In a submodule or a linked worktree, .git is a file that says where.
func gitFolder(dir string) string {
	own := filepath.Join(dir, ".git")
	target, isPointer := strings.CutPrefix(string(readThroughLinks(own)), "gitdir:")
	if isPointer {
		own = pathFrom(dir, target)
	}
	_, err := os.Lstat(filepath.Join(own, "HEAD"))
	if err != nil {
		return ""
	}
	return own
}

// pathFrom returns the path that one of git's files names, as read from dir.
func pathFrom(dir, content string) string {
	path := strings.TrimSpace(content)
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(dir, path)
}

// readThroughLinks returns the content of one of git's own files, or nothing.
// These may lie outside the project, and a global ignore file is often a link.
func readThroughLinks(path string) []byte {
	path, err := filepath.EvalSymlinks(path)
	if err != nil {
		return nil
	}
	dir, err := OpenFolder(filepath.Dir(path))
	if err != nil {
		return nil
	}
	defer dir.Close()
	return dir.ContentOf(filepath.Base(path))
}

// GitSees returns a function that reports whether git tracks a file in the project's first
// folder, or else would not ignore it. The file need not exist.
func (w *Workspace) GitSees(ctx context.Context) func(path string) bool {
	views := map[string]gitView{w.Root(): w.viewOf(ctx, w.Root())}
	var viewIn func(dir string) gitView
	viewIn = func(dir string) gitView {
		view, known := views[dir]
		if known {
			return view
		}
		if gitFolder(dir) != "" {
			view = w.topView(ctx, dir, ".")
		} else {
			view = viewIn(filepath.Dir(dir)).enter(filepath.Base(dir))
		}
		views[dir] = view.withIgnoreFile(w.ignoreFileIn(dir))
		return views[dir]
	}
	return func(path string) bool {
		dir := filepath.Dir(path)
		return filetree.Within(dir, w.Root()) && viewIn(dir).includes(filepath.Base(path), false)
	}
}
