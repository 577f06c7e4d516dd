//go:build !linux

package clone

import (
	"context"
	"os"
)

const (
	openFlags   = os.O_RDONLY
	createFlags = 0
)

// link never links, as only Linux has the trace that makes it safe.
func link(_, _ *os.File, _ string) bool { return false }

// Separate has nothing to do where no links are made.
func Separate(context.Context, string) error { return nil }
