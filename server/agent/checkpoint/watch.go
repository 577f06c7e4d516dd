package checkpoint

import (
	"cmp"
	"context"
	"time"

	"belay/internal/snapshot"
	"belay/internal/trace"
	"belay/sandbox"
)

// Watching reports whether commands may be changing the project.
func (r *Recorder) Watching() bool { return r.record.Watch != "" }

// Watch puts on record that commands may change the project from now on. If Belay dies,
// the next process can tell what they did. [Recorder.AwaitSnapshot] must come first.
func (r *Recorder) Watch() error {
	r.head()
	manifest, err := r.tracker.Save()
	if err != nil {
		return err
	}
	if err := r.blobs.Sync(); err != nil {
		return err
	}
	r.record.Watch, r.watch = manifest, watch{manifest: manifest, taken: r.tracker.Moment()}
	return r.record.Commit()
}

// WatchCommand is [Recorder.Watch] for a command that the turn will wait for, until the next
// [Recorder.Collect]. Of the protected paths that it creates, those that admit accepts may stay.
// traced says whether it runs in the sandbox, as an MCP tool does not.
func (r *Recorder) WatchCommand(admit func(path string) bool, traced bool) error {
	err := r.Watch()
	if err == nil {
		r.command = &command{admit, !traced}
		r.trace.Blind = r.trace.Blind || !traced
	}
	return err
}

type command struct {
	admit    func(path string) bool // may be nil
	untraced bool
}

// Collect records what commands have changed. A new protected path is quarantined and put
// to the user. The report is what the model should know of those paths.
func (r *Recorder) Collect(ctx context.Context) (report string, err error) {
	ended := cmp.Or(r.command, &command{})
	r.command = nil
	err = r.AwaitSnapshot(ctx)
	if err == nil { // What a command did must be recorded even if the turn is cancelled.
		err = r.scan(context.WithoutCancel(ctx), ended.admit)
	}
	if err != nil {
		return "", err
	}
	return r.askAboutQuarantined(ctx)
}

// LastChanged returns the paths at which the latest scan found the work of commands.
func (r *Recorder) LastChanged() []string { return r.lastChanged }

// CollectSoFar records what the running turn's commands have changed, while they go on. It
// is for an operation in mid-turn, and leaves any asks to the turn.
func (r *Recorder) CollectSoFar(ctx context.Context) error {
	if !r.Watching() || r.first == nil {
		return nil
	}
	r.first.need()
	<-r.first.done
	if r.first.err != nil {
		return r.first.err
	}
	if err := r.scan(context.WithoutCancel(ctx), cmp.Or(r.command, &command{}).admit); err != nil {
		return err
	}
	return r.record.Flush()
}

// scan brings the snapshot up to date. While the project is watched, what has changed is
// recorded, with who changed it. At other times it is the user's.
func (r *Recorder) scan(ctx context.Context, admit func(path string) bool) error {
	running := r.command != nil || r.jobs.Running() > 0 // This is read first, so that a command's last change is not missed.
	hints := sandbox.Hints{Scanned: time.Now(), InnerLinks: r.tracker.InnerLinks()}
	r.takeTrace(hints)
	if err := r.tracker.Scan(ctx, r.trace); err != nil {
		return err
	}
	if !r.Watching() {
		r.trace = trace.Trace{}
		return r.tracker.Snapshot(ctx)
	}
	if running { // The scan may have seen later writes too.
		r.takeTrace(hints)
	}
	if err := r.quarantine(ctx, admit); err != nil {
		return err
	}
	changes, err := r.tracker.Changes(ctx, r.trace)
	if err != nil {
		return err
	}
	if running {
		r.trace = r.trace.Carry(time.Now())
		r.trace.Blind = r.command != nil && r.command.untraced
	} else {
		r.trace = trace.Trace{}
	}
	r.watch.spent, r.lastChanged = true, nil
	for _, c := range changes {
		if c.By != snapshot.Others {
			r.lastChanged = append(r.lastChanged, c.Path)
		}
	}
	// The tracker has moved on, so if they cannot be stored now, the next scan tries again.
	r.unstored = append(r.unstored, changes...)
	if len(r.unstored) > 0 {
		if err := r.stage(); err != nil {
			return err
		}
	}
	if running {
		return r.Watch()
	}
	r.record.Watch = "" // The next commit stores this.
	return nil
}

func (r *Recorder) takeTrace(hints sandbox.Hints) {
	if r.tracer != nil {
		r.trace.Add(r.tracer.Trace(hints))
	}
	// Between turns the user is surely at work, so what nothing has traced may well be theirs.
	r.trace.Incomplete = r.trace.Incomplete || r.trace.Blind && r.first == nil
}

// CatchUp records what commands did while no turn was running: between turns, or because
// Belay died. The user may have been at work then too. Unless mayAsk is set, quarantined
// paths wait for a later call.
func (r *Recorder) CatchUp(ctx context.Context, mayAsk bool) error {
	if !r.Watching() && (!mayAsk || r.quarantined == nil) {
		return nil
	}
	r.reset(ctx)
	defer func() {
		r.tracker.Close()
		r.recording = recording{}
	}()
	if err := r.Reload(); err != nil {
		return err
	}
	var admit func(string) bool
	if r.Watching() {
		if !r.OwnsWatch() { // Another process set it, and its trace died with it.
			r.watch, r.trace = watch{}, trace.Trace{Incomplete: true}
			admit = func(path string) bool { return r.keepAfterCrash(ctx, path) }
		}
		r.trace.Incomplete = r.trace.Incomplete || r.watch.spent
		if err := r.tracker.Resume(r.record.Watch, r.watch.taken); err != nil {
			r.user.Notify("What the last command changed cannot be undone: %v", err)
			r.record.Watch = ""
		}
	}
	err := r.scan(context.WithoutCancel(ctx), admit)
	if err == nil && mayAsk {
		_, err = r.askAboutQuarantined(ctx)
	}
	if err != nil {
		return err
	}
	return r.record.Commit()
}

// OwnsWatch reports whether the project is watched for this process's own commands.
func (r *Recorder) OwnsWatch() bool {
	return r.record.Run != nil && r.Watching() && r.record.Watch == r.watch.manifest
}
