package tasks

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"belay/internal/clone"
	"belay/internal/filetree"
	"belay/internal/snapshot"
	"belay/internal/trace"
	"belay/internal/workspace"
	"belay/memory"
)

// Root returns where the task's copy is or would be. It has the project's name, by which tools may go.
func (t *Task) Root() string { return filepath.Join(t.dir, "copy", filepath.Base(t.Project)) }

// Workspace returns that of the copy.
func (t *Task) Workspace() *workspace.Workspace { return workspace.New([]string{t.Root()}, nil) }

// Blobs returns the content that the task's changes name.
func (t *Task) Blobs() *memory.Blobs { return memory.New(t.dir).Blobs() }

// MakeCopy gives the task a copy of the project as it stands, in place of any that it had.
func (t *Task) MakeCopy(ctx context.Context, project *workspace.Workspace, mayLink bool) (err error) {
	if err := t.RemoveCopy(); err != nil {
		return err
	}
	if t.Objects, err = clone.Project(ctx, project, t.Root(), mayLink); err != nil {
		return err
	}
	t.Folder, t.Linked = t.Root(), mayLink
	return t.Save()
}

// HasLostCopy reports whether someone else has deleted the copy, as to free the disk.
func (t *Task) HasLostCopy() bool {
	_, err := os.Lstat(t.Root())
	return t.Folder != "" && errors.Is(err, fs.ErrNotExist)
}

// RemoveCopy deletes the task's copy. Its saved changes stay.
func (t *Task) RemoveCopy() error {
	if t.Folder != "" {
		t.Folder, t.Base = "", ""
		_ = t.Save() // On a full disk, the copy has to go first.
	}
	return filetree.Remove(filepath.Dir(t.Root()))
}

// TakeBase takes the snapshot of a new copy, before any work is done there.
func (t *Task) TakeBase(ctx context.Context) error {
	blobs := t.Blobs()
	tracker := snapshot.NewTracker(t.Workspace(), blobs)
	defer tracker.Close()
	if err := tracker.FirstScan(ctx); err != nil {
		return err
	}
	tracker.Prepare(ctx, "")
	if err := tracker.Scan(ctx, trace.Trace{}); err != nil {
		return err
	}
	if err := tracker.Snapshot(ctx); err != nil {
		return err
	}
	base, err := tracker.Save()
	if err = cmp.Or(err, blobs.Sync()); err != nil {
		return err
	}
	t.Base = base
	return t.Save()
}
