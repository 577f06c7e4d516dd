package checkpoint

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"belay/internal/audit"
	"belay/internal/chat"
	"belay/internal/snapshot"
	"belay/internal/trace"
	"belay/internal/workspace"
	"belay/server/agent/user"
)

// A quarantined is a protected path that a command created, and that has been moved out
// of the project.
type quarantined struct {
	path, name string
	movedTo    string
	putBack    func() error
}

func (q quarantined) String() string {
	return fmt.Sprintf("%s is protected and appeared during a command, so it was taken out of the project. It is now at %s.", q.name, q.movedTo)
}

// quarantine moves out the new protected paths that the latest scan found, but for those
// that admit accepts.
func (r *Recorder) quarantine(ctx context.Context, admit func(path string) bool) (err error) {
	before := len(r.quarantined)
	for _, path := range r.tracker.NewProtected(ctx, r.trace) {
		if admit != nil && admit(path) {
			continue
		}
		q := quarantined{path: path, name: r.workspace.Name(path)}
		q.movedTo, q.putBack, err = snapshot.Quarantine(r.workspace, path, r.store.QuarantineDir(r.record.ID))
		if err != nil {
			r.user.Notify("A command created the protected path %s, and it could not be taken out: %v", q.name, err)
			return err
		}
		r.record.Log("rollback", audit.Fields{"action": "take out", "files": q.name, "heldAt": q.movedTo})
		r.quarantined = append(r.quarantined, q)
	}
	if len(r.quarantined) == before {
		return nil
	}
	return r.tracker.Scan(ctx, r.trace)
}

// TakeUnasked says where the paths are that the user will now never be asked about.
func (r *Recorder) TakeUnasked() (lines []string) {
	for _, q := range r.quarantined {
		lines = append(lines, q.String())
	}
	r.quarantined = nil
	return lines
}

// askAboutQuarantined offers to put each path back, and returns what the model should
// know of that. Background commands may add to the list meanwhile.
func (r *Recorder) askAboutQuarantined(ctx context.Context) (report string, err error) {
	for len(r.quarantined) > 0 && err == nil {
		q := r.quarantined[0]
		r.quarantined = r.quarantined[1:]
		var line string
		line, err = r.offerToPutBack(ctx, q)
		report += "\n[" + line + "]"
	}
	return report, err
}

func (r *Recorder) offerToPutBack(ctx context.Context, q quarantined) (report string, err error) {
	request := user.Request{
		Ask: chat.Ask{Title: "Put " + q.name + " back", Detail: q.describe(), Diff: true},
		Why: "a command created " + q.name + ", which is protected", Audit: audit.Fields{"putBack": q.name},
	}
	request.Reason = "Belay asks because " + request.Why + ": it can make other programs run code, or steer Belay."
	if r.unattended() {
		err = r.user.Audit(request, "", user.Denial(request.Why))
	} else {
		_, err = r.user.Permit(ctx, request)
	}
	if err != nil {
		r.user.Notify("%s", q)
		return q.name + " is protected, so it was taken out again. Do not create it another way.", r.record.LogErr()
	}

	// What changed during the ask is the user's, and what comes back is the turn's.
	ctx = context.WithoutCancel(ctx)
	err = r.scan(ctx, nil)
	if err == nil {
		err = r.Watch()
	}
	if err == nil {
		err = q.putBack()
		r.trace.Add(trace.Trace{Writes: map[string]trace.Write{q.path: {Tree: true}}})
	}
	if err != nil {
		return q.name + " could not be put back.", fmt.Errorf("putting %s back from %s: %w", q.name, q.movedTo, err)
	}
	return "The user allowed " + q.name + ".", r.scan(ctx, func(path string) bool { return path == q.path })
}

// keepAfterCrash asks about a protected path that has appeared since a crash. That may
// have been long ago, so the path goes only if the user says so.
func (r *Recorder) keepAfterCrash(ctx context.Context, path string) bool {
	name := r.workspace.Name(path)
	answer, _ := r.user.Ask(ctx, chat.Ask{
		Title: "Keep " + name, Options: user.AllowOrDeny(),
		Reason: "Belay asks because it is protected, and has appeared since Belay was killed during a command. If it is not yours, deny.",
	})
	if answer.Option == "" {
		r.user.Notify("%s is protected, and has appeared since Belay was killed during a command. If it is not yours, remove it.", name)
	}
	return answer.Option != chat.Deny
}

// describe returns the path's files as a diff, as far as one can read them.
func (q quarantined) describe() string {
	const most = 32 << 10
	var b strings.Builder
	_ = filepath.WalkDir(q.movedTo, func(path string, d fs.DirEntry, err error) error {
		if err != nil || d.IsDir() || strings.HasSuffix(path, ".sample") { // Git's sample hooks never run.
			return nil //nolint:nilerr // What cannot be listed cannot be read by others either.
		}
		shown := q.name + filepath.ToSlash(strings.TrimPrefix(path, q.movedTo))
		info, _ := d.Info()
		target, err := os.Readlink(path)
		switch {
		case err == nil:
			fmt.Fprintf(&b, "%s is a link to %s\n", shown, target)
			return nil
		case info == nil || !d.Type().IsRegular() || int64(b.Len())+info.Size() > most:
			fmt.Fprintf(&b, "There is more than can be shown here: see %s\n", q.movedTo)
			return filepath.SkipAll
		}
		content, _ := os.ReadFile(path)
		if workspace.Binary(content) {
			fmt.Fprintf(&b, "%s is a binary file\n", shown)
		} else {
			b.WriteString(workspace.Diff(shown, nil, new(string(content))))
		}
		return nil
	})
	return b.String()
}
