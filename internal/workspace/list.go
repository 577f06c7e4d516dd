package workspace

import (
	"context"
	"path/filepath"
	"slices"
)

// List returns the names in a folder, in order and ignored ones too. A subfolder's
// name ends in a slash. It reports false if path is no folder.
func (w *Workspace) List(path string) (names []string, ok bool) {
	dir, err := w.folder(path)
	if err != nil {
		return nil, false
	}
	defer dir.Close()
	for _, entry := range dir.entries() {
		if entry.IsDir() {
			names = append(names, entry.Name()+"/")
		} else {
			names = append(names, entry.Name())
		}
	}
	for _, document := range w.documents() { // new ones are not on disk yet
		if filepath.Dir(document) == path {
			names = append(names, filepath.Base(document))
		}
	}
	slices.Sort(names)
	return slices.Compact(names), true
}

// FewFiles names the files that [Workspace.Walk] finds in the whole project, in
// order, or none if there are more than most.
func (w *Workspace) FewFiles(ctx context.Context, most int) (names []string) {
	for _, root := range w.Roots() {
		err := w.Walk(ctx, root, func(path string) bool {
			names = append(names, w.Name(path))
			return len(names) <= most
		})
		if err != nil || len(names) > most {
			return nil
		}
	}
	slices.Sort(names)
	return names
}
