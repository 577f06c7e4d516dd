package runner

import (
	"os"

	"golang.org/x/sys/unix"
)

// openWithoutLinks opens a regular file or a folder for reading. The kernel refuses a link
// anywhere in the path, as a running command may put one there.
func openWithoutLinks(path string) (*os.File, error) {
	info, err := os.Lstat(path)
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() && !info.IsDir() { // Merely to open a FIFO would release a command that waits to write to it.
		return nil, ErrIrregular
	}
	return os.OpenFile(path, os.O_RDONLY|unix.O_NOFOLLOW_ANY|unix.O_NONBLOCK|unix.O_NOCTTY, 0)
}
