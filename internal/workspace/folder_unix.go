//go:build unix

package workspace

import (
	"io/fs"
	"os"
	"slices"

	"golang.org/x/sys/unix"
)

// A Folder is a bare descriptor. A scan through os.Root takes twice as long, as
// that makes eight system calls to open each folder.
type Folder struct{ fd int }

// OpenFolder opens the folder at an absolute path.
func OpenFolder(path string) (Folder, error) { return Folder{unix.AT_FDCWD}.Open(path) }

// Open opens a subfolder, but not through a link.
func (f Folder) Open(name string) (Folder, error) {
	fd, err := f.openAt(name, unix.O_DIRECTORY)
	return Folder{fd}, err
}

func (f Folder) openAt(name string, flags int) (fd int, err error) {
	for {
		fd, err = unix.Openat(f.fd, name, flags|unix.O_RDONLY|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
		if err != unix.EINTR {
			return fd, err
		}
	}
}

// Close releases the folder.
func (f Folder) Close() { _ = unix.Close(f.fd) }

// file opens the folder for listing.
func (f Folder) file() (*os.File, error) {
	again, err := f.Open(".")
	if err != nil {
		return nil, err
	}
	return os.NewFile(uintptr(again.fd), "."), nil
}

// read returns the content of a regular file, in buffer if that has room.
func (f Folder) read(name string, buffer []byte) ([]byte, error) {
	data := buffer[:0]
	fd, err := f.openAt(name, unix.O_NONBLOCK) // Opening a FIFO must not block.
	if err != nil {
		return data, err
	}
	defer unix.Close(fd)
	var st unix.Stat_t
	switch err := unix.Fstat(fd, &st); {
	case err != nil:
		return data, err
	case st.Mode&unix.S_IFMT != unix.S_IFREG:
		return data, notRegular(fs.ModeIrregular)
	case st.Size > MaxFileSize:
		return data, ErrTooBig
	}
	size := int(st.Size)
	for data = slices.Grow(data, size); len(data) < size; {
		n, err := unix.Read(fd, data[len(data):size])
		switch {
		case n > 0:
			data = data[:len(data)+n]
		case err != unix.EINTR:
			return data, err
		}
	}
	return data, nil
}

// Stamp describes an entry of the folder, without following a link.
//
//nolint:unconvert // the fields' types differ between systems
func (f Folder) Stamp(name string) (Stamp, error) {
	var st unix.Stat_t
	err := unix.Fstatat(f.fd, name, &st, unix.AT_SYMLINK_NOFOLLOW)
	for err == unix.EINTR {
		err = unix.Fstatat(f.fd, name, &st, unix.AT_SYMLINK_NOFOLLOW)
	}
	s := Stamp{Mode: fs.FileMode(st.Mode) & fs.ModePerm, Size: st.Size, Mtime: st.Mtim.Nano(), Ctime: st.Ctim.Nano(), Inode: uint64(st.Ino)}
	switch st.Mode & unix.S_IFMT {
	case unix.S_IFREG:
		if st.Nlink > 1 {
			s.Shared = s.Inode
		}
	case unix.S_IFDIR:
		s.Mode |= fs.ModeDir
	case unix.S_IFLNK:
		s.Mode |= fs.ModeSymlink
	default:
		s.Mode |= fs.ModeIrregular
	}
	for i, flag := range [...]fs.FileMode{fs.ModeSticky, fs.ModeSetgid, fs.ModeSetuid} {
		if st.Mode&(unix.S_ISVTX<<i) != 0 {
			s.Mode |= flag
		}
	}
	return s, err
}
