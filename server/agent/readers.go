package agent

import (
	"context"
	"fmt"

	"belay/internal/policy"
	"belay/memory"
	"belay/tools"
)

// maxReaders is how many calls run side by side.
const maxReaders = 8

// readers are the calls of one reply that are running side by side. Front ends and
// the transcript get them one after another, as if they had run so.
type readers struct {
	turn    *turn
	ctx     context.Context
	cancel  context.CancelFunc
	keep    func(memory.Entry) error
	running []*step
}

func (t *turn) newReaders(ctx context.Context, keep func(memory.Entry) error) *readers {
	ctx, cancel := context.WithCancel(ctx)
	return &readers{turn: t, ctx: ctx, cancel: cancel, keep: keep}
}

// makeRoom waits for the running calls, unless the next can join them.
func (r *readers) makeRoom(nextReads bool) error {
	if nextReads && len(r.running) > 0 && len(r.running) < maxReaders {
		return nil
	}
	err := r.finish()
	r.turn.workspace.Refresh(r.ctx) // the user may have changed a file beneath its buffer
	return err
}

// start runs a step that has passed the policy, unless it was refused.
func (r *readers) start(s *step) {
	s.done = make(chan struct{})
	r.running = append(r.running, s)
	go func() {
		defer close(s.done)
		defer func() {
			if fault := recover(); fault != nil {
				s.err = fmt.Errorf("internal error: %v", fault)
			}
		}()
		switch {
		case s.err != nil:
		case s.action.Task != "":
			s.result, s.err = r.turn.explore(r.ctx, s)
		default:
			s.result, s.err = s.action.Run(r.ctx)
		}
	}()
}

// finish waits for each running call in turn, and keeps its result.
func (r *readers) finish() error {
	t := r.turn
	for len(r.running) > 0 {
		s := r.running[0]
		t.show(s)
		t.unlocked(func() { <-s.done })
		if r.running = r.running[1:]; len(r.running) == 0 {
			s.result.Text += t.checkBackground(r.ctx)
		}
		if err := r.keep(t.deliver(s)); err != nil {
			return err
		}
	}
	return nil
}

// abandon stops the calls that a fault has left running, and waits for them.
func (r *readers) abandon() {
	r.cancel()
	for _, s := range r.running {
		r.turn.unlocked(func() { <-s.done })
	}
}

// unlocked lets the turn's sub-agents work while wait runs.
func (t *turn) unlocked(wait func()) {
	t.lock.Unlock()
	defer t.lock.Lock()
	wait()
}

// needsNoAsk reports whether an action will be allowed without a word to the user.
func (t *turn) needsNoAsk(action tools.Action) bool {
	situation, err := t.situation(action.Effects)
	awaitsPlan := action.Effects.Acts() && t.set.ApprovePlan && !t.planApproved
	return err == nil && !awaitsPlan && policy.Decide(action.Effects, situation).Verdict == policy.Allow
}
