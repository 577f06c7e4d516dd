package agent

import (
	"context"
	"slices"
	"sync"
	"time"

	"belay/internal/workspace"
	"belay/memory"
)

// A recorder keeps one turn's checkpoint: all that the turn changes.
type recorder struct {
	*Agent
	*user
	stored     *held
	tracker    *workspace.Tracker
	checkpoint memory.Checkpoint
	// head must first be called before anything can move git's HEAD.
	head func() string
	// unsure reports that the changes to come may be the user's.
	unsure bool
	// unattended reports a mode in which protected paths are never asked about.
	unattended bool
}

func (a *Agent) newRecorder(ctx context.Context, u *user, h *held) *recorder {
	return &recorder{
		Agent: a, user: u, stored: h, tracker: a.workspace.NewTracker(a.blobs),
		checkpoint: memory.Checkpoint{Turn: h.Turns, Time: time.Now().UTC()},
		head:       sync.OnceValue(func() string { return a.workspace.Head(context.WithoutCancel(ctx)) }),
	}
}

// journal records an edit before it is made.
func (r *recorder) journal(deltas []workspace.Delta) (retract func(), err error) {
	var changes []workspace.Change
	for _, d := range deltas {
		c, err := d.Store(r.blobs)
		if err != nil {
			return nil, err
		}
		changes = append(changes, c)
	}
	before := r.checkpoint
	if err := r.keep(changes); err != nil {
		return nil, err
	}
	return func() {
		// If this fails, no harm is done: undo skips a change that was never made.
		r.checkpoint = before
		_ = r.stored.CommitCheckpoint(before)
	}, nil
}

// keep adds changes to the checkpoint, durably.
func (r *recorder) keep(changes []workspace.Change) error {
	next := r.checkpoint
	next.Changes, next.Head = slices.Concat(next.Changes, changes), r.head()
	if err := r.blobs.Sync(); err != nil {
		return err
	}
	if err := r.stored.CommitCheckpoint(next); err != nil {
		return err
	}
	r.checkpoint = next
	return nil
}

// watch puts on record that, from the latest snapshot on, commands may change
// the project. If Belay dies now, the next one can tell what they did.
func (r *recorder) watch() (err error) {
	r.head()
	if r.stored.Watch, err = r.tracker.Save(); err != nil {
		return err
	}
	if err := r.blobs.Sync(); err != nil {
		return err
	}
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
	if len(changes) > 0 {
		if err := r.keep(changes); err != nil {
			r.checkpoint.Changes = append(r.checkpoint.Changes, changes...) // for the next keep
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
	var report string
	for ; len(out) > 0 && err == nil; out = out[1:] {
		var more []intruder
		var line string
		line, more, err = r.judge(ctx, out[0])
		report, out = report+"\n["+line+"]", append(out, more...)
	}
	return report, err
}

// catchUp records what commands did while nobody was looking: between turns, or
// because Belay died. The user may have been at work then too.
func (a *Agent) catchUp(ctx context.Context, u *user, h *held) error {
	if h.Watch == "" {
		return nil
	}
	r := a.newRecorder(ctx, u, h)
	history, err := a.store.History(h.ID)
	if err != nil {
		return err
	}
	if n := len(history.Checkpoints); n > 0 && history.Checkpoints[n-1].Turn == h.Turns {
		r.checkpoint, r.head = history.Checkpoints[n-1], func() string { return history.Checkpoints[n-1].Head }
	}
	if err := r.tracker.Load(h.Watch); err != nil {
		u.notice("What the last command changed cannot be undone: %v", err)
		h.Watch = ""
		return h.commit()
	}
	r.unsure = true
	if _, err := r.collect(ctx, nil); err != nil {
		return err
	}
	return h.commit()
}
