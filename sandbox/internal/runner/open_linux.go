package runner

import (
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"
)

// openWithoutLinks opens a regular file or a folder for reading. It goes a folder
// at a time, because a running command may put a link in place of any of them,
// and a container's system call filter may refuse openat2.
func openWithoutLinks(path string) (*os.File, error) {
	const folderFlags = unix.O_PATH | unix.O_DIRECTORY | unix.O_NOFOLLOW | unix.O_CLOEXEC
	dir, err := unix.Open("/", folderFlags, 0)
	if err != nil {
		return nil, err
	}
	for name := range strings.FieldsFuncSeq(filepath.Dir(path), func(r rune) bool { return r == '/' }) {
		next, err := unix.Openat(dir, name, folderFlags, 0)
		unix.Close(dir)
		if err != nil {
			return nil, err
		}
		dir = next
	}
	defer unix.Close(dir)

	// Merely to open a FIFO would release a command that waits to write to it.
	var stat unix.Stat_t
	err = unix.Fstatat(dir, filepath.Base(path), &stat, unix.AT_SYMLINK_NOFOLLOW)
	if err != nil {
		return nil, err
	}
	if kind := stat.Mode & unix.S_IFMT; kind != unix.S_IFREG && kind != unix.S_IFDIR {
		return nil, ErrIrregular
	}
	fd, err := unix.Openat(dir, filepath.Base(path), unix.O_RDONLY|unix.O_NOFOLLOW|unix.O_NONBLOCK|unix.O_NOCTTY|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	return os.NewFile(uintptr(fd), path), nil
}
