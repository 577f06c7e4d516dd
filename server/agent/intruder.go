package agent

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
	"belay/internal/workspace"
)

// An intruder is a protected path that a command created, and that has been
// taken out of the project.
type intruder struct {
	path, heldAt string
	putBack      func() error
}

func (r *recorder) takeOut(ctx context.Context, admit func(path string) bool) (out []intruder, err error) {
	for _, path := range r.tracker.NewProtected() {
		if admit != nil && admit(path) {
			continue
		}
		in := intruder{path: path}
		if in.heldAt, in.putBack, err = snapshot.Quarantine(r.workspace, path, r.store.QuarantineDir(r.stored.ID)); err != nil {
			r.notice("A command created the protected path %s, and it could not be taken out: %v", r.workspace.Name(path), err)
			return out, err
		}
		r.stored.record("rollback", audit.Fields{"action": "take out", "files": r.workspace.Name(path), "heldAt": in.heldAt})
		out = append(out, in)
	}
	if out == nil {
		return nil, nil
	}
	return out, r.tracker.Scan(ctx)
}

func (in intruder) whereabouts(name string) string {
	return fmt.Sprintf("%s is protected and appeared during a command, so it was taken out of the project. It is now at %s.", name, in.heldAt)
}

func (r *recorder) judgeAll(ctx context.Context, out []intruder) (string, error) {
	var report strings.Builder
	for ; len(out) > 0; out = out[1:] {
		line, more, err := r.judge(ctx, out[0])
		if report.WriteString("\n[" + line + "]"); err != nil {
			return report.String(), err
		}
		out = append(out, more...)
	}
	return report.String(), nil
}

// judge puts an intruder back if the user agrees, and says what became of it.
// Background commands may have made more meanwhile.
func (r *recorder) judge(ctx context.Context, in intruder) (report string, more []intruder, err error) {
	name := r.workspace.Name(in.path)
	reason := "a command created " + name + ", which is protected"
	answer, refusal := "", error(denial(reason))
	if !r.unattended {
		answer, refusal = r.decide(ctx, chat.Ask{
			Title: "Put " + name + " back", Detail: in.describe(name), Diff: true, Options: allowOrDeny(),
			Reason: "Belay asks because " + reason + ": it can make other programs run code, or steer Belay.",
		}, reason, "")
	}
	r.stored.record("permission_decision", audit.Fields{"putBack": name, "reason": reason, "answer": answer, "allowed": refusal == nil})
	if refusal != nil || r.stored.log.Err() != nil {
		r.notice("%s", in.whereabouts(name))
		return name + " is protected, so it was taken out again. Do not create it another way.", nil, r.stored.log.Err()
	}

	// What changed during the ask is the user's, and what comes back the turn's.
	ctx = context.WithoutCancel(ctx)
	if more, err = r.look(ctx, nil); err == nil {
		err = r.watch()
	}
	if err == nil {
		err = in.putBack()
	}
	if err != nil {
		return name + " could not be put back.", more, fmt.Errorf("putting %s back from %s: %w", name, in.heldAt, err)
	}
	others, err := r.look(ctx, func(path string) bool { return path == in.path })
	return "The user allowed " + name + ".", append(more, others...), err
}

// describe returns an intruder's files as a diff, as far as one can read them.
func (in intruder) describe(name string) string {
	const most = 32 << 10
	var b strings.Builder
	_ = filepath.WalkDir(in.heldAt, func(path string, d fs.DirEntry, err error) error {
		if err != nil || d.IsDir() || strings.HasSuffix(path, ".sample") { // git's inert hooks
			return nil //nolint:nilerr // what cannot be listed cannot be read by others either
		}
		shown := name + filepath.ToSlash(strings.TrimPrefix(path, in.heldAt))
		info, _ := d.Info()
		switch target, err := os.Readlink(path); {
		case err == nil:
			fmt.Fprintf(&b, "%s is a link to %s\n", shown, target)
		case info == nil || !d.Type().IsRegular() || int64(b.Len())+info.Size() > most:
			fmt.Fprintf(&b, "There is more than can be shown here: see %s\n", in.heldAt)
			return filepath.SkipAll
		default:
			if content, _ := os.ReadFile(path); workspace.Binary(content) {
				fmt.Fprintf(&b, "%s is a binary file\n", shown)
			} else {
				b.WriteString(workspace.Diff(shown, nil, new(string(content))))
			}
		}
		return nil
	})
	return b.String()
}
