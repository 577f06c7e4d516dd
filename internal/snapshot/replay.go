package snapshot

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"belay/internal/workspace"
)

// The reasons, besides faults, why a file is left as it is.
var (
	errConflict = errors.New("was changed since, in the same place")
	errOnlyCopy = errors.New("cannot be moved back, as its old name is taken")
	// ErrUnstored will hold however often one tries.
	ErrUnstored = errors.New("was too large to store, or unreadable")
)

// An Outcome is what [Replay] did at one path.
type Outcome struct {
	Path string
	// From is set for a move.
	From string
	// Verb is "restored", "removed", "moved", or empty if there is nothing to tell.
	Verb string
	// Unsaved reports that the result is in the editor's buffer and not on disk.
	Unsaved bool
	// QuarantinedAt says where what stood at the path has gone, if it could not be stored.
	QuarantinedAt string
	// Err says why the file was left as it is.
	Err error
}

// A replay is one call of [Replay].
type replay struct {
	*workspace.Workspace
	blobs     Blobs
	held      string
	changes   []Change
	histories map[string][]Change
	// modes are those that folders are to have in the end. Until then they are
	// open to their owner, or what is in them could not be changed.
	modes map[string]fs.FileMode
}

// Replay makes changes in the project as it now stands: redo replays a turn's
// changes, and undo their inverse. Each file is a three-way merge, so whatever
// else was done to it stays, and a file with a conflict is not touched. Changes
// that are already made are skipped, so a replay that was cut short can be run
// again. What has to go and is not stored is moved into the folder held.
func Replay(ctx context.Context, ws *workspace.Workspace, changes []Change, blobs Blobs, held string) (outcomes []Outcome) {
	r := &replay{ws, blobs, held, changes, byPath(changes), map[string]fs.FileMode{}}
	// What goes must go from the leaves up, and what comes from the top down.
	var going, coming []string
	for _, path := range slices.Sorted(maps.Keys(r.histories)) {
		r.unlock(filepath.Dir(path))
		if h := r.histories[path]; h[0].Before.Mode.IsDir() || !h[len(h)-1].After.exists() {
			going = append(going, path)
		} else {
			coming = append(coming, path)
		}
	}
	slices.Reverse(going)

	for _, c := range moves(changes) { // first, as their old folders may go
		outcomes = append(outcomes, r.move(ctx, c))
	}
	stranded := r.stranded(coming)
	for _, path := range append(going, coming...) {
		if h := r.histories[path]; !h[len(h)-1].After.exists() && stranded[h[0].Before.Hash] {
			outcomes = append(outcomes, Outcome{Path: path, Err: r.PathError(path, errOnlyCopy)})
			continue
		}
		o := r.path(ctx, path)
		for attempt := 1; errors.Is(o.Err, workspace.ErrStale) && attempt < workspace.MaxAttempts; attempt++ {
			o = r.path(ctx, path)
		}
		outcomes = append(outcomes, o)
	}
	r.relock()
	ws.Refresh(ctx)
	slices.SortFunc(outcomes, func(a, b Outcome) int { return strings.Compare(a.Path, b.Path) })
	return outcomes
}

// stranded returns the hashes of the files that are to come back at some paths, and
// cannot. If such a file was moved, the copy at its new name has to stay.
func (r *replay) stranded(paths []string) map[string]bool {
	hashes := map[string]bool{}
	for _, path := range paths {
		h := r.histories[path]
		if hash := h[len(h)-1].After.Hash; hash != "" && !h[0].Before.exists() && r.ExistsOnDisk(path) {
			_, _, err := r.plan(path)
			hashes[hash] = hashes[hash] || err != nil
		}
	}
	return hashes
}

const ownersRights = 0o700

// unlock opens a folder, and those above it, to their owner.
func (r *replay) unlock(path string) {
	if _, done := r.modes[path]; done || !workspace.Within(path, r.Roots()...) {
		return
	}
	r.unlock(filepath.Dir(path))
	if dir, err := r.ReadDisk(path); err == nil && dir.Mode.IsDir() {
		if r.modes[path] = dir.Mode; dir.Mode&ownersRights != ownersRights {
			open := dir
			open.Mode |= ownersRights
			_ = r.WriteDisk(dir, open) // if it stays shut, the files in it will say so
		}
	}
}

func (r *replay) relock() {
	for _, path := range slices.Backward(slices.Sorted(maps.Keys(r.modes))) {
		if dir, err := r.ReadDisk(path); err == nil && dir.Mode.IsDir() && dir.Mode != r.modes[path] {
			shut := dir
			shut.Mode = r.modes[path]
			_ = r.WriteDisk(dir, shut) // it could be opened, so it can be shut
		}
	}
}

