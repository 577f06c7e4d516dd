package checkpoint

import (
	"cmp"
	"context"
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
	r.record.Watch, r.watch = manifest, watch{manifest, r.tracker.WriteCount()}
	return r.record.Commit()
}

// WatchCommand is [Recorder.Watch] for a command that the turn will wait for, until the next
// [Recorder.Collect]. Of the protected paths that it creates, those that admit accepts may stay.
func (r *Recorder) WatchCommand(admit func(path string) bool) error {
	err := r.Watch()
	if err == nil {
		r.command = &command{admit}
	}
	return err
}

type command struct {
	admit func(path string) bool // may be nil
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

// CollectSoFar records what the running turn's commands have changed, while they go on. It
// is for an operation in mid-turn, and leaves any asks to the turn.
func (r *Recorder) CollectSoFar(ctx context.Context) error {
	if !r.Watching() || r.first == nil {
		return nil
	}
	<-r.first.done
	if r.first.err != nil {
		return r.first.err
	}
	return r.scan(context.WithoutCancel(ctx), cmp.Or(r.command, &command{}).admit)
}

// scan brings the snapshot up to date. While the project is watched, what has changed is
// the work of commands. At other times it is the user's.
func (r *Recorder) scan(ctx context.Context, admit func(path string) bool) error {
	running := r.command != nil || r.jobs.Running() > 0 // This is read first, so that a command's last change is not missed.
	if err := r.tracker.Scan(ctx); err != nil {
		return err
	}
	if !r.Watching() {
		return r.tracker.Snapshot(ctx)
	}
	if err := r.quarantine(ctx, admit); err != nil {
		return err
	}
	changes, err := r.tracker.Changes(ctx)
	if err != nil {
		return err
	}
	for i := range changes {
		changes[i].Unsure = r.unsure
	}
	// The tracker has moved on, so if they cannot be stored now, the next scan tries again.
	r.unstored = append(r.unstored, changes...)
	if len(r.unstored) > 0 {
		if err := r.add(nil); err != nil {
			return err
		}
	}
	if running {
		return r.Watch()
	}
	r.record.Watch = "" // The next commit stores this.
	return nil
}

// CatchUp records what commands did while no turn was running: between turns, or because
// Belay died. The user may have been at work then too. Unless mayAsk is set, quarantined
// paths wait for a later call.
func (r *Recorder) CatchUp(ctx context.Context, mayAsk bool) error {
	if !r.Watching() && (!mayAsk || r.quarantined == nil) {
		return nil
	}
	r.reset(ctx)
	defer func() { r.recording = recording{} }()
	r.unsure = true
	if err := r.Reload(); err != nil {
		return err
	}
	var admit func(string) bool
	if r.Watching() {
		err := r.tracker.Load(r.record.Watch)
		switch {
		case err != nil:
			r.user.Notify("What the last command changed cannot be undone: %v", err)
			r.record.Watch = ""
		case r.record.Watch == r.watch.manifest:
			r.tracker.SetWriteCount(r.watch.writeCount)
		default: // Another process set the watch, and died.
			admit = func(path string) bool { return r.keepAfterCrash(ctx, path) }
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
