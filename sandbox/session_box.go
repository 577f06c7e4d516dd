package sandbox

import (
	"bytes"
	"context"
	"errors"
	"maps"
	"slices"

	"belay/internal/debuglog"
)

// A sessionBox is the box that serves a session's ordinary commands, for as long
// as the project looks the way that it was built for. The commands that only read have a second one.
type sessionBox struct {
	view     View
	readOnly bool

	ready chan struct{} // closed when the next three are set
	box   box
	plan  *plan
	err   error

	// Guarded by Sandbox.mu.
	users   int
	retired bool // it takes no more commands, and ends with its last
	stale   bool // it should be replaced once that disturbs no command
}

// Warm starts the session box for view in the background, so that the
// first command need not wait.
func (s *Sandbox) Warm(view View, readOnly bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.ctx.Err() == nil && s.MissingImage() == "" {
		s.sessionBoxFor(view, readOnly)
	}
}

// sessionBoxFor returns the session box for view, starting one if need be. The
// caller holds s.mu.
func (s *Sandbox) sessionBoxFor(view View, readOnly bool) *sessionBox {
	if sb := s.current[readOnly]; sb != nil && (!s.Confined() || sb.view.equal(view) && (!sb.stale || sb.users > 0)) {
		return sb
	}
	s.retire(s.current[readOnly])
	sb := &sessionBox{view: view.clone(), readOnly: readOnly, ready: make(chan struct{})}
	s.current[readOnly] = sb
	s.wg.Go(func() {
		defer close(sb.ready)
		defer debuglog.Recover(&sb.err)
		sb.box, sb.plan, sb.err = s.open(s.ctx, Command{View: sb.view, ReadOnly: readOnly})
	})
	return sb
}

// acquire returns a working session box for view, which the caller must release.
func (s *Sandbox) acquire(ctx context.Context, view View, readOnly bool) (*sessionBox, error) {
	for attempt := range 3 {
		s.mu.Lock()
		if s.ctx.Err() != nil {
			s.mu.Unlock()
			return nil, errClosed
		}
		sb := s.sessionBoxFor(view, readOnly)
		sb.users++
		s.mu.Unlock()

		select {
		case <-sb.ready:
		case <-ctx.Done():
			s.release(sb)
			return nil, context.Cause(ctx)
		}
		if sb.err == nil && sb.box.Alive() && sb.plan.intact() {
			return sb, nil
		}
		s.mu.Lock()
		s.retire(sb)
		s.mu.Unlock()
		s.release(sb)
		// The first failure may be out of date, as it can come from a Warm long ago.
		if sb.err != nil && attempt > 0 {
			return nil, sb.err
		}
	}
	return nil, errors.New("protected files keep being replaced while the sandbox starts: try again when they are still")
}

func (s *Sandbox) release(sb *sessionBox) {
	s.mu.Lock()
	defer s.mu.Unlock()
	sb.users--
	s.endIfIdle(sb)
}

// retire stops giving commands to sb. The caller holds s.mu.
func (s *Sandbox) retire(sb *sessionBox) {
	if sb != nil && sb == s.current[sb.readOnly] {
		delete(s.current, sb.readOnly)
		sb.retired = true
		s.draining++
		s.endIfIdle(sb)
	}
}

func (s *Sandbox) endIfIdle(sb *sessionBox) {
	if !sb.retired || sb.users > 0 {
		return
	}
	s.draining--
	s.wg.Go(func() {
		err := s.closeBox(sb)
		s.mu.Lock()
		defer s.mu.Unlock()
		s.closeErr = errors.Join(s.closeErr, err)
	})
}

func (s *Sandbox) closeBox(sb *sessionBox) (err error) {
	defer debuglog.Recover(&err)
	<-sb.ready
	if sb.err != nil {
		return nil
	}
	return errors.Join(s.traces.close(sb.box), sb.plan.discard())
}

// isDraining reports whether commands still run in a box that has been replaced.
func (s *Sandbox) isDraining() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.draining > 0
}

// cachesChanged notes that another box or the user may have fetched packages. An overlay
// remembers which files it did not find, so the session box would miss them.
func (s *Sandbox) cachesChanged() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, sb := range s.current {
		sb.stale = s.hasOverlays()
	}
}

func (v View) clone() View {
	c := View{ReadOnly: slices.Sorted(slices.Values(v.ReadOnly)), Masked: map[string][]byte{}}
	for path, content := range v.Masked {
		c.Masked[path] = bytes.Clone(content)
	}
	return c
}

// equal compares a clone, whose paths are sorted, with any view.
func (v View) equal(other View) bool {
	return slices.Equal(v.ReadOnly, slices.Sorted(slices.Values(other.ReadOnly))) &&
		maps.EqualFunc(v.Masked, other.Masked, bytes.Equal)
}
