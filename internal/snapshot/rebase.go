package snapshot

import (
	"maps"
	"path/filepath"
	"slices"

	"belay/internal/workspace"
)

// Rebase merges changes that were made elsewhere, whose content is in theirs, into the
// project as it now stands. It makes none of them, but returns them as they would be made,
// with their content in ours. conflicts are the paths at which that fails, which are left out.
func Rebase(ws *workspace.Workspace, changes []Change, theirs, ours Blobs) (rebased []Change, conflicts []string, err error) {
	histories := byPath(changes)
	for _, path := range slices.Sorted(maps.Keys(histories)) {
		h := histories[path]
		d, err := Change{Path: path, Before: h[0].Before, After: h[len(h)-1].After}.load(theirs)
		if err != nil {
			return nil, nil, ws.PathError(path, err)
		}
		merged, ok := rebase(ws, d, histories)
		if !ok {
			conflicts = append(conflicts, path)
		} else if !merged.After.Same(merged.Before) {
			c, err := Store(merged, ours)
			if err != nil {
				return nil, nil, err
			}
			rebased = append(rebased, c)
		}
	}
	return rebased, conflicts, nil
}

func rebase(ws *workspace.Workspace, d workspace.Delta, histories map[string][]Change) (_ workspace.Delta, ok bool) {
	now, err := ws.ReadDisk(d.After.Path)
	if parent := histories[filepath.Dir(d.After.Path)]; err != nil && parent != nil && parent[0].Before.isFile() {
		now, err = workspace.File{Path: d.After.Path}, nil // A file that becomes a folder is still in the way.
	}
	if now = ws.Overlay(now); err == nil && !d.EditsText() {
		now, err = ws.SavedCopy(now) // A buffer can take only an edit of its text.
	}
	if err != nil {
		return d, false
	}
	d.After.Shared = now.Shared
	next, ok := d.Onto(now)
	return workspace.Delta{Before: now, After: next}, ok
}
