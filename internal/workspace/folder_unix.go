//go:build unix

package workspace

import (
	"io/fs"
	"os"

	"golang.org/x/sys/unix"
)

// A folder is a bare descriptor. A scan through os.Root takes twice as long, as
// that makes eight system calls to open each folder.
type folder struct{ fd int }

func openFolder(path string) (folder, error) { return folder{unix.AT_FDCWD}.open(path) }

// open opens a subfolder, but not through a link.
func (f folder) open(name string) (folder, error) {
	for {
		fd, err := unix.Openat(f.fd, name, unix.O_RDONLY|unix.O_DIRECTORY|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
		if err != unix.EINTR {
			return folder{fd}, err
		}
	}
}

func (f folder) close() { _ = unix.Close(f.fd) }

func (f folder) names() ([]string, error) {
	again, err := f.open(".")
	if err != nil {
		return nil, err
	}
	file := os.NewFile(uintptr(again.fd), ".")
	defer file.Close()
	return file.Readdirnames(-1)
}

//nolint:unconvert // the fields' types differ between systems
func (f folder) stamp(name string) (Stamp, error) {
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
