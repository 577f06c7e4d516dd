package user

import (
	"context"
	"errors"
	"sync"
)

// A turn is the time in which front ends expect asks.
type turn struct {
	ctx  context.Context
	asks sync.RWMutex // read-locked by each open ask, so that the turn's end can wait for them
}

// BeginTurn lets running commands ask. The returned function closes their asks.
func (u *User) BeginTurn(ctx context.Context) (end func()) {
	ctx, cancel := context.WithCancel(ctx)
	t := &turn{ctx: ctx}
	u.turn.Store(t)
	return func() {
		cancel()
		t.asks.Lock()
		defer t.asks.Unlock()
		u.turn.Store(nil)
	}
}

var errNoTurn = errors.New("the user can be asked only during a turn")

// Interrupt asks for a permission on behalf of a running command, whatever the turn is doing.
// The caller must not hold the session's lock, and must [User.Audit] the answer.
func (u *User) Interrupt(ctx context.Context, r Request) (answer string, err error) {
	t := u.turn.Load()
	if t == nil {
		return NoAnswer, errNoTurn
	}
	t.asks.RLock()
	defer t.asks.RUnlock()
	askCtx, cancel := context.WithCancel(t.ctx) // A front end may keep values in the turn's context.
	defer cancel()
	defer context.AfterFunc(ctx, cancel)()
	answer, err = u.request(askCtx, r)
	if answer == NoAnswer && t.ctx.Err() != nil {
		err = errNoTurn
	}
	return answer, err
}
