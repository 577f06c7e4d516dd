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
	err    error // set before done is closed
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
	root := t.workspace.Root()
	last, err := t.store.Manifest(root)
	if err != nil {
		return err
	}
	if last != "" {
		_ = t.tracker.Load(last) // without it, every file is read again
	}
	if err := t.tracker.Snapshot(ctx); err != nil {
		return err
	}
	manifest, err := t.tracker.Save()
	if err != nil || manifest == last {
		return err
	}
	if err := t.blobs.Sync(); err != nil {
		return err
	}
	return t.store.SetManifest(root, manifest)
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
			done, total := t.tracker.Progress()
			t.notice("Taking a snapshot, so that the command can be undone: %d of %d files.", done, total)
		}
	}
}

func (t *turn) stopSnapshot() {
	if t.first != nil {
		t.first.cancel()
		<-t.first.done
		t.first = nil
	}
}
