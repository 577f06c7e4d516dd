//go:build unix && !linux

package main

import (
	"os"

	"golang.org/x/sys/unix"
)

// pipeHoldsData reports whether a pipe or socket has bytes to read. It counts them,
// because poll also calls one readable that has merely been closed.
func pipeHoldsData(pipe *os.File) bool {
	const fionread = 0x4004667f // Package unix lacks this request on macOS.
	count, err := unix.IoctlGetInt(int(pipe.Fd()), fionread)
	return err == nil && count > 0
}
