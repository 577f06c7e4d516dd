package workspace

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
)

// A Journal stores deltas durably, before they are made, so that they can be
// undone. retract takes them out again if they are not made after all.
type Journal func(deltas []Delta) (retract func(), err error)

// MaxAttempts bounds how often an edit is sent: while the user types, one may be
// stale by the time that it arrives.
const MaxAttempts = 10

// WithText returns the file as it would be with another text, having been made if
// it does not exist.
func (f File) WithText(text string) File {
	f.Text = text
	if !f.Exists {
		f.Exists, f.Mode = true, newFileMode()
	}
	return f
}

// CopyAt returns a file at another path, with the same content, encoding and mode.
func (f File) CopyAt(path string) File {
	return File{Path: path, Exists: f.Exists, Mode: f.Mode, Text: f.Text, BOM: f.BOM}
}

// changeAll makes all of some deltas or none, and returns the files as they then are.
func (w *Workspace) changeAll(ctx context.Context, deltas []Delta, journal Journal) ([]File, error) {
	for _, d := range deltas { // Checking first means that a conflict seldom needs a rollback.
		if _, err := w.rebase(d); err != nil {
			return nil, err
		}
	}
	files := make([]File, len(deltas))
	var made []Delta
	// Files are deleted last, so that a crash in a move leaves two copies and not none.
	for _, deleting := range []bool{false, true} {
		for i, d := range deltas {
			if d.After.Exists == deleting {
				continue
			}
			folders := w.MissingFolders(d.Before)
			done, err := w.change(ctx, d, journal)
			if err != nil {
				return nil, errors.Join(err, w.rollBack(context.WithoutCancel(ctx), made, journal))
			}
			if b, open := w.buffer(d.Before.Path); deleting && open && done.Before.shownAs(b.Text) {
				w.writes.addDeleted(d.Before.Path, b.Text)
			}
			files[i], made = done.After, append(append(made, folders...), done)
		}
	}
	return files, nil
}

// rollBack takes back the deltas that were made before another failed.
func (w *Workspace) rollBack(ctx context.Context, made []Delta, journal Journal) (failures error) {
	for _, d := range slices.Backward(made) {
		if d.After.Mode.IsDir() {
			_ = w.WriteDisk(d.After, d.Before) // a folder that has been filled meanwhile stays
			continue
		}
		if _, err := w.change(ctx, Delta{d.After, d.Before}, journal); err != nil {
			failures = errors.Join(failures, fmt.Errorf("the change to %s was made, and could not be taken back: %w", w.Name(d.After.Path), err))
		}
	}
	return failures
}

// rebase returns a delta as it applies to the file as that now stands.
func (w *Workspace) rebase(d Delta) (Delta, error) {
	path := d.Before.Path
	now, err := w.Read(path)
	if err != nil {
		return Delta{}, err
	}
	conflict := fmt.Errorf("%s changed meanwhile in the same place, so it was left alone: read it again", w.Name(path))
	switch {
	case now.Exists != d.Before.Exists:
		return Delta{}, conflict
	case !now.Exists:
		return Delta{now, d.After.CopyAt(path)}, nil
	case d.After.Exists:
		merged, ok := merge(d.Before.Text, d.After.Text, now.Text)
		if !ok {
			return Delta{}, conflict
		}
		return Delta{now, now.WithText(merged)}, nil
	case now.Text != d.Before.Text:
		return Delta{}, conflict
	}
	saved, err := w.SavedCopy(now)
	return Delta{saved, File{Path: path}}, err
}

// SavedCopy returns what the disk holds of a file, if its buffer has nothing more.
// Only such a file can be moved or deleted.
func (w *Workspace) SavedCopy(f File) (File, error) {
	if !f.InEditor() {
		return f, nil
	}
	disk, err := w.ReadDisk(f.Path)
	if err == nil && (!disk.Exists || !disk.shownAs(f.Text)) {
		err = fmt.Errorf("%s has unsaved changes in the editor, so it cannot be moved or deleted until the user saves it", w.Name(f.Path))
	}
	return disk, err
}

// change makes one delta, and returns it as it was made.
func (w *Workspace) change(ctx context.Context, wanted Delta, journal Journal) (Delta, error) {
	retract := func() {}
	for attempt := 1; ; attempt++ {
		d, err := w.rebase(wanted)
		if err == nil && d.After.Same(d.Before) {
			return d, nil // the last attempt landed after all, or there was nothing to do
		}
		retract()
		if err != nil {
			return Delta{}, err
		}
		retract, err = journal(append(w.MissingFolders(d.Before), d))
		if err != nil {
			return Delta{}, err
		}
		written, err := w.Put(ctx, d.Before, d.After)
		switch {
		case errors.Is(err, ErrStale) && attempt < MaxAttempts && ctx.Err() == nil:
			continue
		case errors.Is(err, ErrUnconfirmed): // it may have landed, so it stays on record
			return Delta{}, err
		case err != nil:
			retract()
			return Delta{}, err
		case written.Text != d.After.Text: // The editor has changed the line endings.
			retract()
			_, err = journal([]Delta{{d.Before, written}})
		}
		return Delta{d.Before, written}, err
	}
}

// Put makes one change, in the editor or on disk, and returns the result. A
// buffer that was clean is saved, if the editor can do that.
func (w *Workspace) Put(ctx context.Context, now, next File) (_ File, err error) {
	if now.InEditor() {
		err = w.detach(now.Path)
		if err == nil {
			next.Text, err = w.editor.Apply(ctx, now.Path, *now.buffer, Edits(now.Text, next.Text))
		}
	} else {
		err = w.WriteDisk(now, next)
	}
	if err != nil {
		return File{}, w.PathError(now.Path, err)
	}
	if now.InEditor() {
		if w.CanSave() && w.wasClean(now) {
			w.save(context.WithoutCancel(ctx), now.Path, next.Text, true)
		}
		next.Unsaved = !w.diskMatches(now.Path, next.Text)
	}
	return next, nil
}

// MissingFolders returns the creation of each folder that a new file needs.
func (w *Workspace) MissingFolders(f File) []Delta {
	var deltas []Delta
	for !f.Exists {
		var err error
		f, err = w.ReadDisk(filepath.Dir(f.Path))
		if err != nil {
			break // Writing the file will report the same error.
		}
		if !f.Exists {
			deltas = append(deltas, Delta{f, File{Path: f.Path, Exists: true, Mode: newDirMode()}})
		}
	}
	slices.Reverse(deltas)
	return deltas
}
