package tasks

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"belay/internal/snapshot"
	"belay/internal/trace"
	"belay/internal/workspace"
)

// A task's changes are the difference between its copy and a snapshot of that as it was made.
// The content that they need is kept with the task, where no quota drops it.

const savedChanges = "changes.json"

// LeftOut is what a task has changed that is not merged into the project.
type LeftOut struct {
	// TooLarge names the files that cannot be stored.
	TooLarge []string
	// Ignored has the files that it wrote and git ignores, but for installed packages.
	Ignored []snapshot.Change
}

// Changes returns what the task has changed, with the project's paths.
func (t *Task) Changes(ctx context.Context) (changes []snapshot.Change, left LeftOut, err error) {
	if t.Base == "" || t.MustReapply || t.HasLostCopy() {
		content, err := os.ReadFile(filepath.Join(t.dir, savedChanges))
		if errors.Is(err, fs.ErrNotExist) {
			return nil, left, nil
		}
		return changes, left, cmp.Or(err, json.Unmarshal(content, &changes))
	}
	found, err := t.scanCopy(ctx)
	if err != nil || len(found) == 0 {
		return nil, left, err
	}

	project := workspace.New([]string{t.Project}, nil)
	isInstalled, gitSees := installedIn(ctx, project), t.gitSees(ctx, project)
	counts := map[string]bool{} // the files that count, and the folders above them
	for _, c := range found {
		switch {
		case c.From == "" && !isFile(c.Before) && !isFile(c.After), isInstalled(c.Path):
		case gitSees(c):
			for path := c.Path; path != t.Project; path = filepath.Dir(path) {
				counts[path] = true
			}
		case c.After.Hash != "" && c.After.Mode.IsRegular():
			left.Ignored = append(left.Ignored, c)
		}
	}
	for _, c := range found {
		c.By, c.Unsure = snapshot.Agent, false
		switch {
		case !counts[c.Path]:
		case t.Interrupted && c.Before == (snapshot.State{}) && project.Protected(c.Path):
			// A command may have made it, and nobody has been asked about it.
		case c.After.Unstored != "" && t.isAsInProject(c.Path):
			// It was a hard link through which the user wrote, or which has been replaced by a copy.
		case c.From != "" || c.Before.Unstored != "" || c.After.Unstored != "":
			left.TooLarge = append(left.TooLarge, project.Name(c.Path))
		default:
			changes = append(changes, c)
		}
	}
	return changes, left, ctx.Err()
}

func isFile(s snapshot.State) bool { return s != snapshot.State{} && !s.Mode.IsDir() }

// isAsInProject reports whether the copy has a file of the project's with the same mode, size and time.
func (t *Task) isAsInProject(path string) bool {
	theirs, err1 := os.Lstat(path)
	ours, err2 := os.Lstat(t.Root() + path[len(t.Project):])
	return err1 == nil && err2 == nil && ours.Mode() == theirs.Mode() && ours.Size() == theirs.Size() && ours.ModTime().Equal(theirs.ModTime())
}

// scanCopy returns all that differs in the copy from its base, as if that had happened in the project.
func (t *Task) scanCopy(ctx context.Context) ([]snapshot.Change, error) {
	blobs := t.Blobs()
	tracker := snapshot.NewTracker(t.Workspace(), blobs)
	defer tracker.Close()
	if err := tracker.Resume(t.Base, snapshot.Moment{}); err != nil {
		return nil, err
	}
	if err := tracker.Scan(ctx, trace.Trace{}); err != nil {
		return nil, err
	}
	found, err := tracker.Changes(ctx, trace.Trace{Blind: true})
	if err != nil {
		return nil, err
	}
	found, err = snapshot.Relocation{From: t.Root(), To: t.Project}.ChangesAndLinks(found, blobs)
	return found, cmp.Or(err, blobs.Sync())
}

// gitSees returns a function that reports whether a change is to a file that git does not ignore.
func (t *Task) gitSees(ctx context.Context, project *workspace.Workspace) func(snapshot.Change) bool {
	inProject, inCopy := project.GitSees(ctx), t.Workspace().GitSees(ctx)
	return func(c snapshot.Change) bool {
		if isFile(c.Before) && inProject(c.Path) {
			return true
		}
		// The copy of a part of a repository lacks the rules of the folders above.
		return inCopy(t.Root()+c.Path[len(t.Project):]) && (t.Objects != "" || inProject(c.Path))
	}
}

// installedIn returns a function that reports whether a path lies in a folder such as
// node_modules or __pycache__, of which git tracks nothing. No rule need ignore that folder.
func installedIn(ctx context.Context, project *workspace.Workspace) func(path string) bool {
	var tracked map[string]bool // Git is asked only if need be.
	return func(path string) bool {
		folder := snapshot.ToolFolderAround(filepath.ToSlash(path[len(project.Root())+1:]))
		if folder != "" && tracked == nil {
			tracked = map[string]bool{}
			for name := range project.Indexed(ctx, project.Root()) {
				tracked[snapshot.ToolFolderAround(name)] = true
			}
		}
		return folder != "" && !tracked[folder]
	}
}

// SaveChanges stores changes apart from the copy, so that they outlast it, and notes their size.
func (t *Task) SaveChanges(changes []snapshot.Change) error {
	project := workspace.New([]string{t.Project}, nil)
	diff, err := snapshot.Describe(project, changes, t.Blobs(), func(text string) string { return text })
	if err != nil {
		return err
	}
	t.Changed = snapshot.Changed(project, changes)
	t.Lines = countChangedLines(diff)
	return writeJSON(filepath.Join(t.dir, savedChanges), changes)
}

// countChangedLines counts the lines that a unified diff adds or removes. A file's header is
// known by both of its lines, as either alone may be a changed line such as an SQL comment.
func countChangedLines(diff string) (count int) {
	previous := ""
	for line := range strings.Lines(diff) {
		switch {
		case strings.HasPrefix(previous, "--- ") && strings.HasPrefix(line, "+++ "):
			count-- // The line before was counted.
		case line[0] == '+' || line[0] == '-':
			count++
		}
		previous = line
	}
	return count
}

// SetAside keeps the task's versions of some files, which are about to go with its copy, where
// the user can get at them. The changes have the project's paths. The caller saves the record.
func (t *Task) SetAside(changes []snapshot.Change) error {
	folder, blobs := filepath.Join(t.dir, "aside"), t.Blobs()
	for _, c := range changes {
		if c.After.Hash == "" || !c.After.Mode.IsRegular() {
			continue
		}
		content, err := blobs.Get(c.After.Hash)
		if err != nil {
			return err
		}
		path := folder + c.Path[len(t.Project):]
		if err := cmp.Or(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, content, c.After.Mode.Perm()|0o600)); err != nil {
			return err
		}
		t.Aside = folder
	}
	return nil
}
