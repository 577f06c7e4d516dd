package agent

import (
	"context"
	"slices"
	"sync"
	"time"

	"belay/internal/snapshot"
	"belay/internal/workspace"
	"belay/memory"
)

// A recorder keeps one turn's checkpoint: all that the turn changes.
type recorder struct {
	*Agent
	*user
	stored     *held
	tracker    *snapshot.Tracker
	checkpoint memory.Checkpoint
	unstored   []snapshot.Change // found, and not yet in the checkpoint
	// head must first be called before anything can move git's HEAD.
	head func() string
	// unsure reports that the changes to come may be the user's.
	unsure bool
	// unattended reports a mode in which protected paths are never asked about.
	unattended bool
}

func (a *Agent) newRecorder(ctx context.Context, u *user, h *held) *recorder {
	return &recorder{
		Agent: a, user: u, stored: h, tracker: snapshot.NewTracker(a.workspace, a.blobs),
		checkpoint: memory.Checkpoint{Turn: h.Turns, Time: time.Now().UTC()},
		head:       sync.OnceValue(func() string { return a.workspace.Head(context.WithoutCancel(ctx)) }),
	}
}

// journal records an edit before it is made.
func (r *recorder) journal(deltas []workspace.Delta) (retract func(), err error) {
	var changes []snapshot.Change
	for _, d := range deltas {
		c, err := snapshot.Store(d, r.blobs)
		if err != nil {
			return nil, err
		}
		changes = append(changes, c)
	}
	if err := r.keep(changes); err != nil {
		return nil, err
	}
	return func() {
		// If this fails, no harm is done: undo skips a change that was never made.
		r.checkpoint.Changes = r.checkpoint.Changes[:len(r.checkpoint.Changes)-len(changes)]
		_ = r.stored.CommitCheckpoint(r.checkpoint)
	}, nil
}

// keep adds changes to the checkpoint, durably.
func (r *recorder) keep(changes []snapshot.Change) error {
	next := r.checkpoint
	next.Changes, next.Head = slices.Concat(next.Changes, r.unstored, changes), r.head()
	steer := r.stored.Steers()
	for i := len(r.checkpoint.Changes); i < len(next.Changes); i++ {
		next.Changes[i].Steer = steer
	}
	if err := r.blobs.Sync(); err != nil {
		return err
	}
	if err := r.stored.CommitCheckpoint(next); err != nil {
		return err
	}
	r.checkpoint, r.unstored = next, nil
	return nil
}

// A watch is the one that this process set last.
type watch struct {
	manifest string
	moment   int
}

// watch puts on record that, from the latest snapshot on, commands may change
// the project. If Belay dies now, the next one can tell what they did.
func (r *recorder) watch() error {
	r.head()
	manifest, err := r.tracker.Save()
	if err != nil {
		return err
	}
	if err := r.blobs.Sync(); err != nil {
		return err
	}
	r.stored.Watch, r.stored.session.watch = manifest, watch{manifest, r.tracker.WriteCount()}
	return r.stored.commit()
}

// look brings the snapshot up to date. While the project is watched, what has
// changed is the work of commands; at other times it is the user's. The paths
// that admit accepts may be protected and new. The others are returned, having
// been taken out.
func (r *recorder) look(ctx context.Context, admit func(path string) bool) (out []intruder, err error) {
	running := r.stored.session.jobs.Running() > 0 // first, so that no last change is missed
	if err := r.tracker.Scan(ctx); err != nil {
		return nil, err
	}
	if r.stored.Watch == "" {
		return nil, r.tracker.Snapshot(ctx)
	}
	if out, err = r.takeOut(ctx, admit); err != nil {
		return out, err
	}

	changes, err := r.tracker.Changes(ctx)
	if err != nil {
		return out, err
	}
	for i := range changes {
		changes[i].Unsure = r.unsure
	}
	// The tracker has moved on, so if they cannot be stored now, the next look tries.
	if r.unstored = append(r.unstored, changes...); len(r.unstored) > 0 {
		if err := r.keep(nil); err != nil {
			return out, err
		}
	}
	if running {
		return out, r.watch()
	}
	r.stored.Watch = "" // stored with the next commit
	return out, nil
}

// collect is look, with the user's say on each protected path that has appeared.
// It returns what the model should know of those.
func (r *recorder) collect(ctx context.Context, admit func(path string) bool) (string, error) {
	// What a command did must be recorded even if the turn is cancelled.
	out, err := r.look(context.WithoutCancel(ctx), admit)
	if err != nil {
		r.stored.session.intruders = append(r.stored.session.intruders, out...)
		return "", err
	}
	return r.judgeAll(ctx, out)
}
