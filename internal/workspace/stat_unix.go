//go:build unix

package workspace

import (
	"io/fs"
	"os"
	"sync"
	"syscall"
)

// umask can be read only by setting it, so for that moment it is a strict one.
var umask = sync.OnceValue(func() fs.FileMode {
	mask := syscall.Umask(0o077)
	syscall.Umask(mask)
	return fs.FileMode(mask)
})

func inode(info fs.FileInfo) uint64 { return info.Sys().(*syscall.Stat_t).Ino }

func linkCount(info fs.FileInfo) uint64 {
	return uint64(info.Sys().(*syscall.Stat_t).Nlink) //nolint:unconvert // its type differs between systems
}

// sharedInode returns the inode of a regular file that has other names too.
func sharedInode(info fs.FileInfo) uint64 {
	if info.Mode().IsRegular() && linkCount(info) > 1 {
		return inode(info)
	}
	return 0
}

// keepOwner gives file the owner of old, where the user has the right to.
func keepOwner(file *os.File, old fs.FileInfo) {
	st := old.Sys().(*syscall.Stat_t)
	_ = file.Chown(int(st.Uid), int(st.Gid))
}
