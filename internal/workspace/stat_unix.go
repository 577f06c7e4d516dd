//go:build unix

package workspace

import (
	"io/fs"
	"os"
	"syscall"
)

func hardLinked(info fs.FileInfo) bool { return info.Sys().(*syscall.Stat_t).Nlink > 1 }

// keepOwner gives file the owner of old, where the user has the right to.
func keepOwner(file *os.File, old fs.FileInfo) {
	st := old.Sys().(*syscall.Stat_t)
	_ = file.Chown(int(st.Uid), int(st.Gid))
}
