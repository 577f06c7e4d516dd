package record

import (
	"context"

	"golang.org/x/sync/semaphore"
)

// A lock is the one lock on a session's state.
//
// A turn holds it while it works, and lets go of it whenever it waits: for the model, the
// user, a command, or calls that only read. Any other operation, such as an undo, holds
// it from start to end. So that operation can run in the middle of a turn, and never
// meets half an edit.
type lock struct {
	semaphore *semaphore.Weighted
	byTurn    bool // the holder is a turn, or one of its sub-agents
}

func newLock() lock { return lock{semaphore: semaphore.NewWeighted(1)} }

// Lock takes the lock for an operation that keeps it to its end.
func (l *lock) Lock(ctx context.Context) error { return l.semaphore.Acquire(ctx, 1) }

// LockForTurn takes the lock for a turn or a sub-agent. Even a cancelled turn needs
// it, to tidy up.
func (l *lock) LockForTurn() {
	_ = l.Lock(context.Background()) // It fails only when its context ends.
	l.byTurn = true
}

// Unlock lets go of the lock.
func (l *lock) Unlock() {
	l.byTurn = false
	l.semaphore.Release(1)
}
