package sandbox

import (
	"context"
	"io"
	"sync"
	"time"

	"belay/internal/trace"
	"belay/sandbox/internal/runner"
)

// Hints tell the sandbox what the caller's scans know, so that it can trace with less work.
type Hints = runner.Hints

// traceTimeout bounds the wait for a runner's trace. Without it, the trace is incomplete.
const traceTimeout = 10 * time.Second

// traces gathers what the commands in all of a sandbox's boxes write.
type traces struct {
	mu      sync.Mutex // is held while a box's trace is fetched, so that its traces keep their order
	hints   Hints
	taken   trace.Trace // from boxes that have ended
	running map[box]int // the boxes that may have something to tell, with their running commands
}

// Trace returns which paths in the project commands have written since the last call. It
// still works after Close.
func (s *Sandbox) Trace(hints Hints) (all trace.Trace) {
	t := &s.traces
	t.mu.Lock()
	defer t.mu.Unlock()
	all, t.taken, t.hints = t.taken, trace.Trace{}, hints
	for b, commands := range t.running {
		all.Add(t.fetch(b))
		if commands == 0 {
			delete(t.running, b)
		}
	}
	return all
}

// run runs a command in a box, whose trace is from then on part of the sandbox's.
func (t *traces) run(ctx context.Context, b box, cmd runner.Command, out io.Writer) (int, error) {
	t.mu.Lock()
	if t.running == nil {
		t.running = map[box]int{}
	}
	t.running[b]++
	cmd.Hints = t.hints
	t.mu.Unlock()
	defer func() {
		t.mu.Lock()
		defer t.mu.Unlock()
		t.running[b]--
	}()
	return b.Run(ctx, cmd, out)
}

// close ends a box in which no command runs, having taken the last of its trace.
func (t *traces) close(b box) error {
	t.mu.Lock()
	if _, used := t.running[b]; used {
		last := t.fetch(b)
		last.End(time.Now())
		t.taken.Add(last)
		delete(t.running, b)
	}
	t.mu.Unlock()
	return b.Close()
}

func (t *traces) fetch(b box) trace.Trace {
	ctx, cancel := context.WithTimeout(context.Background(), traceTimeout)
	defer cancel()
	got, err := b.Trace(ctx, t.hints)
	got.Incomplete = got.Incomplete || err != nil
	return got
}
