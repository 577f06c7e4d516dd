package snapshot

import (
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"belay/internal/filetree"
	"belay/internal/trace"
)

// An Author says who made a change.
type Author string

// The authors.
const (
	Agent Author = ""
	// Others are the user, their programs and other sessions. Their changes during a command
	// are recorded, but are undone only on request.
	Others Author = "others"
	// Both means that someone else changed the file after a command had.
	Both Author = "both"
	// Untraced means that the sandbox cannot tell. The change counts as the agent's.
	Untraced Author = "untraced"
)

// attribute says who changed a path to what stands there now, which is the zero item if
// that is nothing. It is unsure where the trace has gaps.
func (t *Tracker) attribute(tr trace.Trace, path string, now *item) (by Author, unsure bool) {
	w, written := tr.Writes[path]
	if (!written || w.Earlier) && tr.InTree(path) {
		return Agent, false
	}
	if !written && now.Shared != 0 { // It may have been written under another of its names.
		written = slices.ContainsFunc(t.notable, func(it *item) bool {
			_, found := tr.Writes[it.Path]
			return it.Shared == now.Shared && found
		})
	}
	// A time in the future is that of a file server's clock, and proves nothing.
	changed := time.Unix(0, now.Ctime)
	changedSince := !now.Mode.IsDir() && !w.Until.IsZero() && changed.After(w.Until) && changed.Before(time.Now())

	switch {
	case written && w.Earlier && (changedSince || w.Removed != (now.Path == "")):
	case written && (w.Mixed && !now.Mode.IsDir() || changedSince):
		return Both, false
	case written:
		return Agent, w.Unsure
	}
	switch {
	case tr.Blind:
		return Untraced, tr.Incomplete
	case tr.Incomplete:
		return Agent, true
	}
	return Others, false
}

// stateBefore returns what a command found at a path, if that is newer than the last snapshot.
func (t *Tracker) stateBefore(tr trace.Trace, path string) (_ State, newer bool, err error) {
	found := tr.Writes[path].Before
	old := t.was(path)
	switch {
	case found == nil || tr.InTree(path):
		return State{}, false, nil
	case !found.Exists:
		return State{}, true, nil
	case found.Mode.IsDir():
		return State{Mode: found.Mode}, !old.Mode.IsDir() || old.Kind == stored, nil
	case found.Unread:
		return State{Mode: found.Mode, Unstored: fmt.Sprint(found.Size, "-", found.Mtime)}, old.Size != found.Size || old.Mtime != found.Mtime, nil
	}
	hash, err := t.blobs.Put(found.Data)
	return State{Mode: found.Mode, Hash: hash, Shared: old.Shared}, true, err
}

// changes compares items with the last snapshot, and says who changed each.
func (t *Tracker) changes(ctx context.Context, differing []*item, gone []*item, tr trace.Trace) ([]Change, error) {
	t.respell(tr, differing, gone)
	now := map[string]*item{}
	for _, it := range gone {
		now[it.Path] = &item{}
	}
	// What is not stored can still be moved with its folder, and moved back.
	var moves []Change
	for _, it := range differing {
		old := t.was(it.Path)
		had := old.Path != ""
		sameFolder := it.Kind != stored && it.Mode.IsDir() && old.Mode.IsDir()
		if !sameFolder && (!had || old.Stamp != it.Stamp || old.Fresh) {
			now[it.Path] = it
		}
		if had || it.Kind == stored {
			continue
		}
		if i := slices.IndexFunc(gone, it.wasMovedFrom); i >= 0 {
			move := Change{Path: it.Path, From: gone[i].Path}
			move.By, move.Unsure = t.attribute(tr, it.Path, it)
			moves, it.Made = append(moves, move), gone[i].Made
			delete(now, it.Path)
			delete(now, move.From)
		}
	}
	// No scan has seen a file that someone made and a command then removed.
	for path, w := range tr.Writes {
		_, differs := now[path]
		if _, known := t.base[path]; !known && !differs && w.Removed && w.Before != nil && w.Before.Exists && t.isScanned(filepath.Dir(path)) {
			now[path] = &item{}
		}
	}

	var changes []Change
	for _, path := range slices.Sorted(maps.Keys(now)) {
		steps, err := t.change(tr, path, now[path])
		if err != nil {
			return nil, err
		}
		changes = append(changes, slices.DeleteFunc(steps, Change.isVoid)...)
	}
	changes, err := t.takeFromGit(ctx, changes)
	return append(moves, slices.DeleteFunc(changes, Change.isVoid)...), err
}

func (c Change) isVoid() bool { return c.Before.same(c.After) }

// respell gives a write the path by which scans know its file, where a folder ignores case
// and a command has spelled it otherwise.
func (t *Tracker) respell(tr trace.Trace, differing []*item, gone []*item) {
	unexplained := map[string]string{} // The paths, by their lower case.
	note := func(path string) {
		if _, written := tr.Writes[path]; !written {
			unexplained[strings.ToLower(path)] = path
		}
	}
	for _, it := range differing {
		note(it.Path)
	}
	for _, it := range gone {
		note(it.Path)
	}
	if len(unexplained) == 0 {
		return
	}
	for spelled, w := range maps.Clone(tr.Writes) {
		path, found := unexplained[strings.ToLower(spelled)]
		_, known := t.base[spelled]
		if found && !known && !slices.ContainsFunc(differing, func(it *item) bool { return it.Path == spelled }) && t.ws.ExistsOnDisk(spelled) == t.ws.ExistsOnDisk(path) {
			tr.Writes[path] = w
			delete(tr.Writes, spelled)
		}
	}
}

// isScanned reports whether the last snapshot would have listed a folder.
func (t *Tracker) isScanned(folder string) bool {
	for ; filetree.Within(folder, t.ws.Roots()...); folder = filepath.Dir(folder) {
		if it, known := t.base[folder]; known {
			return it.Kind == stored && !inToolOutput(folder)
		}
	}
	return true
}

// change returns how a path has come to be as it is now. That takes two steps if someone
// else changed what a command had left.
func (t *Tracker) change(tr trace.Trace, path string, now *item) ([]Change, error) {
	c := Change{Path: path, Before: t.was(path).state(), After: now.state()}
	c.By, c.Unsure = t.attribute(tr, path, now)
	found, newer, err := t.stateBefore(tr, path)
	// After an edit or a save, only what differs from that is a command's.
	own, rewritten := t.ws.WrittenSince(t.writesAtSnapshot, path)
	left := tr.Writes[path].After
	switch {
	case err != nil:
	case c.By == Both && left != nil && left.Exists && !left.Unread && now.Path != "" && now.Mode.IsRegular():
		between := State{Mode: now.Mode} // The copy may have been made before a chmod took effect.
		between.Hash, err = t.blobs.Put(left.Data)
		steps := []Change{{Path: path, Before: c.Before, After: between}, {Path: path, Before: between, After: c.After, By: Others}}
		if newer {
			steps[0].Before = found
		} else if rewritten { // Belay's own write may have come before the command's, or after.
			c.Before, err = storeFile(own, t.blobs)
			return []Change{c}, err
		}
		return steps, err
	case newer && (c.By != Both || !rewritten):
		c.Before = found
	case rewritten:
		c.Before, err = storeFile(own, t.blobs)
	}
	return []Change{c}, err
}