func (r *replay) move(ctx context.Context, c Change) Outcome {
	o := Outcome{Path: c.Path, From: c.From}
	if _, err := os.Lstat(c.From); err != nil {
		return o // it was moved already, or has been deleted
	}
	for _, d := range r.MissingFolders(workspace.File{Path: c.Path}) {
		if r.histories[d.After.Path] != nil {
			r.path(ctx, d.After.Path) // so that it has its own mode
		}
	}
	o.Verb = "moved"
	if err := r.Rename(c.From, c.Path); err != nil {
		o.Err = r.PathError(c.From, err)
	}
	return o
}

// path makes one path's changes.
func (r *replay) path(ctx context.Context, path string) Outcome {
	disk, buffer, err := r.plan(path)
	if err = cmp.Or(ctx.Err(), err); err != nil {
		return Outcome{Path: path, Err: r.PathError(path, err)}
	}

	o := Outcome{Path: path}
	if buffer.After.Text != buffer.Before.Text {
		written, err := r.Put(ctx, buffer.Before, buffer.After)
		if err != nil {
			return Outcome{Path: path, Err: err}
		}
		if o.Verb, o.Unsaved = "restored", written.Unsaved; !o.Unsaved && disk.After.Text == disk.Before.Text {
			disk.Before.Text, disk.After.Text = written.Text, written.Text // it was saved, so at most its mode is left to do
		}
	}
	if !disk.After.Same(disk.Before) {
		r.write(&o, disk)
	}
	return o
}

// plan works out what becomes of a path. An open document has two copies, and
// each step is for the one that lacks it.
func (r *replay) plan(path string) (disk, buffer workspace.Delta, err error) {
	history := r.histories[path]
	now, err := r.ReadDisk(path)
	if mode, unlocked := r.modes[path]; unlocked && now.Mode.IsDir() {
		now.Mode = mode
	}
	if first := history[0].Before; now.Mode.IsDir() && first.Mode.IsDir() {
		now.Unstored = first.Unstored // there is no telling one such folder from another
	}
	if err != nil && now.Unstored == "" {
		return disk, buffer, err
	}

	disk, buffer = workspace.Delta{Before: now, After: now}, workspace.Delta{Before: r.Overlay(now), After: r.Overlay(now)}
	for _, c := range history {
		d, err := c.load(r.blobs)
		if err != nil {
			return disk, buffer, err
		}
		if open := buffer.After; open.InEditor() && d.EditsText() {
			edited, ok := d.Onto(open)
			if !ok {
				return disk, buffer, errConflict
			}
			if buffer.After.Text = edited.Text; edited.Text != open.Text {
				d.After.Text, d.After.BOM = d.Before.Text, d.Before.BOM // only its mode is for the disk
			}
		} else if open.InEditor() && !d.After.Exists && !workspace.Alike(open.Text, d.Before.Text) && !workspace.Alike(open.Text, disk.After.Text) {
			return disk, buffer, errConflict // the user is at work in a file that would go
		}
		next, ok := d.Onto(disk.After)
		if !ok && len(history) == 1 && r.passedThrough(disk.After) {
			next, ok = workspace.Delta{Before: disk.After, After: d.After}.Onto(disk.After)
		}
		if disk.After = next; !ok {
			return disk, buffer, errConflict
		}
	}
	if !disk.After.Same(disk.Before) && disk.After.Unstored != "" {
		return disk, buffer, ErrUnstored
	}
	return disk, buffer, nil
}

// passedThrough reports whether a file is as one of the changes left it, as when
// the later ones were made in a buffer that was never saved.
func (r *replay) passedThrough(f workspace.File) bool {
	if !f.IsText() {
		return false
	}
	state, err := storeFile(f, r.blobs)
	return err == nil && slices.ContainsFunc(r.changes, func(c Change) bool { return c.Path == f.Path && c.After.same(state) })
}

func (r *replay) write(o *Outcome, d workspace.Delta) {
	was := d.Before
	if was.Unstored != "" { // it may be the only copy of something
		if o.QuarantinedAt, _, o.Err = Quarantine(r.Workspace, o.Path, r.held); o.Err != nil {
			return
		}
		d.Before = workspace.File{Path: o.Path}
	}
	if d.After.Mode.IsDir() {
		r.modes[o.Path] = d.After.Mode
		d.After.Mode |= ownersRights
	}
	switch err := r.WriteDisk(d.Before, d.After); {
	case errors.Is(err, syscall.ENOTEMPTY) && !d.After.Exists: // the user's files keep their folder
	case err != nil:
		o.Err = r.PathError(o.Path, err)
	case d.After.Exists && !d.After.Mode.IsDir():
		o.Verb = "restored"
	case was.Exists && (!was.Mode.IsDir() || was.Unstored != ""):
		o.Verb, o.Unsaved = "removed", false
	}
}
