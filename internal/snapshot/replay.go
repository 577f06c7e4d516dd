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

	"belay/internal/filetree"
	"belay/internal/workspace"
)

// These are the reasons, besides I/O errors, why a file is left as it is.
var (
	errConflict = errors.New("was changed since, in the same place")
	errOnlyCopy = errors.New("cannot be moved back, as its old name is taken")
	// ErrUnstored is permanent, so there is no point in trying again.
	ErrUnstored = errors.New("was too large to store, or unreadable")
)

type lostByGit struct{}

func (lostByGit) Error() string { return "was only in git, which lost it while a command ran" }
func (lostByGit) Unwrap() error { return ErrUnstored }

// An Outcome is what [Replay] did at one path.
type Outcome struct {
	Path string
	// From is set for a move.
	From string
	// Verb is "restored", "removed", "moved", or empty if there is nothing to tell.
	Verb string
	// Unsaved reports that the result is in the editor's buffer and not on disk.
	Unsaved bool
	// QuarantinedAt says where the old content was moved, if it could not be stored.
	QuarantinedAt string
	// NotEmpty reports a folder that was to be removed, and stays for what else it holds.
	NotEmpty bool
	// Err says why the file was left as it is.
	Err error
}

// A replay is one call of [Replay].
type replay struct {
	*workspace.Workspace
	blobs         Blobs
	quarantineDir string
	changes       []Change
	histories     map[string][]Change
	// modes are those that folders are to have in the end. Until then they are
	// open to their owner, or what is in them could not be changed.
	modes map[string]fs.FileMode
}

func newReplay(ws *workspace.Workspace, changes []Change, blobs Blobs, quarantineDir string) *replay {
	return &replay{ws, blobs, quarantineDir, changes, byPath(changes), map[string]fs.FileMode{}}
}

// Replay makes changes in the project as it now stands: redo replays a turn's
// changes, and undo their inverse. Each file is a three-way merge, so whatever
// else was done to it stays, and a file with a conflict is not touched. Changes
// that are already made are skipped, so a replay that was cut short can be run
// again. What must be removed and cannot be stored goes into quarantineDir.
func Replay(ctx context.Context, ws *workspace.Workspace, changes []Change, blobs Blobs, quarantineDir string) (outcomes []Outcome) {
	r := newReplay(ws, changes, blobs, quarantineDir)
	// Removals run from the leaves up, and writes from the top down.
	var removals, writes []string
	for _, path := range slices.Sorted(maps.Keys(r.histories)) {
		r.makeAccessible(filepath.Dir(path))
		if h := r.histories[path]; h[0].Before.Mode.IsDir() || !h[len(h)-1].After.exists() {
			removals = append(removals, path)
		} else {
			writes = append(writes, path)
		}
	}
	slices.Reverse(removals)

	for _, c := range moves(changes) { // Moves come first, because their old folders may be removed.
		outcomes = append(outcomes, r.move(ctx, c))
	}
	unrestorable := r.unrestorable(writes)
	for _, path := range append(removals, writes...) {
		if h := r.histories[path]; !h[len(h)-1].After.exists() && unrestorable[h[0].Before.Hash] {
			outcomes = append(outcomes, Outcome{Path: path, Err: r.PathError(path, errOnlyCopy)})
			continue
		}
		o := r.replayPath(ctx, path)
		for attempt := 1; errors.Is(o.Err, workspace.ErrStale) && attempt < workspace.MaxAttempts; attempt++ {
			o = r.replayPath(ctx, path)
		}
		outcomes = append(outcomes, o)
	}
	r.restoreModes()
	ws.Refresh(ctx)
	slices.SortFunc(outcomes, func(a, b Outcome) int { return strings.Compare(a.Path, b.Path) })
	return outcomes
}

