package workspace

import (
	"context"
	"errors"
	"slices"
)

// A Navigator is a [FullEditor] that also puts questions to the user's language servers.
type Navigator interface {
	FullEditor
	// Navigate answers a query about files as they now stand.
	Navigate(ctx context.Context, q Query) (Finding, error)
	// Autosave saves those of some documents that the editor would soon save by itself.
	Autosave(ctx context.Context, paths []string)
}

// A Query is a question for a language server.
type Query struct {
	// Kind is "definition", "references", "hover", "symbols" or "rename".
	Kind string
	// Offset is a place in the text of File. A search for symbols needs neither.
	File   File
	Offset int
	// Search is for symbols in any file, and NewName for a rename.
	Search, NewName string
}

// A Finding is the answer to a [Query].
type Finding struct {
	Places []Place
	Text   string
	// Edits are those that a rename would make.
	Edits []Delta
}

// A Place is a line of a file, which may lie outside the project.
type Place struct {
	Path string
	Line int // from one
	// Symbol is the kind and name of what is declared there, if that was asked.
	Symbol string
}

// CanNavigate reports whether the editor is a [Navigator].
func (w *Workspace) CanNavigate() bool {
	_, ok := w.editor.(Navigator)
	return ok
}

// Navigate opens the query's file, if it names one, and asks the editor.
func (w *Workspace) Navigate(ctx context.Context, q Query) (Finding, error) {
	editor, ok := w.editor.(Navigator)
	if !ok {
		return Finding{}, errors.New("no editor has these files open")
	}
	if f := q.File; f.Exists && !f.InEditor() && f.roundTrips() {
		editor.Load(ctx, f.Path)
	}
	return editor.Navigate(ctx, q)
}

// Autosave has the editor save now what it would soon save anyway.
func (w *Workspace) Autosave(ctx context.Context) {
	if editor, ok := w.editor.(Navigator); ok {
		if paths := w.unsavedPaths(); len(paths) > 0 {
			editor.Autosave(ctx, paths)
		}
	}
}

// maxChecked bounds the files that are opened after a command, for language servers to check.
const maxChecked = 10

// WatchProblems notes the errors that the editor reports now. The function that it returns
// has some changed files checked, and lists the errors that are new. It is nil without an editor.
func (w *Workspace) WatchProblems(ctx context.Context) (since func(changed []string) []string) {
	editor, ok := w.editor.(Navigator)
	if !ok {
		return nil
	}
	before := editor.Problems(ctx, nil)
	return func(changed []string) []string {
		var checked []string
		for _, path := range changed[:min(len(changed), 10*maxChecked)] {
			if f, err := w.Read(path); err == nil && len(checked) < maxChecked && f.IsText() && f.roundTrips() {
				checked = append(checked, path)
				if !f.InEditor() {
					editor.Load(ctx, path)
				}
			}
		}
		if checked == nil { // A file that is gone can break those that are open.
			checked = slices.Clone(w.documents())
			checked = checked[:min(len(checked), 1)]
		}
		return w.newProblems(before, editor.Problems(ctx, checked))
	}
}
