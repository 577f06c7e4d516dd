//go:build linux

package sandbox

import (
	"context"
	"io"
	"strings"
	"testing"
)

// A brokenBackend panics when it starts a box, or else when that box is closed.
type brokenBackend struct{ atStart bool }

type brokenBox struct{ box }

func (b brokenBackend) start(ctx context.Context, p policy) (box, error) {
	if b.atStart {
		panic("boom")
	}
	inner, err := unconfined{}.start(ctx, p)
	return brokenBox{inner}, err
}

func (b brokenBox) Close() error {
	b.box.Close()
	panic("boom")
}

func TestAPanicInTheBackgroundIsAnError(t *testing.T) {
	for _, atStart := range []bool{true, false} {
		w := newWorld(t, none)
		s, err := New(t.Context(), w.cfg)
		w.must(err)
		s.backend = brokenBackend{atStart}
		_, runErr := s.Run(t.Context(), Command{Script: "true"}, io.Discard)
		err = s.Close()
		if atStart {
			err = runErr
		}
		if err == nil || !strings.Contains(err.Error(), "internal error: boom") {
			t.Errorf("with a panic at the start (%v), got %v", atStart, err)
		}
	}
}

// A brokenStdio panics when a server's input is read from it.
type brokenStdio struct{ io.Writer }

func (brokenStdio) Read([]byte) (int, error) { panic("boom") }
func (brokenStdio) Close() error             { return nil }

func TestAPanicWhileReadingAServersInputEndsThatInput(t *testing.T) {
	var view View
	s := newWorld(t, none).open()
	exit, err := s.Serve(t.Context(), Server{Script: "cat", Stdio: brokenStdio{io.Discard}}, view, io.Discard)
	if exit != 0 || err != nil {
		t.Errorf("got %d, %v", exit, err)
	}
}
