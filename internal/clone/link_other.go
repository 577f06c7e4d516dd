//go:build !linux

package clone

import "os"

const (
	openFlags   = os.O_RDONLY
	createFlags = 0
)

// link never links, as only Linux has the trace that makes it safe.
func link(_, _ *os.File, _ string) bool { return false }
