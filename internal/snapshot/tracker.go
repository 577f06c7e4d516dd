package snapshot

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"belay/internal/debuglog"
	"belay/internal/workspace"
)

// A Tracker finds what commands change, by a scan before and after each. Only one
// goroutine may use it at a time, except that any may call [Tracker.Progress].
type Tracker struct {
	ws    *workspace.Workspace
	blobs Blobs

	listings map[string]*listing // the latest scan
	seen     []*item             // the same, in one list
	base     map[string]item     // the latest snapshot
	// These hold the workspace's write count at the latest snapshot and at the latest scan.
	writesAtSnapshot, writesAtScan int
	manifest                       manifestState

	done, total atomic.Int64
}

// NewTracker returns a tracker that keeps content in blobs.
func NewTracker(ws *workspace.Workspace, blobs Blobs) *Tracker {
	return &Tracker{ws: ws, blobs: blobs, base: map[string]item{}, writesAtSnapshot: ws.WriteCount()}
}

// FirstScan scans the project, and decides afresh which folders to leave out.
func (t *Tracker) FirstScan(ctx context.Context) error { return t.scan(ctx, nil) }

// Scan scans the project. A folder that the last snapshot has keeps its kind, so
// that a command cannot hide its work by changing the ignore rules.
func (t *Tracker) Scan(ctx context.Context) error { return t.scan(ctx, t.base) }

func (t *Tracker) scan(ctx context.Context, classified map[string]item) error {
	writes := t.ws.WriteCount()
	listings, err := scan(ctx, t.ws, classified, t.listings)
	t.listings, t.seen, t.writesAtScan = listings, t.seen[:0], writes
	for _, root := range t.ws.Roots() {
		t.seen = listings[root].appendTo(t.seen)
	}
	return err
}

// WriteCount returns the workspace's write count at the latest snapshot. A later save or
// edit is not attributed to a command. The count has no meaning in another process.
func (t *Tracker) WriteCount() int { return t.writesAtSnapshot }

// SetWriteCount restores the write count of a snapshot that was loaded.
func (t *Tracker) SetWriteCount(count int) { t.writesAtSnapshot = count }

// Progress says how many files a running snapshot has stored, of how many.
func (t *Tracker) Progress() (done, total int64) { return t.done.Load(), t.total.Load() }

// Snapshot stores what the latest scan found, which is the user's own work.
func (t *Tracker) Snapshot(ctx context.Context) error {
	_, err := t.snapshot(ctx, false)
	return err
}

// Changes stores what the latest scan found, and returns what commands have
// changed since the snapshot before.
func (t *Tracker) Changes(ctx context.Context) ([]Change, error) { return t.snapshot(ctx, true) }

func (t *Tracker) snapshot(ctx context.Context, byCommand bool) (changes []Change, err error) {
	var differing, unread []*item
	remaining := 0
	for _, it := range t.seen {
		old, had := t.base[it.Path]
		if had {
			remaining++
		}
		if had && old.Stamp == it.Stamp && old.Kind == it.Kind && !old.Fresh {
			it.Hash, it.Made = old.Hash, old.Made
			continue
		}
		differing = append(differing, it)
		it.Made = it.Kind == oversized && (old.Made && old.Stamp == it.Stamp || byCommand && (old.Made || old.Kind != oversized))
		if it.Kind == stored && !it.Mode.IsDir() {
			unread = append(unread, it)
		}
	}
	if err := t.store(ctx, unread); err != nil {
		return nil, err
	}

	var gone []item
	if remaining < len(t.base) {
		var unreadableDirs []string
		left := maps.Clone(t.base)
		for _, it := range t.seen {
			delete(left, it.Path)
			if it.becameUnreadable {
				unreadableDirs = append(unreadableDirs, it.Path)
			}
		}
		gone = slices.DeleteFunc(slices.Collect(maps.Values(left)), func(it item) bool { return workspace.Within(it.Path, unreadableDirs...) })
	}
	if byCommand {
		changes, err = t.changes(differing, gone)
		if err != nil {
			return nil, err
		}
	}
	for _, it := range gone {
		delete(t.base, it.Path)
		t.manifest.touch(it.Path)
	}
	for _, it := range differing {
		t.base[it.Path] = *it
		t.manifest.touch(it.Path)
	}
	t.writesAtSnapshot = t.writesAtScan
	return changes, nil
}

// store reads the items into blobs.
func (t *Tracker) store(ctx context.Context, items []*item) error {
	t.done.Store(0)
	t.total.Store(int64(len(items)))
	g, ctx := errgroup.WithContext(ctx)
	g.SetLimit(min(runtime.GOMAXPROCS(0), 4))
	for _, it := range items {
		g.Go(func() (err error) {
			defer debuglog.Recover(&err)
			if err := ctx.Err(); err != nil {
				return err
			}
			defer t.done.Add(1)
			f, err := t.ws.ReadDisk(it.Path)
			switch {
			case errors.Is(err, fs.ErrPermission), errors.Is(err, workspace.ErrTooBig), errors.Is(err, workspace.ErrReplaced),
				err == nil && (!f.Exists || f.Mode.Type() != it.Mode.Type()):
				it.Fresh = true // it has no hash, so the next scan must try again
				return nil
			case err != nil:
				return t.ws.PathError(it.Path, err)
			}
			it.Hash, err = t.blobs.Put(f.Bytes())
			return err
		})
	}
	return g.Wait()
}

// changes compares items with the last snapshot.
func (t *Tracker) changes(differing []*item, gone []item) (changes []Change, err error) {
	// What is not stored can still be moved with its folder, and moved back.
	var moves []Change
	for _, it := range differing {
		if _, had := t.base[it.Path]; had || it.Kind == stored {
			continue
		}
		if i := slices.IndexFunc(gone, it.wasMovedFrom); i >= 0 {
			moves, it.Made = append(moves, Change{Path: it.Path, From: gone[i].Path}), gone[i].Made
		}
	}

	add := func(path string, before, after State) {
		if f, ok := t.ws.WrittenSince(t.writesAtSnapshot, path); ok && err == nil {
			before, err = storeFile(f, t.blobs)
		}
		moved := slices.ContainsFunc(moves, func(m Change) bool { return m.Path == path || m.From == path })
		if !moved && !before.same(after) {
			changes = append(changes, Change{Path: path, Before: before, After: after})
		}
	}
	for _, it := range gone {
		add(it.Path, it.state(), State{})
	}
	for _, it := range differing {
		if old := t.base[it.Path]; it.Kind == stored || !it.Mode.IsDir() || !old.Mode.IsDir() {
			add(it.Path, old.state(), it.state())
		}
	}
	slices.SortFunc(changes, func(a, b Change) int { return strings.Compare(a.Path, b.Path) })
	return append(moves, changes...), err
}
