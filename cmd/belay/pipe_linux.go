package main

import (
	"os"

	"golang.org/x/sys/unix"
)

// pipeHoldsData reports whether a pipe or socket has bytes to read. It counts them,
// because poll also calls a socket readable that has merely been closed.
func pipeHoldsData(pipe *os.File) bool {
	count, err := unix.IoctlGetUint32(int(pipe.Fd()), unix.TIOCINQ)
	return err == nil && count > 0
}
