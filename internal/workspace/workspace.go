// Package workspace is the project's files as the user sees them: the editor's
// buffers over the disk. It confines paths to the project, and applies edits without
// losing what the user typed meanwhile.
//
// It knows no protocol: an [Editor] speaks in byte offsets.
package workspace

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"

	"belay/internal/filetree"
	"belay/internal/git"
	"belay/internal/policy"
)

// An Editor holds the documents that the user has open. Paths are absolute and
// free of links.
type Editor interface {
	// Documents lists the open documents.
	Documents() []string
	// Buffer returns an open document.
	Buffer(path string) (Buffer, bool)
	// Apply makes edits to a buffer, and returns the text that the editor then
	// reported. It fails with [ErrStale] if the buffer had moved on.
	Apply(ctx context.Context, path string, from Buffer, edits []Edit) (string, error)
}

// A Buffer is one version of an open document.
type Buffer struct {
	Text    string
	Version int32
}

// The ways in which [Editor.Apply] fails that the workspace acts on.
var (
	// ErrStale reports that the editor skipped an edit made for an older version.
	ErrStale = errors.New("the editor did not apply the edit")
	// ErrUnconfirmed reports that the editor never said what became of an edit.
	ErrUnconfirmed = errors.New("the editor did not confirm the edit: read the file to see how it stands")
)

// An OutsideError reports a path that leaves the project.
type OutsideError struct{ Path string }

func (e *OutsideError) Error() string { return e.Path + " is outside the project" }

// A Workspace is a project's folders, and the editor that has them open.
type Workspace struct {
	roots atomic.Pointer[[]string]
	*shared
}

// shared is the part that [Workspace.WithRoots] does not copy.
type shared struct {
	editor Editor
	writes writeLog
	setups git.Setups
	links  linkIndex

	protection atomic.Pointer[policy.Protection]
}

// New returns the workspace of some folders, which are absolute and free of
// links. Relative paths start at the first. The editor may be nil.
func New(roots []string, editor Editor) *Workspace {
	umask() // Reading it changes it briefly, so do that before files or processes are created.
	w := &Workspace{shared: &shared{editor: editor}}
	w.SetRoots(roots)
	w.Protect(nil)
	return w
}

// WithRoots returns a workspace of other folders, with the same editor and protection.
func (w *Workspace) WithRoots(roots []string) *Workspace {
	other := &Workspace{shared: w.shared}
	other.SetRoots(roots)
	return other
}

// SetRoots replaces the folders.
func (w *Workspace) SetRoots(roots []string) { w.roots.Store(&roots) }

// AddRoots adds those of some folders that the workspace lacks.
func (w *Workspace) AddRoots(dirs []string) {
	for _, dir := range dirs {
		for old := w.roots.Load(); !filetree.Within(dir, *old...); old = w.roots.Load() {
			w.roots.CompareAndSwap(old, new(append(slices.Clip(*old), dir)))
		}
	}
}

// Root returns the first folder, which names the project.
func (w *Workspace) Root() string { return w.Roots()[0] }

// HasEditor reports whether the workspace can see buffers.
func (w *Workspace) HasEditor() bool { return w.editor != nil }

// Roots returns all the folders.
func (w *Workspace) Roots() []string { return *w.roots.Load() }

// Resolve follows the links and dots in a path, which need not exist, and
// returns where it leads. That must be inside the project. The other methods
// take only such paths, and follow no link, so none can be slipped in later.
func (w *Workspace) Resolve(name string) (string, error) {
	if name == "~" || strings.HasPrefix(name, "~/") {
		return "", &OutsideError{name}
	}
	path := name
	if !filepath.IsAbs(path) {
		path = w.Root() + string(filepath.Separator) + path
	}
	path, err := Real(path)
	if err != nil {
		return "", fmt.Errorf("%s: %w", name, err)
	}
	if _, _, ok := w.Split(path); !ok {
		return "", &OutsideError{name}
	}
	return path, nil
}

// ResolveFolder is [Workspace.Resolve] for all but a path's last name, and so
// names a link itself.
func (w *Workspace) ResolveFolder(name string) (string, error) {
	dir, last := filepath.Split(filepath.Clean(name))
	if path, err := w.Resolve(dir); err == nil && filepath.IsLocal(last) {
		return filepath.Join(path, last), nil
	}
	return w.Resolve(name)
}

