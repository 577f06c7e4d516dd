package gate

import (
	"context"

	"belay/internal/debuglog"
)

// maxReaders is how many calls run side by side.
const maxReaders = 8

// readers are the calls of one reply that are running side by side. Front ends and
// the transcript get them one after another, as if they had run so.
type readers struct {
	gate    *Gate
	ctx     context.Context
	cancel  context.CancelFunc
	running []reader
}

type reader struct {
	*invocation
	done chan struct{}
}

func (g *Gate) newReaders(ctx context.Context) *readers {
	ctx, cancel := context.WithCancel(ctx)
	return &readers{gate: g, ctx: ctx, cancel: cancel}
}

// makeRoom waits for the running calls, unless the next can join them.
func (r *readers) makeRoom(nextOnlyReads bool) error {
	if nextOnlyReads && len(r.running) > 0 && len(r.running) < maxReaders {
		return nil
	}
	err := r.finish()
	r.gate.Env.Workspace.Refresh(r.ctx) // The user may have changed a file beneath its buffer.
	return err
}

// start runs an invocation, unless it was refused.
func (r *readers) start(inv *invocation) {
	done := make(chan struct{})
	r.running = append(r.running, reader{inv, done})
	go func() {
		defer close(done)
		defer debuglog.Recover(&inv.err)
		switch {
		case inv.err != nil:
		case inv.action.Task != "":
			inv.result.Text, inv.err = r.gate.Explore(r.ctx, inv.action.Task, inv.output)
		default:
			inv.result, inv.err = inv.action.Run(r.ctx)
		}
	}()
}

// finish waits for each running call in turn, and delivers its result.
func (r *readers) finish() error {
	for len(r.running) > 0 {
		next := r.running[0]
		r.gate.show(next.invocation)
		r.gate.Record.Unlocked(func() { <-next.done })
		r.running = r.running[1:]
		if len(r.running) == 0 {
			next.result.Text += r.gate.CollectBackground(r.ctx)
		}
		if err := r.gate.deliver(r.ctx, next.invocation); err != nil {
			return err
		}
	}
	return nil
}

// abandon stops the calls that a fault has left running, and waits for them.
func (r *readers) abandon() {
	r.cancel()
	for _, next := range r.running {
		r.gate.Record.Unlocked(func() { <-next.done })
	}
}
