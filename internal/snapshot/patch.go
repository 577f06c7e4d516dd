package snapshot

import (
	"maps"
	"path/filepath"
	"slices"

	"belay/internal/gitpatch"
	"belay/internal/workspace"
)

// Patch returns changes as a patch for git apply. It holds nothing that redact would hide.
func Patch(ws *workspace.Workspace, changes []Change, blobs Blobs, redact func(string) string) (*gitpatch.Patch, error) {
	p := &gitpatch.Patch{Redact: redact}
	for _, move := range moves(changes) {
		p.Warn("The patch leaves out the move of %s to %s, whose content is not stored.", ws.Name(move.From), ws.Name(move.Path))
	}
	histories, parents := byPath(changes), map[string]bool{}
	for path := range histories {
		parents[filepath.Dir(path)] = true
	}
	for _, path := range slices.Sorted(maps.Keys(histories)) {
		name, steps := ws.Name(path), joinSteps(histories[path])
		if len(steps) > 1 {
			p.Warn("The patch may not apply to %s, as it lacks what someone else changed there in between.", name)
		}
		for _, c := range steps {
			if c.Before.Unstored != "" || c.After.Unstored != "" {
				p.Warn("The patch leaves out %s, which is too large or could not be read.", name)
				continue
			}
			if c.Before.Mode.IsDir() != c.After.Mode.IsDir() && !parents[path] {
				p.Warn("The patch leaves out the empty folder %s.", name)
			}
			if changesModeBeyondGit(c) {
				p.Warn("The patch leaves out that the mode of %s changed from %v to %v.", name, c.Before.Mode, c.After.Mode)
			}
			d, err := c.load(blobs)
			if err != nil {
				return nil, ws.PathError(path, err)
			}
			p.Add(name, d)
		}
	}
	return p, nil
}

// changesModeBeyondGit reports whether permissions changed in more than whether a file is executable.
func changesModeBeyondGit(c Change) bool {
	changed := c.Before.Mode ^ c.After.Mode
	if c.After.Mode.IsRegular() {
		changed &^= 0o111
	}
	return c.Before.exists() && c.After.exists() && changed != 0 && changed.Type() == 0
}

// joinSteps merges the steps of one path's history that follow on from each other, whoever made them.
func joinSteps(history []Change) (steps []Change) {
	for _, c := range history {
		if last := len(steps) - 1; last >= 0 && steps[last].After.same(c.Before) {
			steps[last].After = c.After
		} else {
			steps = append(steps, c)
		}
	}
	return steps
}
