package agent

import (
	"context"
	"strings"

	"belay/internal/chat"
)

// catchUp records what commands did while nobody was looking: between turns, or
// because Belay died. The user may have been at work then too. With no user, the
// protected paths that were taken out wait for the session's next input.
func (a *Agent) catchUp(ctx context.Context, u *user, h *held) error {
	s := h.session
	if h.Watch == "" && (u == nil || s.intruders == nil) {
		return nil
	}
	r, err := a.lateRecorder(ctx, u, h)
	if err != nil {
		return err
	}
	var admit func(string) bool
	if h.Watch != s.watch.manifest {
		admit = func(path string) bool { return r.mayStay(ctx, path) }
	}

	out, err := r.look(context.WithoutCancel(ctx), admit)
	if s.intruders = append(s.intruders, out...); err == nil && u != nil {
		out, s.intruders = s.intruders, nil
		_, err = r.judgeAll(ctx, out)
	}
	if err != nil {
		return err
	}
	return h.commit()
}

// lateRecorder goes on with the checkpoint of a turn that has ended.
func (a *Agent) lateRecorder(ctx context.Context, u *user, h *held) (*recorder, error) {
	if u == nil {
		u = &user{ui: nobody{}}
	}
	r := a.newRecorder(ctx, u, h)
	r.unsure = true
	history, err := a.store.History(h.ID)
	if err != nil {
		return nil, err
	}
	if n := len(history.Checkpoints); n > 0 && history.Checkpoints[n-1].Turn == h.Turns {
		last := history.Checkpoints[n-1]
		r.checkpoint, r.head = last, func() string { return last.Head }
	}
	if h.Watch == "" {
		return r, nil
	}
	if err := r.tracker.Load(h.Watch); err != nil {
		u.notice("What the last command changed cannot be undone: %v", err)
		h.Watch = ""
	} else if watch := h.session.watch; watch.manifest == h.Watch {
		r.tracker.SetWriteCount(watch.moment)
	}
	return r, nil
}

// mayStay asks about a protected path that has appeared since a crash. That may
// have been long ago, so it goes only if the user says so.
func (r *recorder) mayStay(ctx context.Context, path string) bool {
	name := r.workspace.Name(path)
	answer, _ := r.Ask(ctx, chat.Ask{
		Title: "Keep " + name, Options: allowOrDeny(),
		Reason: "Belay asks because it is protected, and has appeared since Belay was killed during a command. If it is not yours, deny.",
	})
	if answer.Option == "" {
		r.notice("%s is protected, and has appeared since Belay was killed during a command. If it is not yours, remove it.", name)
	}
	return answer.Option != chat.Deny
}

// catchUpOnExit looks at the project when the session's background commands have
// ended, so that what the user does after that is plainly theirs.
func (a *Agent) catchUpOnExit(s *session) {
	wait := s.jobs.Waiter()
	s.lookouts.Go(func() {
		wait()
		if h, err := a.hold(context.Background(), s); err == nil {
			defer h.release()
			_ = a.catchUp(context.Background(), nil, h) // the next input tries again
		}
	})
}

// warnOfIntruders tells of what was taken out and will now never be asked about.
func (a *Agent) warnOfIntruders(s *session) {
	var lines []string
	for _, in := range s.intruders {
		lines = append(lines, in.whereabouts(a.workspace.Name(in.path)))
	}
	if lines != nil && a.warn != nil {
		a.warn(strings.Join(lines, "\n"))
	}
}
