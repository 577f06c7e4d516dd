package workspace

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"belay/internal/filetree"
)

// A FullEditor can do more than a plain LSP client. All of it is best effort: if
// it fails, Belay goes on as with a plain one.
type FullEditor interface {
	Editor
	// Load opens a file in the background.
	Load(ctx context.Context, path string)
	// Save writes a buffer as it is, unless it has moved on from a version. clean
	// says that, but for the last edit, it has just been seen to match the disk.
	Save(ctx context.Context, path string, version int32, clean bool)
	// Reload reads again those of some documents that the user has not changed.
	Reload(ctx context.Context, paths []string)
	// Problems returns the errors that the user's language servers report, after a
	// short wait for them to have looked at some documents.
	Problems(ctx context.Context, paths []string) []Problem
}

// A Problem is an error that a language server reports.
type Problem struct {
	Path    string
	Line    int // from one
	Message string
}

// Edit makes the agent's own changes, all or none, and returns the files as they then are.
// What the user has changed since a file was read stays; if they changed the same lines,
// nothing is written. An open document changes through the editor, and any other file on disk.
//
// A full editor is first made to open each file, so that the edits land in its undo history.
// Edit then also lists the errors that they brought.
func (w *Workspace) Edit(ctx context.Context, deltas []Delta, journal Journal) (written []File, problems []string, err error) {
	editor, full := w.editor.(FullEditor)
	if !full || len(deltas) == 0 {
		written, err = w.changeAll(ctx, deltas, journal)
		return written, nil, err
	}
	var checked []string // the files that language servers are given time for
	for _, d := range deltas {
		if d.EditsText() && !d.Before.InEditor() && d.Before.roundTrips() && d.After.roundTrips() && d.Before.Mode&0o200 != 0 {
			editor.Load(ctx, d.Before.Path)
		}
		if d.After.Exists {
			checked = append(checked, d.After.Path)
		}
	}
	if checked == nil {
		checked = []string{deltas[0].Before.Path}
	}
	before := editor.Problems(ctx, checked)
	written, err = w.changeAll(ctx, deltas, journal)
	if err != nil {
		return nil, nil, err
	}
	for i, f := range written {
		switch {
		case !f.Exists:
			editor.Reload(ctx, []string{f.Path})
		case !deltas[i].Before.Exists && f.roundTrips():
			editor.Load(ctx, f.Path)
		}
	}
	return written, w.newProblems(before, editor.Problems(ctx, checked)), nil
}

// newProblems lists the project's errors that were not there before.
func (w *Workspace) newProblems(before, after []Problem) (problems []string) {
	for _, p := range after {
		// An old error may have moved to another line.
		i := slices.IndexFunc(before, func(old Problem) bool { return old.Path == p.Path && old.Message == p.Message })
		if i >= 0 {
			before = slices.Delete(before, i, i+1)
		} else if filetree.Within(p.Path, w.Roots()...) {
			problems = append(problems, fmt.Sprintf("%s:%d: %s", w.Name(p.Path), p.Line, p.Message))
		}
	}
	return problems
}

// roundTrips reports whether any editor would write the file back byte for byte.
func (f File) roundTrips() bool {
	returns := strings.Count(f.Text, "\r")
	uniform := returns == 0 || returns == strings.Count(f.Text, "\r\n") && returns == strings.Count(f.Text, "\n")
	return uniform && strings.HasSuffix(f.Text, "\n") && utf8.ValidString(f.Text) && !strings.Contains(f.Text, "\x00") &&
		(f.BOM == "" || f.BOM == markUTF8)
}

// CanSave reports whether the editor saves when it is asked to.
func (w *Workspace) CanSave() bool {
	_, full := w.editor.(FullEditor)
	return full
}

// Save has the editor save a document as it stands.
func (w *Workspace) Save(ctx context.Context, path string) {
	if b, open := w.buffer(path); open {
		w.save(ctx, path, b.Text, false)
	}
}

// save saves a document only if its buffer still equals text, so that nothing typed since is saved.
func (w *Workspace) save(ctx context.Context, path, text string, clean bool) {
	editor, full := w.editor.(FullEditor)
	if b, open := w.buffer(path); full && open && b.Text == text {
		editor.Save(ctx, path, b.Version, clean)
		if w.diskMatches(path, text) {
			w.Saved(path)
		}
	}
}

func (w *Workspace) diskMatches(path, text string) bool {
	disk, err := w.ReadDisk(path)
	return err == nil && disk.Exists && disk.shownAs(text)
}

// wasClean reports whether saving a buffer before an edit would have changed
// nothing. An editor may have made a file's mixed line endings all alike.
func (w *Workspace) wasClean(buffer File) bool {
	disk, err := w.ReadDisk(buffer.Path)
	returns := func(text string) int { return strings.Count(strings.TrimSuffix(text, "\r\n"), "\r") }
	return err == nil && disk.Exists && disk.shownAs(buffer.Text) && returns(disk.Text) == returns(buffer.Text)
}

// Refresh has the editor read again what has changed on disk beneath its buffers.
func (w *Workspace) Refresh(ctx context.Context) {
	if editor, full := w.editor.(FullEditor); full {
		if paths := w.unsavedPaths(); len(paths) > 0 {
			editor.Reload(ctx, paths)
		}
	}
}
