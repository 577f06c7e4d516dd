// Package checkpoint records what a session changes, so that it can be undone. An edit
// is recorded before it is made. What a command changed is found by scanning the
// project before and after it. The package knows nothing of models or tools.
package checkpoint

import (
	"context"
	"slices"
	"strings"
	"sync"
	"time"

	"belay/internal/plain"
	"belay/internal/snapshot"
	"belay/internal/trace"
	"belay/internal/workspace"
	"belay/memory"
	"belay/sandbox"
	"belay/server/agent/record"
	"belay/server/agent/user"
)

// Jobs are a session's background commands.
type Jobs interface {
	Running() int
}

// A Tracer says which paths commands have written. See [sandbox.Sandbox.Trace].
type Tracer interface {
	Trace(sandbox.Hints) trace.Trace
}

// A Recorder keeps a session's checkpoints, one for each turn. Its caller must hold the
// session's lock.
type Recorder struct {
	workspace *workspace.Workspace
	store     *memory.Store
	blobs     *memory.Blobs
	record    *record.Record
	user      *user.User
	jobs      Jobs

	// These outlast a turn, as background commands do.
	watch       watch
	tracer      Tracer
	trace       trace.Trace   // what commands have written that no checkpoint accounts for yet
	quarantined []quarantined // the paths that the user has yet to be asked about
	lastChanged []string

	recording
}

// A recording is the work on one turn's checkpoint.
type recording struct {
	tracker    *snapshot.Tracker
	first      *firstSnapshot
	command    *command // the one that the turn is waiting for, if any
	checkpoint memory.Checkpoint
	unstored   []snapshot.Change // found, and not yet in the checkpoint
	// head returns git's HEAD. It must first be called before anything can move that.
	head func() string
	// unattended reports a mode in which the user is never asked.
	unattended func() bool
}

// A watch is the snapshot that this process last put on record for running commands.
type watch struct {
	manifest string
	taken    snapshot.Moment
	// spent reports that a scan has used up the trace of its commands. If the watch is
	// still on record after that, what the scan found could not be stored.
	spent bool
}

// NewRecorder returns the recorder of a session.
func NewRecorder(ws *workspace.Workspace, store *memory.Store, blobs *memory.Blobs, rec *record.Record, u *user.User, jobs Jobs) *Recorder {
	return &Recorder{workspace: ws, store: store, blobs: blobs, record: rec, user: u, jobs: jobs}
}

// Begin starts the checkpoint of the session's latest turn. A scan must follow.
func (r *Recorder) Begin(ctx context.Context, tracer Tracer, unattended func() bool) {
	r.reset(ctx)
	r.tracer, r.unattended = tracer, unattended
	r.workspace.Refresh(ctx)
}

// QuickScan makes [Recorder.Survey] good for all but commands that can write, which scan again anyway.
func (r *Recorder) QuickScan(ctx context.Context) error { return r.tracker.QuickScan(ctx) }

// FullScan makes [Recorder.Survey] good for starting a sandbox too.
func (r *Recorder) FullScan(ctx context.Context) error { return r.tracker.FirstScan(ctx) }

func (r *Recorder) reset(ctx context.Context) {
	r.recording = recording{
		tracker:    snapshot.NewTracker(r.workspace, r.blobs),
		checkpoint: memory.Checkpoint{Turn: r.record.Turns, Time: time.Now().UTC()},
		head:       sync.OnceValue(func() string { return r.workspace.Head(context.WithoutCancel(ctx)) }),
		unattended: func() bool { return false },
	}
}

// End completes the turn's checkpoint, and returns the names of the files in it.
func (r *Recorder) End() (changed []string, err error) {
	if len(r.unstored) > 0 {
		err = r.add(nil)
	}
	r.stopSnapshot()
	r.tracker.Close()
	others, _ := memory.Undo{r.checkpoint}.Part(func(c snapshot.Change) bool { return c.By == snapshot.Others })
	// No diff shows these, and a command that has got past the trace would be among them.
	if files := snapshot.Changed(r.workspace, others.Changes()); files != nil {
		r.user.NotifyOnce("While commands ran, something else changed " + plain.Brief(strings.Join(files, ", "), 300) + ". That is left out of the diff and of undo: see `diff --others`.")
	}
	changed = r.Changed()
	r.recording = recording{}
	return changed, err
}

// Changed names the files that the agent has changed in the turn so far.
func (r *Recorder) Changed() []string {
	own, _ := memory.Undo{r.checkpoint}.Part(func(c snapshot.Change) bool { return c.By != snapshot.Others })
	return snapshot.Changed(r.workspace, own.Changes())
}

// Reload reads the turn's checkpoint again, after the user has kept or undone a part of it.
func (r *Recorder) Reload() error {
	history, err := r.store.History(r.record.ID)
	if err != nil {
		return err
	}
	r.checkpoint.Changes = nil
	for _, stored := range history.Checkpoints {
		if stored.Turn == r.checkpoint.Turn {
			r.checkpoint, r.head = stored, func() string { return stored.Head }
		}
	}
	return nil
}

// Survey says what the latest scan found to need guarding.
func (r *Recorder) Survey() snapshot.Survey { return r.tracker.Survey() }

// Journal records an edit before it is made. It is a [workspace.Journal].
func (r *Recorder) Journal(deltas []workspace.Delta) (retract func(), err error) {
	var changes []snapshot.Change
	for _, d := range deltas {
		c, err := snapshot.Store(d, r.blobs)
		if err != nil {
			return nil, err
		}
		changes = append(changes, c)
	}
	return r.JournalStored(changes)
}

// JournalStored is [Recorder.Journal] for changes whose content is stored already.
func (r *Recorder) JournalStored(changes []snapshot.Change) (retract func(), err error) {
	if err := r.add(changes); err != nil {
		return nil, err
	}
	return func() {
		r.checkpoint.Changes = r.checkpoint.Changes[:len(r.checkpoint.Changes)-len(changes)]
		_ = r.record.CommitCheckpoint(r.checkpoint) // A failure is harmless, as undo skips a change that was never made.
	}, nil
}

// add stores changes in the checkpoint, durably.
func (r *Recorder) add(changes []snapshot.Change) error {
	if err := r.blobs.Sync(); err != nil {
		return err
	}
	next := r.with(changes)
	if err := r.record.CommitCheckpoint(next); err != nil {
		return err
	}
	r.checkpoint, r.unstored = next, nil
	return nil
}

// stage leaves what commands changed to the session's next commit. The watch stays on
// record until then, so a crash loses nothing.
func (r *Recorder) stage() error {
	if err := r.blobs.Sync(); err != nil {
		return err
	}
	r.checkpoint, r.unstored = r.with(nil), nil
	r.record.StageCheckpoint(r.checkpoint)
	return nil
}

// with returns the checkpoint with all that has been found, and then changes.
func (r *Recorder) with(changes []snapshot.Change) memory.Checkpoint {
	next := r.checkpoint
	next.Changes, next.Head = slices.Concat(next.Changes, r.unstored, changes), r.head()
	steer := r.record.Steers()
	for i := len(r.checkpoint.Changes); i < len(next.Changes); i++ {
		next.Changes[i].Steer = steer
	}
	return next
}
