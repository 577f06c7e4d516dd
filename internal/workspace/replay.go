package workspace

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"syscall"
)

// ErrConflict reports that a file has since been changed in the same place.
var ErrConflict = errors.New("was changed since, in the same place")

// An Outcome is what [Workspace.Replay] did at one path.
type Outcome struct {
	Path string
	// Verb is "restored", "removed", or empty if there is nothing to tell.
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
	for _, path := range append(going, coming...) {
		o := w.replay(ctx, histories[path], blobs)
		for attempt := 1; errors.Is(o.Err, ErrStale) && attempt < attempts; attempt++ {
			o = w.replay(ctx, histories[path], blobs)
		}
		outcomes = append(outcomes, o)
	}
	slices.SortFunc(outcomes, func(a, b Outcome) int { return strings.Compare(a.Path, b.Path) })
	return outcomes
}

// replay makes one path's changes.
func (w *Workspace) replay(ctx context.Context, history []Change, blobs Blobs) Outcome {
	path := history[0].Path
	failed := func(err error) Outcome { return Outcome{Path: path, Err: w.fault(path, err)} }
	disk, err := w.readDisk(path)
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

	o := Outcome{Path: path}
	if nextBuffer.Text != buffer.Text {
		if _, err := w.put(ctx, buffer, nextBuffer); err != nil {
			return Outcome{Path: path, Err: err}
		}
		o.Verb, o.Unsaved = "restored", !Alike(nextBuffer.Text, nextDisk.Text)
	}
	if nextDisk != disk {
		err := w.writeDisk(disk, nextDisk)
		switch {
		case errors.Is(err, syscall.ENOTEMPTY) && !nextDisk.Exists: // the user's files keep their folder
		case err != nil:
			return failed(err)
		case nextDisk.Exists && !nextDisk.Mode.IsDir():
			o.Verb = "restored"
		case disk.Exists && !disk.Mode.IsDir():
			o.Verb, o.Unsaved = "removed", false
		}
	}
	return o
}

// edits reports whether the delta turns one text file into another.
func (d Delta) edits() bool { return d.Before.isText() && d.After.isText() }

func (f File) isText() bool { return f.Exists && f.Mode.IsRegular() && !Binary(f.Text) }

// sameContent compares all but permissions.
func (f File) sameContent(g File) bool {
	return f.Exists == g.Exists && f.Mode.Type() == g.Mode.Type() && f.Text == g.Text && f.mark == g.mark
}

// onto returns f with the delta made in it, or reports a conflict.
func (d Delta) onto(f File) (File, bool) {
	next := f
	switch {
	case f.sameContent(d.After), d.Before.sameContent(d.After):
	case f.sameContent(d.Before):
		next.Exists, next.Text, next.mark = d.After.Exists, d.After.Text, d.After.mark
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