// Real follows the links in an absolute path, dangling ones too.
func Real(path string) (string, error) {
	const sep = string(filepath.Separator)
	missing, dots := "", false
	for links := 0; links < 40; {
		if found, err := filepath.EvalSymlinks(path); err == nil {
			path = filepath.Join(found, missing)
			if !dots {
				return path, nil
			}
			missing, dots, links = "", false, links+1 // A ".." may have led back to links that exist.
			continue
		}
		dir, name := filepath.Split(strings.TrimRight(path, sep))
		if dir == "" {
			return "", fs.ErrNotExist
		}
		target, err := os.Readlink(dir + name)
		switch {
		case err != nil:
			path, missing, dots = dir, filepath.Join(name, missing), dots || name == ".."
		case filepath.IsAbs(target):
			path, links = target, links+1
		default:
			path, links = dir+target, links+1
		}
	}
	return "", errors.New("too many links")
}

// LinkChain returns the links on the way to an absolute path, each of which could be
// turned elsewhere, and then where they lead. That need not exist.
func LinkChain(path string) (steps []string) {
	const sep = string(filepath.Separator)
	at, rest := "", filepath.FromSlash(path)
	for rest != "" && len(steps) < 40 {
		if filepath.IsAbs(rest) {
			at = filepath.VolumeName(rest) + sep
			rest = rest[len(at):]
		}
		name, after, _ := strings.Cut(rest, sep)
		next := filepath.Join(at, name)
		if target, err := os.Readlink(next); err == nil {
			steps, rest = append(steps, next), target+sep+after
		} else {
			at, rest = next, strings.TrimLeft(after, sep)
		}
	}
	return append(steps, at)
}

// Split returns the project folder that holds path, and the path from there with slashes.
func (w *Workspace) Split(path string) (root, rel string, ok bool) {
	for _, root := range w.Roots() {
		if rel, err := filepath.Rel(root, path); err == nil && filepath.IsLocal(rel) {
			return root, filepath.ToSlash(rel), true
		}
	}
	return "", "", false
}

// Name returns a path as the user and the model write it: relative where it
// lies in the first folder.
func (w *Workspace) Name(path string) string {
	if root, rel, _ := w.Split(path); root == w.Root() {
		return rel
	}
	return path
}

// Unsaved names the project's open documents that differ from the disk, which
// is what commands see.
func (w *Workspace) Unsaved() []string {
	names := w.unsavedPaths()
	for i, path := range names {
		names[i] = w.Name(path)
	}
	return names
}

func (w *Workspace) unsavedPaths() []string {
	return slices.DeleteFunc(w.documents(), func(path string) bool {
		disk, err := w.ReadDisk(path)
		buffer, open := w.buffer(path)
		return !open || err != nil || disk.shownAs(buffer.Text)
	})
}

// Alike reports whether two texts differ only as an editor's view of a file may
// differ from the file: in line endings and the final newline.
func Alike(a, b string) bool {
	bare := func(s string) string { return strings.TrimSuffix(strings.ReplaceAll(s, "\r\n", "\n"), "\n") }
	return a == b || bare(a) == bare(b)
}

func (w *Workspace) documents() []string {
	if w.editor == nil {
		return nil
	}
	return slices.DeleteFunc(slices.Sorted(slices.Values(w.editor.Documents())), func(path string) bool {
		_, _, inside := w.Split(path)
		return !inside || w.isOrphanedBuffer(path)
	})
}

func (w *Workspace) buffer(path string) (Buffer, bool) {
	if w.editor == nil || w.isOrphanedBuffer(path) {
		return Buffer{}, false
	}
	return w.editor.Buffer(path)
}

// isOrphanedBuffer reports whether a document is still open although an edit has deleted its
// file, because a plain editor cannot be told to close it. Once the user types in it, it counts again.
func (w *Workspace) isOrphanedBuffer(path string) bool {
	shown, deleted := w.writes.deletedText(path)
	if !deleted {
		return false
	}
	b, open := w.editor.Buffer(path)
	return open && b.Text == shown && !w.ExistsOnDisk(path)
}

// Protect sets the paths that are protected beside the built-in ones.
func (w *Workspace) Protect(added []policy.Pattern) { w.protection.Store(policy.NewProtection(added)) }

// Protection returns the protected paths in force. The result does not change.
func (w *Workspace) Protection() *policy.Protection { return w.protection.Load() }

// Protected reports whether a path is protected by its name.
func (w *Workspace) Protected(path string) bool {
	_, rel, _ := w.Split(path)
	return w.Protection().Covers(rel)
}

// LeadsToProtected reports whether a path is the start of a protected one, as .github is.
func (w *Workspace) LeadsToProtected(path string) bool {
	_, rel, _ := w.Split(path)
	return w.Protection().LeadsTo(rel)
}
