package mcp

import (
	"context"
	"io"
	"strings"
	"testing"
)

func TestAPanicInAWorkerBecomesAnError(t *testing.T) {
	for name, provoke := range map[string]func(c *conn) error{
		"request": func(c *conn) error {
			_, err := await(c.ctx, c, func(context.Context) (int, error) { panic("boom") })
			return err
		},
		"background goroutine": func(c *conn) error {
			c.spawn(func() { panic("boom") })
			<-c.ctx.Done()
			return context.Cause(c.ctx)
		},
		"reader": func(c *conn) error {
			_, err := io.ReadAll(c.rewriteLines(io.NopCloser(strings.NewReader("line\n")), func([]byte) []byte { panic("boom") }))
			return err
		},
		"update": func(*conn) error {
			s := &server{updated: make(chan struct{})} // It lacks a context, so dialling panics.
			go s.runUpdate(nil)
			_, err := s.awaitOffer(t.Context(), s.updated)
			return err
		},
	} {
		t.Run(name, func(t *testing.T) {
			c := new(conn)
			c.ctx, c.end = context.WithCancelCause(t.Context())
			defer c.close(errClosed)
			if err := provoke(c); err == nil || !strings.Contains(err.Error(), "internal error") {
				t.Errorf("got %v, want an internal error", err)
			}
		})
	}
}
