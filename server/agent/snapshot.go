package agent

import (
	"context"
	"time"
)

// A firstSnapshot stores the whole project while the model thinks, so that the
// turn's first command seldom has to wait.
type firstSnapshot struct {
	cancel context.CancelFunc
	done   chan struct{}
	// These are set before done is closed.
	err      error
	manifest string // the project's, as last seen in the store
}

func (t *turn) startSnapshot(ctx context.Context) {
	ctx, cancel := context.WithCancel(ctx)
	first := &firstSnapshot{cancel: cancel, done: make(chan struct{})}
	t.first = first
	go func() {
		defer close(first.done)
		first.err = t.takeSnapshot(ctx)
	}()
}

func (t *turn) takeSnapshot(ctx context.Context) error {
	last, err := t.store.Manifest(t.workspace.Root())
	if err != nil {
		return err
	}
	if last != "" && t.recorder.tracker.Load(last) == nil { // without it, every file is read again
		t.recorder.tracker.Recheck()
	}
	if err := t.recorder.tracker.Snapshot(ctx); err != nil {
		return err
	}
	t.first.manifest = last
	return t.publishSnapshot()
}

// publishSnapshot leaves the latest snapshot for the project's next turn to start from.
func (t *turn) publishSnapshot() error {
	manifest, err := t.recorder.tracker.Save()
	if err != nil || manifest == t.first.manifest {
		return err
	}
	if err := t.blobs.Sync(); err != nil {
		return err
	}
	t.first.manifest = manifest
	return t.store.SetManifest(t.workspace.Root(), manifest)
}

// awaitSnapshot returns when the tracker is the turn's own again. A snapshot
// that failed is taken anew for the next command.
func (t *turn) awaitSnapshot(ctx context.Context) error {
	if t.first == nil {
		t.startSnapshot(ctx)
	}
	for wait := 300 * time.Millisecond; ; wait = 3 * time.Second {
		select {
		case <-t.first.done:
			err := t.first.err
			if err != nil {
				t.stopSnapshot()
			}
			return err
		case <-time.After(wait):
			done, total := t.recorder.tracker.Progress()
			t.notice("Taking a snapshot, so that the command can be undone: %d of %d files.", done, total)
		}
	}
}

func (t *turn) stopSnapshot() {
	if t.first == nil {
		return
	}
	t.first.cancel()
	if <-t.first.done; t.first.err == nil {
		_ = t.publishSnapshot() // it only saves the next turn time
	}
	t.first = nil
}
