package snapshot

import (
	"errors"
	"maps"
	"slices"

	"belay/internal/workspace"
)

// A Conflict is a file whose changes cannot be taken back, as it was changed since in the same place.
type Conflict struct {
	// Change leads to the file as it is now, from the file with the changes forced out of it.
	// To undo it settles the conflict, and to redo it brings all back.
	Change Change
	// Lossy reports that this would drop more than a formatter's work.
	Lossy bool
	// Stuck reports that nothing can be forced. Change then has only its path.
	Stuck bool
}

// Conflicts returns the files at which an undo of changes would fail for a conflict.
func Conflicts(ws *workspace.Workspace, changes []Change, blobs Blobs) (conflicts []Conflict, err error) {
	r := newReplay(ws, Invert(changes), blobs, "")
	for _, path := range slices.Sorted(maps.Keys(r.histories)) {
		if _, _, err := r.plan(path); !errors.Is(err, errConflict) {
			continue
		}
		c, err := r.force(path)
		if err != nil {
			return nil, err
		}
		conflicts = append(conflicts, c)
	}
	return conflicts, nil
}

func (r *replay) force(path string) (c Conflict, err error) {
	stuck := Conflict{Change: Change{Path: path}, Stuck: true}
	now, _ := r.Read(path) // What cannot be read is no text, and so cannot be forced.
	forced := now
	for _, change := range r.histories[path] {
		d, err := change.load(r.blobs)
		if err != nil {
			return c, err
		}
		var lossy, ok bool
		if forced, lossy, ok = d.Force(forced); !ok {
			return stuck, nil
		}
		c.Lossy = c.Lossy || lossy
	}
	if !forced.Exists {
		if now, err = r.SavedCopy(now); err != nil {
			return stuck, nil //nolint:nilerr // Unsaved work is never removed with its file.
		}
	}
	c.Change, err = Store(workspace.Delta{Before: forced, After: now}, r.blobs)
	return c, err
}
