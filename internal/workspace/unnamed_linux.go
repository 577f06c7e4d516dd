package workspace

import (
	"fmt"
	"os"

	"golang.org/x/sys/unix"
)

// createUnnamed opens a file in dir that gets its name only from link, so that a
// crash leaves no part of it. It returns nil where the file system cannot.
func createUnnamed(dir *os.Root, name string) (file *os.File, link func() error) {
	at := func(f func(dirfd int) error) error {
		d, err := dir.Open(".")
		if err != nil {
			return err
		}
		defer d.Close()
		return f(int(d.Fd()))
	}
	var fd int
	if at(func(dirfd int) (err error) {
		fd, err = unix.Openat(dirfd, ".", unix.O_TMPFILE|unix.O_WRONLY|unix.O_CLOEXEC, 0o600)
		return err
	}) != nil {
		return nil, nil
	}
	return os.NewFile(uintptr(fd), name), func() error {
		return at(func(dirfd int) error {
			return unix.Linkat(unix.AT_FDCWD, fmt.Sprint("/proc/self/fd/", fd), dirfd, name, unix.AT_SYMLINK_FOLLOW)
		})
	}
}
