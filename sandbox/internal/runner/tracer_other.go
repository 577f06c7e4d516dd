//go:build !linux

package runner

import "belay/internal/trace"

// A tracer needs Linux, so here there is never one.
type tracer struct{}

func newTracer(Setup) *tracer { return nil }

func (*tracer) prepare(Hints) {}

func (*tracer) onFilteredThread(start func()) { start() }

func (*tracer) take(bool) trace.Trace { return trace.Trace{Blind: true} }
