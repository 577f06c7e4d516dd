package sandbox

import (
	"bytes"
	"context"
	"errors"
	"maps"
	"slices"
)

// A resident is the box that serves a session's ordinary commands, for as long
// as the project looks the way that it was built for.
type resident struct {
	view View

	ready chan struct{} // closed when the next three are set
	box   box
	plan  *plan
	err   error

	// Guarded by Sandbox.mu.
	users   int
	retired bool // it takes no more commands, and ends with its last
	dated   bool // it should be replaced once that disturbs no command
}

// Warm starts the resident sandbox for view in the background, so that the
// first command need not wait.
func (s *Sandbox) Warm(view View) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.ctx.Err() == nil && s.MissingImage() == "" {
		s.residentFor(view)
	}
}

// residentFor returns the resident for view, starting one if need be. The
// caller holds s.mu.
func (s *Sandbox) residentFor(view View) *resident {
	if r := s.resident; r != nil {
		if !s.confined() || r.view.equal(view) && (!r.dated || r.users > 0) {
			return r
		}
		s.retire(r)
	}
	r := &resident{view: view.clone(), ready: make(chan struct{})}
	s.resident = r
	s.wg.Go(func() {
		defer close(r.ready)
		r.box, r.plan, r.err = s.open(s.ctx, Command{View: r.view})
	})
	return r
}

// acquire returns a sound resident for view, which the caller must release.
func (s *Sandbox) acquire(ctx context.Context, view View) (*resident, error) {
	err := errors.New("protected files keep being replaced while the sandbox starts: try again when they are still")
	for attempt := range 3 {
		s.mu.Lock()
		if s.ctx.Err() != nil {
			s.mu.Unlock()
			return nil, errClosed
		}
		r := s.residentFor(view)
		r.users++
		s.mu.Unlock()

		select {
		case <-r.ready:
		case <-ctx.Done():
			s.release(r)
			return nil, context.Cause(ctx)
		}
		if r.err == nil && r.box.Alive() && r.plan.intact() {
			return r, nil
		}
		s.mu.Lock()
		s.retire(r)
		s.mu.Unlock()
		s.release(r)
		// The first failure may be old news, from a Warm long ago.
		if r.err != nil && attempt > 0 {
			return nil, r.err
		}
	}
	return nil, err
}

func (s *Sandbox) release(r *resident) {
	s.mu.Lock()
	defer s.mu.Unlock()
	r.users--
	s.endIfIdle(r)
}

// retire stops giving commands to r. The caller holds s.mu.
func (s *Sandbox) retire(r *resident) {
	if r != nil && r == s.resident {
		s.resident, r.retired = nil, true
		s.lingering++
		s.endIfIdle(r)
	}
}

func (s *Sandbox) endIfIdle(r *resident) {
	if !r.retired || r.users > 0 {
		return
	}
	s.lingering--
	s.wg.Go(func() {
		if <-r.ready; r.err != nil {
			return
		}
		err := errors.Join(r.box.Close(), r.plan.discard())
		s.mu.Lock()
		defer s.mu.Unlock()
		s.closeErr = errors.Join(s.closeErr, err)
	})
}

// stranded reports whether commands still run in a box that has been replaced.
func (s *Sandbox) stranded() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.lingering > 0
}

// cachesChanged notes that another box or the user may have fetched packages. An overlay
// remembers which files it did not find, so the resident would miss them.
func (s *Sandbox) cachesChanged() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.resident != nil && !s.noOverlay {
		s.resident.dated = true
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
