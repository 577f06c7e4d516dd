package checkpoint

import (
	"context"
	"fmt"
	"sync"
	"time"

	"belay/internal/debuglog"
	"belay/internal/snapshot"
	"belay/internal/trace"
)

// A firstSnapshot is the turn's first snapshot. It is prepared while the model thinks, and
// taken only when a command needs it. The tracker is its own until prepared is closed, and
// again from need until done is closed. So are the fields after done.
type firstSnapshot struct {
	cancel   context.CancelFunc
	prepared chan struct{}
	needed   chan struct{} // closed by need
	need     func()
	done     chan struct{}
	err      error
	manifest string // the project's, as last seen in the store
}

// PrepareSnapshot gets ready for the turn's first snapshot in the background. It stores nothing.
func (r *Recorder) PrepareSnapshot(ctx context.Context) {
	ctx, cancel := context.WithCancel(ctx)
	first, tracker := &firstSnapshot{cancel: cancel, prepared: make(chan struct{}), needed: make(chan struct{}), done: make(chan struct{})}, r.tracker
	first.need = sync.OnceFunc(func() { close(first.needed) })
	r.first = first
	go func() {
		defer close(first.done)
		defer debuglog.Recover(&first.err)
		first.err = r.takeSnapshot(ctx, tracker, first)
	}()
}

func (r *Recorder) takeSnapshot(ctx context.Context, tracker *snapshot.Tracker, first *firstSnapshot) (err error) {
	first.manifest, err = r.store.Manifest(r.workspace.Root())
	if err != nil {
		return err
	}
	tracker.Prepare(ctx, first.manifest)
	close(first.prepared)
	select {
	case <-first.needed:
	case <-ctx.Done():
		return ctx.Err()
	}
	if err := tracker.Scan(ctx, trace.Trace{}); err != nil {
		return err
	}
	if err := tracker.Snapshot(ctx); err != nil {
		return err
	}
	return r.shareSnapshot(tracker, first)
}

// Rescan brings [Recorder.Survey] up to date, and stores nothing unless commands may have
// changed the project. The report is that of [Recorder.Collect].
func (r *Recorder) Rescan(ctx context.Context) (report string, err error) {
	if r.Watching() {
		return r.Collect(ctx)
	}
	if first := r.first; first != nil {
		r.record.Unlocked(func() {
			select {
			case <-first.prepared:
			case <-first.done:
			}
		})
	}
	return "", r.tracker.Rescan(ctx)
}

// DistrustGit has all files stored for the rest of the turn, even those that git holds.
func (r *Recorder) DistrustGit() { r.tracker.DistrustGit() }

// shareSnapshot leaves the latest snapshot for the project's next turn to start from.
func (r *Recorder) shareSnapshot(tracker *snapshot.Tracker, first *firstSnapshot) error {
	manifest, err := tracker.Save()
	if err != nil || manifest == first.manifest {
		return err
	}
	if err := r.blobs.Sync(); err != nil {
		return err
	}
	first.manifest = manifest
	return r.store.SetManifest(r.workspace.Root(), manifest)
}

// AwaitSnapshot returns once the turn has its first snapshot. If that failed, the next
// call takes it again.
func (r *Recorder) AwaitSnapshot(ctx context.Context) error {
	if r.first == nil {
		r.PrepareSnapshot(ctx)
	}
	first, tracker := r.first, r.tracker
	first.need()
	select {
	case <-first.done:
	default:
		r.showProgress(first, tracker)
	}
	if first.err != nil {
		r.stopSnapshot()
	}
	return first.err
}

// showProgress waits for the first snapshot, and says how far it has got.
func (r *Recorder) showProgress(first *firstSnapshot, tracker *snapshot.Tracker) {
	r.record.Unlocked(func() {
		for pause := 300 * time.Millisecond; ; pause = 3 * time.Second {
			select {
			case <-first.done:
				return
			case <-time.After(pause):
				var progress string
				if done, total := tracker.Progress(); total > 0 { // Until then, it is finding out which files to read.
					progress = fmt.Sprintf(": %d of %d files", done, total)
				}
				r.user.Notify("Taking a snapshot, so that the command can be undone%s.", progress)
			}
		}
	})
}

func (r *Recorder) stopSnapshot() {
	if r.first == nil {
		return
	}
	r.first.cancel()
	<-r.first.done
	if r.first.err == nil {
		_ = r.shareSnapshot(r.tracker, r.first) // This only saves the next turn time.
	}
	r.first = nil
}
