package clone

import (
	"os"

	"golang.org/x/sys/unix"
)

// With O_NONBLOCK, a file that has become a FIFO holds nothing up, and Go saves some calls for each file.
const (
	openFlags   = os.O_RDONLY | unix.O_NONBLOCK
	createFlags = unix.O_NONBLOCK
)

// link gives a file in one folder the same name in another, and reports whether it could.
func link(from, to *os.File, name string) bool {
	return unix.Linkat(int(from.Fd()), name, int(to.Fd()), name, 0) == nil
}
