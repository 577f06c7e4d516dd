package snapshot

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"maps"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"

	"belay/internal/debuglog"
	"belay/internal/filetree"
	"belay/internal/trace"
	"belay/internal/workspace"
)

// Snapshot stores what the latest scan found, which is the user's own work.
func (t *Tracker) Snapshot(ctx context.Context) error {
	_, err := t.snapshot(ctx, nil)
	return err
}

// Changes stores what the latest scan found, and returns what has changed since the
// snapshot before. The trace says who changed it.
func (t *Tracker) Changes(ctx context.Context, tr trace.Trace) ([]Change, error) {
	return t.snapshot(ctx, &tr)
}

func (t *Tracker) snapshot(ctx context.Context, tr *trace.Trace) (changes []Change, err error) {
	defer t.relock()
	if t.listings == nil {
		return nil, errors.New("the project has not been scanned")
	}
	differing, gone := t.compare(t.readIndex(ctx) || !t.hasSnapshot)
	var unread []*item
	for _, it := range differing {
		old := t.was(it.Path)
		if old == it { // If storing fails, the snapshot must still be as it was.
			old = new(*it)
			t.put(old)
		}
		it.Hash, it.Made = "", it.Kind == oversized && t.isMadeByCommand(tr, old, it)
		if it.Kind == stored && !it.Mode.IsDir() {
			unread = append(unread, it)
		}
	}
	if err := t.store(ctx, unread); err != nil {
		return nil, err
	}
	if tr != nil {
		changes, err = t.changes(ctx, differing, gone, *tr)
		if err != nil {
			return nil, err
		}
	}

	for _, it := range gone {
		t.remove(it.Path)
		t.manifest.touch(it.Path)
	}
	for _, it := range differing {
		t.put(it)
		t.manifest.touch(it.Path)
		it.inSnapshot = !it.Fresh
	}
	t.hasSnapshot, t.snapshotAt, t.writesAtSnapshot = true, t.scannedAt, t.writesAtScan
	return changes, nil
}

// compare returns the items of the latest scan that the latest snapshot does not have just
// so, and the items of that snapshot that are gone. Unless checkAll is set, it takes the word
// of the comparison before for the items that no scan has replaced since.
func (t *Tracker) compare(checkAll bool) (differing, gone []*item) {
	remaining := 0
	var unreadableDirs []string
	for it := range t.seen() {
		if it.becameUnreadable {
			unreadableDirs = append(unreadableDirs, it.Path)
		}
		if it.inSnapshot && !checkAll {
			remaining++
			continue
		}
		old := t.base[it.Path]
		if old != nil {
			remaining++
		}
		it.inSnapshot = it.isSameAs(old) && t.isSafe(old)
		if !it.inSnapshot {
			differing = append(differing, it)
			continue
		}
		it.Hash, it.Made = old.Hash, old.Made
		t.put(it)
	}
	if remaining == len(t.base) {
		return differing, nil
	}
	left := maps.Clone(t.base)
	for it := range t.seen() {
		delete(left, it.Path)
	}
	return differing, slices.DeleteFunc(slices.Collect(maps.Values(left)), func(it *item) bool { return filetree.Within(it.Path, unreadableDirs...) })
}

// was returns what the latest snapshot has at a path, or else the zero item.
func (t *Tracker) was(path string) *item {
	if it := t.base[path]; it != nil {
		return it
	}
	return &item{}
}

func (t *Tracker) put(it *item) {
	t.base[it.Path] = it
	if it.Kind != stored && it.Kind != repository && it.Mode.IsDir() {
		t.unlisted[it.Path] = it
	} else {
		delete(t.unlisted, it.Path)
	}
}

func (t *Tracker) remove(path string) {
	delete(t.base, path)
	delete(t.unlisted, path)
}

// isMadeByCommand reports whether an oversized item holds nothing of the user's.
func (t *Tracker) isMadeByCommand(tr *trace.Trace, old, it *item) bool {
	if old.Made && (old.Stamp == it.Stamp || tr != nil && it.Mode.IsDir()) {
		return true
	}
	if tr == nil || old.Kind == oversized && !old.Made {
		return false
	}
	found := tr.Writes[it.Path].Before
	by, unsure := t.attribute(*tr, it.Path, it)
	return (by == Agent || by == Untraced) && !unsure && (old.Made || found == nil || !found.Unread)
}

// store reads the items into blobs.
func (t *Tracker) store(ctx context.Context, items []*item) error {
	t.done.Store(0)
	t.total.Store(int64(len(items)))
	return inParallel(ctx, items, func(ctx context.Context, run []*item) error {
		reader := t.ws.NewReader()
		defer reader.Close()
		for _, it := range run {
			if err := cmp.Or(ctx.Err(), t.storeItem(reader, it)); err != nil {
				return err
			}
			t.done.Add(1)
		}
		return nil
	})
}

// inParallel shares items out among a few workers. Each takes a run of them, as neighbours share a folder.
func inParallel(ctx context.Context, items []*item, work func(ctx context.Context, run []*item) error) error {
	g, ctx := errgroup.WithContext(ctx)
	g.SetLimit(min(runtime.GOMAXPROCS(0), 4))
	for run := range slices.Chunk(items, min(1+len(items)/8, 256)) {
		g.Go(func() (err error) {
			defer debuglog.Recover(&err)
			return work(ctx, run)
		})
	}
	return g.Wait()
}

func (t *Tracker) storeItem(reader *workspace.Reader, it *item) error {
	content, mode, err := reader.Read(it.Path)
	switch {
	case errors.Is(err, fs.ErrPermission), errors.Is(err, workspace.ErrTooBig), errors.Is(err, workspace.ErrReplaced),
		errors.Is(err, fs.ErrNotExist), err == nil && mode != it.Mode.Type():
		it.Fresh = true // It has no hash, so the next scan must try again.
		return nil
	case err != nil:
		return t.ws.PathError(it.Path, err)
	}
	it.Hash = t.gitHash(it.Path, content)
	if it.Hash == "" {
		it.Hash, err = t.blobs.Put(content)
	}
	return err
}
