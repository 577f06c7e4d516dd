package tools

import (
	"context"
	"time"
)

// A clock ends a context when a call's time is up. The time spent waiting for the user does not count.
type clock struct {
	timer    *time.Timer
	deadline time.Time
}

// start returns a context that ends with a cause after some time, or never if that is zero.
func (c *clock) start(ctx context.Context, limit time.Duration, cause error) (_ context.Context, stop func()) {
	ctx, cancel := context.WithCancelCause(ctx)
	if limit <= 0 {
		return ctx, func() { cancel(nil) }
	}
	c.deadline, c.timer = time.Now().Add(limit), time.AfterFunc(limit, func() { cancel(cause) })
	return ctx, func() { c.timer.Stop(); cancel(nil) }
}

// pause stops the clock. Pauses must not overlap.
func (c *clock) pause() (resume func()) {
	if c.timer == nil || !c.timer.Stop() {
		return func() {}
	}
	left := time.Until(c.deadline)
	return func() {
		c.deadline = time.Now().Add(left)
		c.timer.Reset(left)
	}
}
