package tasks

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"belay/internal/clone"
	"belay/internal/snapshot"
	"belay/internal/trace"
	"belay/internal/workspace"
	"belay/memory"
)

// A task's changes are the difference between its copy and a snapshot of that as it was made.
// The content that they need is kept with the task, where no quota drops it.

const savedChanges = "changes.json"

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
	t.Folder = t.Root()
	return t.Save()
}

// RemoveCopy deletes the task's copy. Its saved changes stay.
func (t *Task) RemoveCopy() error {
	if t.Folder != "" {
		t.Folder, t.Base = "", ""
		_ = t.Save() // On a full disk, the copy has to go first.
	}
	dir := filepath.Dir(t.Root())
	if os.RemoveAll(dir) == nil {
		return nil
	}
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, _ error) error { // Tools leave folders that cannot be written.
		if entry != nil && entry.IsDir() {
			_ = os.Chmod(path, 0o700)
		}
		return nil
	})
	return os.RemoveAll(dir)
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

// Changes returns what the task has changed, with the project's paths. It leaves out what git
// ignores, and names apart the files that are too large to be stored.
func (t *Task) Changes(ctx context.Context) (changes []snapshot.Change, tooLarge []string, err error) {
	if t.Base == "" || t.Carry {
		content, err := os.ReadFile(filepath.Join(t.dir, savedChanges))
		if errors.Is(err, fs.ErrNotExist) {
			return nil, nil, nil
		}
		return changes, nil, cmp.Or(err, json.Unmarshal(content, &changes))
	}
	ws, blobs := t.Workspace(), t.Blobs()
	tracker := snapshot.NewTracker(ws, blobs)
	defer tracker.Close()
	if err := tracker.Resume(t.Base, snapshot.Moment{}); err != nil {
		return nil, nil, err
	}
	if err := tracker.Scan(ctx, trace.Trace{}); err != nil {
		return nil, nil, err
	}
	found, err := tracker.Changes(ctx, trace.Trace{Blind: true})
	if err = cmp.Or(err, blobs.Sync()); err != nil || len(found) == 0 {
		return nil, nil, err
	}
	found = snapshot.Relocation{From: t.Root(), To: t.Project}.Changes(found)
	counts, err := t.notIgnored(ctx, found)
	for _, c := range found {
		c.By, c.Unsure = snapshot.Agent, false
		switch {
		case !counts[c.Path]:
		case t.Interrupted && c.Before == (snapshot.State{}) && workspace.New([]string{t.Project}, nil).Protected(c.Path):
			// A command may have made it, and nobody has been asked about it.
		case c.From != "" || c.Before.Unstored != "" || c.After.Unstored != "":
			tooLarge = append(tooLarge, strings.TrimPrefix(c.Path, t.Project+string(filepath.Separator)))
		default:
			changes = append(changes, c)
		}
	}
	return changes, tooLarge, err
}

// notIgnored returns the paths of those files among changes that git sees in the copy or, if
// they are gone from there, in the project. It has the folders above them too.
func (t *Task) notIgnored(ctx context.Context, changes []snapshot.Change) (map[string]bool, error) {
	kept, deleted := map[string]bool{}, map[string]bool{}
	for _, c := range changes {
		if c.After.Mode.IsDir() || c.After == (snapshot.State{}) {
			deleted[c.Path] = true
		} else {
			kept[c.Path] = true
		}
	}
	counts := map[string]bool{}
	walk := func(root string, wanted map[string]bool) error {
		if len(wanted) == 0 {
			return nil
		}
		return workspace.New([]string{root}, nil).Walk(ctx, root, func(path string) bool {
			if path = t.Project + path[len(root):]; wanted[path] {
				for ; path != t.Project; path = filepath.Dir(path) {
					counts[path] = true
				}
			}
			return true
		})
	}
	return counts, cmp.Or(walk(t.Root(), kept), walk(t.Project, deleted))
}

// SaveChanges stores changes apart from the copy, so that they outlast it, and notes their size.
func (t *Task) SaveChanges(changes []snapshot.Change) error {
	project := workspace.New([]string{t.Project}, nil)
	diff, err := snapshot.Describe(project, changes, t.Blobs(), func(text string) string { return text })
	if err != nil {
		return err
	}
	t.Changed = snapshot.Changed(project, changes)
	t.Lines = len(slices.DeleteFunc(strings.Split(diff, "\n"), func(line string) bool {
		return strings.IndexAny(line, "+-") != 0 || strings.HasPrefix(line, "+++ ") || strings.HasPrefix(line, "--- ")
	}))
	return writeJSON(filepath.Join(t.dir, savedChanges), changes)
}
