package snapshot

import (
	"context"
	"maps"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"belay/internal/filetree"
	"belay/internal/trace"
	"belay/internal/workspace"
)

// A Tracker finds what commands change, by a scan before and after each. Only one
// goroutine may use it at a time, unless a method says otherwise.
type Tracker struct {
	ws    *workspace.Workspace
	blobs Blobs

	listings map[string]*listing // the latest scan, by root
	count    int                 // of its items
	notable  []*item             // see [item.isNotable]
	base     map[string]*item    // the latest snapshot
	unlisted map[string]*item    // those of its folders whose content it lacks
	// hasSnapshot reports that base is this tracker's own, and not only a guess to start from.
	hasSnapshot bool
	manifest    manifestState
	// These hold the time and the workspace's write count at the latest snapshot and scan.
	snapshotAt, scannedAt          time.Time
	writesAtSnapshot, writesAtScan int

	watcher        *workspace.Watcher // nil for a project that is quickly scanned whole
	covered        pathSet
	unlistedDotenv map[string][]string // by folder
	index          gitIndex
	distrustsGit   atomic.Bool

	unlocking sync.Mutex
	unlocked  []item // the folders that the latest scan has given itself access to

	done, total atomic.Int64
}

// NewTracker returns a tracker that keeps content in blobs.
func NewTracker(ws *workspace.Workspace, blobs Blobs) *Tracker {
	ws = ws.WithRoots(ws.Roots()) // A folder that came between two scans would seem newly created.
	return &Tracker{ws: ws, blobs: blobs, base: map[string]*item{}, unlisted: map[string]*item{}, covered: pathSet{}, unlistedDotenv: map[string][]string{}, writesAtSnapshot: ws.WriteCount()}
}

// Close releases what scans have taken.
func (t *Tracker) Close() {
	t.relock()
	if t.watcher != nil {
		t.watcher.Close()
		t.watcher = nil
	}
}

// FirstScan scans the project, and changes nothing in it.
func (t *Tracker) FirstScan(ctx context.Context) error { return t.scan(ctx, &scanner{}) }

// QuickScan is a [Tracker.FirstScan] that takes no stamps of plain files, which are half of a scan's
// cost. Its survey has all that is protected or masked, but may lack oversized files. So a
// [Tracker.Scan] must come between it and any snapshot, or any command that can write.
func (t *Tracker) QuickScan(ctx context.Context) error {
	if err := t.scan(ctx, &scanner{quick: true}); err != nil {
		return err
	}
	survey := t.Survey()
	if slices.ContainsFunc(slices.Concat(survey.Protected, withLinkTargets(survey.Dotenv)), t.holdsHardLink) {
		return t.FirstScan(ctx) // Only stamps show which other names are then protected or masked too.
	}
	return nil
}

// Prepare does all that the first snapshot needs, but for storing anything. It starts from
// an earlier manifest, if it is given one, so that unchanged files are not read again.
func (t *Tracker) Prepare(ctx context.Context, manifest string) {
	if manifest != "" {
		// Without it, all is read. So is a file whose stored content has gone missing.
		_ = t.load(ctx, manifest, t.blobs.Missing)
	}
	if slices.ContainsFunc(t.notable, func(it *item) bool { return it.Kind == rebuilt }) {
		for _, root := range t.ws.Roots() {
			for path := range t.ws.Indexed(ctx, root) {
				t.cover(filepath.Join(root, path))
			}
		}
	}
	t.readIndex(ctx)
}

// minWatched is how many items make it worth watching a project.
const minWatched = 300

// Scan scans the project again. In a watched project it looks only at the paths that the
// system or the trace names.
func (t *Tracker) Scan(ctx context.Context, tr trace.Trace) error {
	s := &scanner{unlock: t.unlock}
	if t.hasSnapshot { // A folder keeps its kind, so that a command cannot hide its work by changing the ignore rules.
		s.classified = t.base
		s.unlisted = slices.Collect(maps.Values(t.unlisted))
	}
	if t.watcher == nil {
		if t.count >= minWatched {
			t.watcher = workspace.NewWatcher()
		}
		return t.scan(ctx, s)
	}
	changed, ok := t.watcher.Changed()
	if ok && !tr.Incomplete {
		s.suspects = pathSet{}
		for _, path := range slices.AppendSeq(changed, maps.Keys(tr.Writes)) {
			s.suspects.add(path)
		}
		for it := range t.seen() {
			// No watch covers the inside of a folder that is not listed, or a file's other names.
			if it.Fresh || it.Shared != 0 || it.Kind != stored || it.becameUnreadable {
				s.suspects.add(it.Path)
			}
		}
	}
	return t.scan(ctx, s)
}

// Rescan is a scan that no snapshot will follow.
func (t *Tracker) Rescan(ctx context.Context) error {
	defer t.relock()
	return t.Scan(ctx, trace.Trace{})
}

func (t *Tracker) scan(ctx context.Context, s *scanner) (err error) {
	t.relock()
	t.scannedAt, t.writesAtScan = time.Now(), t.ws.WriteCount()
	s.Workspace, s.began, s.covered, s.watcher = t.ws, t.scannedAt, t.covered, t.watcher
	t.listings, err = s.run(ctx, t.listings)
	t.count, t.notable = 0, nil
	for it := range t.seen() {
		t.count++
		if it.isNotable() {
			t.notable = append(t.notable, it)
		}
	}
	if err != nil { // The listings have gaps that no watch would fill.
		t.listings = nil
		t.relock()
	}
	return err
}

// unlock gives the owner access to a folder until the snapshot is taken. Otherwise a
// command could hide its work with chmod.
func (t *Tracker) unlock(folder *item) bool {
	t.unlocking.Lock()
	defer t.unlocking.Unlock()
	if t.ws.ChmodFolder(folder.Path, folder.Mode|ownerAccess) != nil {
		return false
	}
	t.unlocked = append(t.unlocked, *folder)
	return true
}

func (t *Tracker) relock() {
	for _, folder := range slices.Backward(t.unlocked) {
		_ = t.ws.ChmodFolder(folder.Path, folder.Mode) // Changing the mode worked a moment ago.
	}
	t.unlocked = nil
}

// A Moment says when a snapshot was taken. A later save or edit is not a command's. It has
// no meaning in another process.
type Moment struct {
	at     time.Time
	writes int
}

// Moment returns that of the latest snapshot.
func (t *Tracker) Moment() Moment { return Moment{t.snapshotAt, t.writesAtSnapshot} }

// Resume makes a stored manifest the latest snapshot, so as to find what has changed since.
// The moment is zero if another process took it.
func (t *Tracker) Resume(manifest string, taken Moment) error {
	if taken != (Moment{}) {
		t.snapshotAt, t.writesAtSnapshot = taken.at, taken.writes
	}
	err := t.Load(manifest)
	t.hasSnapshot = err == nil

	// Only folders that were scanned both then and now can be compared. In any other, all
	// the user's files would pass for a command's work.
	if then := t.manifest.roots; then != nil {
		t.ws.SetRoots(slices.DeleteFunc(slices.Clone(t.ws.Roots()), func(root string) bool { return root != t.ws.Root() && !filetree.Within(root, then...) }))
	}
	for path := range t.base {
		if filetree.Within(path, t.ws.Roots()...) {
			t.cover(path)
		} else {
			t.remove(path)
			t.manifest.touch(path)
		}
	}
	return err
}

// Progress says how many files a running snapshot has read, of how many. Any goroutine may call it.
func (t *Tracker) Progress() (done, total int64) { return t.done.Load(), t.total.Load() }