// unrestorable returns the hashes of the files that are to come back at some paths, and
// cannot. If such a file was moved, the copy at its new name has to stay.
func (r *replay) unrestorable(paths []string) map[string]bool {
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

const ownerAccess = 0o700

// makeAccessible gives the owner full access to a folder and those above it, until restoreModes.
func (r *replay) makeAccessible(path string) {
	if _, done := r.modes[path]; done || !filetree.Within(path, r.Roots()...) {
		return
	}
	r.makeAccessible(filepath.Dir(path))
	if dir, err := r.ReadDisk(path); err == nil && dir.Mode.IsDir() {
		r.modes[path] = dir.Mode
		if dir.Mode&ownerAccess != ownerAccess {
			open := dir
			open.Mode |= ownerAccess
			_ = r.WriteDisk(dir, open) // If this fails, the files in it will report errors.
		}
	}
}

func (r *replay) restoreModes() {
	for _, path := range slices.Backward(slices.Sorted(maps.Keys(r.modes))) {
		if dir, err := r.ReadDisk(path); err == nil && dir.Mode.IsDir() && dir.Mode != r.modes[path] {
			restored := dir
			restored.Mode = r.modes[path]
			_ = r.WriteDisk(dir, restored) // Changing the mode worked a moment ago.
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
			r.replayPath(ctx, d.After.Path) // so that it has its own mode
		}
	}
	o.Verb = "moved"
	if err := r.Rename(c.From, c.Path); err != nil {
		o.Err = r.PathError(c.From, err)
	}
	return o
}

// replayPath makes one path's changes.
func (r *replay) replayPath(ctx context.Context, path string) Outcome {
	disk, buffer, err := r.plan(path)
	err = cmp.Or(ctx.Err(), err)
	if errors.Is(err, ErrUnstored) && !disk.Before.Exists && bringBack(r.Workspace, disk.After, r.quarantineDir) {
		return Outcome{Path: path, Verb: "restored"}
	}
	if err != nil {
		return Outcome{Path: path, Err: r.PathError(path, err)}
	}

	o := Outcome{Path: path}
	if buffer.After.Text != buffer.Before.Text {
		written, err := r.Put(ctx, buffer.Before, buffer.After)
		if err != nil {
			return Outcome{Path: path, Err: err}
		}
		o.Verb, o.Unsaved = "restored", written.Unsaved
		if !o.Unsaved && disk.After.Text == disk.Before.Text {
			disk.Before.Text, disk.After.Text = written.Text, written.Text // it was saved, so at most its mode is left to do
		}
	}
	if !disk.After.Same(disk.Before) {
		r.write(&o, disk)
	}
	return o
}

// plan works out what becomes of a path. An open document has two copies, on disk and
// in its buffer, and each change is applied to the copy that lacks it.
func (r *replay) plan(path string) (disk, buffer workspace.Delta, err error) {
	history := r.histories[path]
	now, err := r.ReadDisk(path)
	if mode, unlocked := r.modes[path]; unlocked && now.Mode.IsDir() {
		now.Mode = mode
	}
	if first := history[0].Before; now.Mode.IsDir() && first.Mode.IsDir() {
		now.Unstored = first.Unstored // An unstored folder has no identity that could be compared.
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
			buffer.After.Text = edited.Text
			if edited.Text != open.Text {
				d.After.Text, d.After.BOM = d.Before.Text, d.Before.BOM // only its mode is for the disk
			}
		} else if open.InEditor() && !d.After.Exists && !workspace.Alike(open.Text, d.Before.Text) && !workspace.Alike(open.Text, disk.After.Text) {
			return disk, buffer, errConflict // The user has unsaved edits in a file that would be removed.
		}
		next, ok := d.Onto(disk.After)
		if !ok && len(history) == 1 && r.isIntermediateState(disk.After) {
			next, ok = workspace.Delta{Before: disk.After, After: d.After}.Onto(disk.After)
		}
		disk.After = next
		if !ok {
			return disk, buffer, errConflict
		}
	}
	if !disk.After.Same(disk.Before) && strings.HasPrefix(disk.After.Unstored, gitPrefix) {
		return disk, buffer, lostByGit{}
	}
	if !disk.After.Same(disk.Before) && disk.After.Unstored != "" {
		return disk, buffer, ErrUnstored
	}
	return disk, buffer, nil
}

// isIntermediateState reports whether a file is as one of the changes left it, as when
// the later ones were made in a buffer that was never saved.
func (r *replay) isIntermediateState(f workspace.File) bool {
	if !f.IsText() {
		return false
	}
	state, err := storeFile(f, r.blobs)
	return err == nil && slices.ContainsFunc(r.changes, func(c Change) bool { return c.Path == f.Path && c.After.same(state) })
}

func (r *replay) write(o *Outcome, d workspace.Delta) {
	was := d.Before
	if was.Unstored != "" { // it may be the only copy of something
		o.QuarantinedAt, _, o.Err = Quarantine(r.Workspace, o.Path, r.quarantineDir)
		if o.Err != nil {
			return
		}
		d.Before = workspace.File{Path: o.Path}
	}
	if d.After.Mode.IsDir() {
		r.modes[o.Path] = d.After.Mode
		d.After.Mode |= ownerAccess
	}
	switch err := r.WriteDisk(d.Before, d.After); {
	case errors.Is(err, syscall.ENOTEMPTY) && !d.After.Exists: // A folder that holds the user's files stays.
		o.NotEmpty = true
	case err != nil:
		o.Err = r.PathError(o.Path, err)
	case d.After.Exists && !d.After.Mode.IsDir():
		o.Verb = "restored"
	case was.Exists && (!was.Mode.IsDir() || was.Unstored != ""):
		o.Verb, o.Unsaved = "removed", false
	}
}
