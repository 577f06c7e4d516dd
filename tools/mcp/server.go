package mcp

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"belay/internal/config"
	"belay/internal/debuglog"
)

const (
	startLimit   = time.Minute     // for a server to start and list its tools
	relistLimit  = 5 * time.Second // for a running one to list them, or be restarted
	quickFailure = time.Second     // a start that fails sooner is cheap to wait for again
)

var (
	errStarting = errors.New("still starting; its tools will be offered once it is ready")
	errClosed   = errors.New("stopped, as Belay is done with it")
)

// A server keeps a connection and its offer up to date, through any
// number of restarts. It acts only when it is asked for something.
type server struct {
	spec    config.MCPServer
	options Options
	ctx     context.Context
	stop    context.CancelCauseFunc

	mu      sync.Mutex
	updated chan struct{} // closed when the latest update has ended
	conn    *conn
	offer   Offer
	err     error // why conn is nil
	slow    bool  // it was slow last time, so Offers does not wait for it
}

func startServer(spec config.MCPServer, o Options) *server {
	s := &server{spec: spec, options: o, err: errStarting, updated: make(chan struct{})}
	s.ctx, s.stop = context.WithCancelCause(context.Background())
	go s.runUpdate(nil)
	return s
}

// update starts an update if the tools are stale and none is running. The
// channel is closed when the latest update has succeeded or failed.
func (s *server) update() <-chan struct{} {
	s.mu.Lock()
	defer s.mu.Unlock()
	if isClosed(s.updated) && s.ctx.Err() == nil && (s.conn == nil || s.conn.stale.Load()) {
		s.updated = make(chan struct{})
		go s.runUpdate(s.conn)
	}
	return s.updated
}

// runUpdate performs one update, and publishes its outcome.
func (s *server) runUpdate(old *conn) {
	began := time.Now()
	c, offer, err := s.listOrRedial(old)

	s.mu.Lock()
	defer s.mu.Unlock()
	s.conn, s.offer, s.err = c, offer, err
	s.slow = err != nil && time.Since(began) > quickFailure
	close(s.updated)
}

// listOrRedial lists what c offers. If c is nil or fails, it dials a new connection.
func (s *server) listOrRedial(c *conn) (_ *conn, _ Offer, err error) {
	defer debuglog.Recover(&err)
	if c != nil {
		ctx, cancel := context.WithTimeout(s.ctx, relistLimit)
		defer cancel()
		offer, err := c.list(ctx)
		if err == nil {
			return c, offer, nil
		}
		c.close(err)
	}
	return dial(s.ctx, s.spec, s.options)
}

// followChange is update for a server that has announced a change. It starts no other server again.
func (s *server) followChange() <-chan struct{} {
	s.mu.Lock()
	changed, updated := s.conn != nil && s.conn.changed.Load(), s.updated
	s.mu.Unlock()
	if changed {
		return s.update()
	}
	return updated
}

// awaitOffer returns the offer as last listed, after waiting for the update unless
// the server is slow.
func (s *server) awaitOffer(ctx context.Context, updated <-chan struct{}) (Offer, error) {
	s.mu.Lock()
	slow := s.slow
	s.mu.Unlock()
	if !slow {
		select {
		case <-updated:
		case <-ctx.Done():
		}
	}

	s.mu.Lock()
	defer s.mu.Unlock()
	if !isClosed(updated) && timedOut(ctx) {
		s.slow = true
	}
	return s.offer, s.err
}

// ready returns the connection and its offer, after any update that they need.
func (s *server) ready(ctx context.Context) (*conn, Offer, error) {
	select {
	case <-s.update():
	case <-ctx.Done():
	}
	if ctx.Err() != nil {
		return nil, Offer{}, fmt.Errorf("the call was not sent: %w", context.Cause(ctx))
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.conn, s.offer, s.err
}

func (s *server) close() {
	defer debuglog.Recover(nil)
	s.stop(errClosed)
	<-s.update()

	s.mu.Lock()
	c := s.conn
	s.offer, s.err = Offer{}, errClosed
	s.mu.Unlock()
	if c != nil {
		c.close(errClosed)
	}
}

func isClosed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}

func timedOut(ctx context.Context) bool {
	return errors.Is(context.Cause(ctx), context.DeadlineExceeded)
}
