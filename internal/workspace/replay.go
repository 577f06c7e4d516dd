package workspace

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"os"
	"slices"
	"strings"
	"syscall"
)

// The reasons, besides faults, why a file is left as it is.
var (
	ErrConflict = errors.New("was changed since, in the same place")
	// ErrUnstored will hold however often one tries.
	ErrUnstored = errors.New("was too large to store, or unreadable")
)

// An Outcome is what [Workspace.Replay] did at one path.
type Outcome struct {
	Path string
	// From is set for a move.
	From string
	// Verb is "restored", "removed", "moved", or empty if there is nothing to tell.
	Verb string
	// Unsaved reports that the result is in the editor's buffer and not on disk.
	Unsaved bool
	// Err says why the file was left as it is.
	Err error
}

// Replay makes changes in the project as it now stands: redo replays a turn's
// changes, and undo their inverse. Each file is a three-way merge, so whatever
// else was done to it stays, and a file with a conflict is not touched. Changes
// that are already made are skipped, so a replay that was cut short can be run
// again.
func (w *Workspace) Replay(ctx context.Context, changes []Change, blobs Blobs) []Outcome {
	histories := byPath(changes)
	// What goes must go from the leaves up, and what comes from the top down.
	var going, coming []string
	for _, path := range slices.Sorted(maps.Keys(histories)) {
		h := histories[path]
		if h[0].Before.Mode.IsDir() || !h[len(h)-1].After.exists() {
			going = append(going, path)
		} else {
			coming = append(coming, path)
		}
	}
	slices.Reverse(going)

	var outcomes []Outcome
	for _, c := range moves(changes) { // first, as their old folders may go
		outcomes = append(outcomes, w.move(c))
	}
	for _, path := range append(going, coming...) {
		o := w.replay(ctx, histories[path], blobs)
		for attempt := 1; errors.Is(o.Err, ErrStale) && attempt < attempts; attempt++ {
			o = w.replay(ctx, histories[path], blobs)
		}
		outcomes = append(outcomes, o)
	}
	w.Refresh(ctx)
	slices.SortFunc(outcomes, func(a, b Outcome) int { return strings.Compare(a.Path, b.Path) })
	return outcomes
}

func (w *Workspace) move(c Change) Outcome {
	root, from, _ := w.split(c.From)
	_, to, _ := w.split(c.Path)
	dir, _, err := w.parent(c.Path, true)
	if err == nil {
		dir.Close()
		err = rename(root, from, to)
	}
	if _, gone := os.Lstat(c.From); gone != nil { // moved now, or earlier, or deleted
		return Outcome{Path: c.Path, From: c.From, Verb: "moved"}
	}
	return Outcome{Path: c.Path, From: c.From, Err: w.fault(c.From, err)}
}

// replay makes one path's changes.
func (w *Workspace) replay(ctx context.Context, history []Change, blobs Blobs) Outcome {
	path := history[0].Path
	failed := func(err error) Outcome { return Outcome{Path: path, Err: w.fault(path, err)} }
	disk, err := w.readDisk(path)
	if disk.unstored != "" {
		err = nil
	}
	if err = cmp.Or(ctx.Err(), err); err != nil {
		return failed(err)
	}

	// An open document has two copies, and each step is for the one that lacks it.
	buffer := w.overlay(disk)
	nextDisk, nextBuffer := disk, buffer
	for _, c := range history {
		d, err := c.load(blobs)
		if err != nil {
			return failed(err)
		}
		if buffer.InEditor() && d.edits() {
			edited, ok := d.onto(nextBuffer)
			if !ok {
				return failed(ErrConflict)
			}
			if edited.Text != nextBuffer.Text {
				nextBuffer.Text = edited.Text
				if nextDisk.Mode == d.Before.Mode {
					nextDisk.Mode = d.After.Mode
				}
				continue
			}
		}
		if buffer.InEditor() && !d.After.Exists && nextDisk.Exists && !Alike(nextBuffer.Text, nextDisk.Text) {
			return failed(ErrConflict) // the user is at work in a file that would go
		}
		var ok bool
		if nextDisk, ok = d.onto(nextDisk); !ok {
			return failed(ErrConflict)
		}
	}

	if !nextDisk.same(disk) && nextDisk.unstored != "" {
		return failed(ErrUnstored)
	}
	return w.realise(ctx, Delta{disk, nextDisk}, Delta{buffer, nextBuffer})
}

// realise makes the changes to a path's two copies.
func (w *Workspace) realise(ctx context.Context, disk, buffer Delta) Outcome {
	o := Outcome{Path: disk.After.Path}
	if buffer.After.Text != buffer.Before.Text {
		written, err := w.put(ctx, buffer.Before, buffer.After)
		if err != nil {
			return Outcome{Path: o.Path, Err: err}
		}
		if o.Verb, o.Unsaved = "restored", written.Unsaved; !o.Unsaved && disk.After.Text == disk.Before.Text {
			disk.Before, _ = w.readDisk(o.Path) // it may have been saved, and only its mode is left to do
			disk.After.Text = disk.Before.Text
		}
	}
	if disk.After.same(disk.Before) {
		return o
	}
	switch err := w.writeDisk(disk.Before, disk.After); {
	case errors.Is(err, syscall.ENOTEMPTY) && !disk.After.Exists: // the user's files keep their folder
	case err != nil:
		o.Err = w.fault(o.Path, err)
	case disk.After.Exists && !disk.After.Mode.IsDir():
		o.Verb = "restored"
	case disk.Before.Exists && !disk.Before.Mode.IsDir():
		o.Verb, o.Unsaved = "removed", false
	}
	return o
}

// edits reports whether the delta turns one text file into another.
func (d Delta) edits() bool { return d.Before.isText() && d.After.isText() }

func (f File) isText() bool {
	return f.Exists && f.Mode.IsRegular() && f.unstored == "" && !Binary(f.Text)
}

func (f File) same(g File) bool { return f.sameContent(g) && f.Mode == g.Mode }

// sameContent compares all but permissions.
func (f File) sameContent(g File) bool {
	return f.Exists == g.Exists && f.Mode.Type() == g.Mode.Type() && f.Text == g.Text && f.mark == g.mark && f.unstored == g.unstored
}

// onto returns f with the delta made in it, or reports a conflict.
func (d Delta) onto(f File) (File, bool) {
	next := f
	next.shared = d.After.shared
	switch {
	case f.sameContent(d.After), d.Before.sameContent(d.After):
	case f.sameContent(d.Before):
		next.Exists, next.Text, next.mark, next.unstored = d.After.Exists, d.After.Text, d.After.mark, d.After.unstored
		if !d.After.Exists || !f.Exists || f.Mode.Type() != d.After.Mode.Type() {
			next.Mode = d.After.Mode
		}
	case d.edits() && f.isText():
		var ok bool
		if next.Text, ok = merge(d.Before.Text, d.After.Text, f.Text); !ok {
			return f, false
		}
		if f.mark == d.Before.mark {
			next.mark = d.After.mark
		}
	default:
		return f, false
	}
	if f.Exists && f.Mode == d.Before.Mode { // else the permissions are someone's later choice
		next.Mode = d.After.Mode
	}
	return next, true
}
