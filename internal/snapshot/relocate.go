package snapshot

import (
	"io/fs"
	"slices"

	"belay/internal/filetree"
	"belay/internal/workspace"
)

// A Relocation rewrites records for a project whose folder was renamed. Paths outside
// From, such as those in the project's further folders, stay as they are.
type Relocation struct{ From, To string }

func (r Relocation) path(path string) string {
	if !filetree.Within(path, r.From) {
		return path
	}
	return r.To + path[len(r.From):]
}

// Changes returns a copy of changes with the new paths.
func (r Relocation) Changes(changes []Change) []Change {
	changes = slices.Clone(changes)
	for i, c := range changes {
		changes[i].Path, changes[i].From = r.path(c.Path), r.path(c.From)
	}
	return changes
}

// ChangesAndLinks is like [Relocation.Changes], but symbolic links that name a path in the old folder name the new one.
func (r Relocation) ChangesAndLinks(changes []Change, blobs Blobs) ([]Change, error) {
	changes = r.Changes(changes)
	for i := range changes {
		for _, state := range []*State{&changes[i].Before, &changes[i].After} {
			if state.Mode&fs.ModeSymlink == 0 || state.Hash == "" {
				continue
			}
			target, err := blobs.Get(state.Hash)
			if err == nil {
				state.Hash, err = blobs.Put([]byte(r.path(string(target))))
			}
			if err != nil {
				return nil, err
			}
		}
	}
	return changes, nil
}

// HunkIDs maps the id of each hunk in changes to its new one, because an id depends on its path.
func (r Relocation) HunkIDs(changes []Change, blobs Blobs) map[string]string {
	renamed := map[string]string{}
	for _, c := range Condense(changes) {
		d, err := c.load(blobs)
		if err != nil {
			continue // A change whose content is lost has no hunks to show.
		}
		oldIDs, _ := hunkEdits(d)
		d.After.Path = r.path(d.After.Path)
		newIDs, _ := hunkEdits(d)
		for i, id := range oldIDs {
			renamed[id] = newIDs[i]
		}
	}
	return renamed
}

// Manifest stores a copy of a manifest with the new paths, and returns its hash. The hash
// is empty if the manifest cannot be read. The old one must not stay in use even then:
// compared with it, every file of the project would seem newly created.
func (r Relocation) Manifest(hash string, blobs Blobs) (string, error) {
	old := &Tracker{blobs: blobs}
	if hash == "" || old.Load(hash) != nil {
		return "", nil //nolint:nilerr // A lost manifest must not keep its session from moving.
	}
	var roots []string
	for _, root := range old.manifest.roots {
		roots = append(roots, r.path(root))
	}
	moved := NewTracker(workspace.New(roots, nil), blobs)
	for _, it := range old.base {
		it.Path = r.path(it.Path)
		moved.base[it.Path] = it
	}
	return moved.Save()
}
