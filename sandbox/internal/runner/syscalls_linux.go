//go:build amd64 || arm64

package runner

import (
	"maps"

	"golang.org/x/sys/unix"
)

// signatures returns the system calls that the runner looks at, by number.
func signatures() map[int32]signature {
	all := map[int32]signature{
		unix.SYS_OPENAT:     {op: opOpen, folder: 1, path: 2, flags: 3},
		unix.SYS_OPENAT2:    {op: opOpenHow, folder: 1, path: 2, flags: 3},
		unix.SYS_TRUNCATE:   {op: opTruncate, path: 1},
		unix.SYS_FCHMOD:     {op: opChmod, folder: 1},
		unix.SYS_FCHMODAT:   {op: opChmod, folder: 1, path: 2},
		unix.SYS_FCHMODAT2:  {op: opChmod, folder: 1, path: 2},
		unix.SYS_SETXATTR:   {op: opChmod, path: 1}, // An access list sets the mode.
		unix.SYS_FSETXATTR:  {op: opChmod, folder: 1},
		unix.SYS_MKDIRAT:    {op: opCreate, folder: 1, path: 2},
		unix.SYS_MKNODAT:    {op: opCreate, folder: 1, path: 2},
		unix.SYS_SYMLINKAT:  {op: opCreate, folder: 2, path: 3},
		unix.SYS_LINKAT:     {op: opLink, fromFolder: 1, fromPath: 2, folder: 3, path: 4},
		unix.SYS_UNLINKAT:   {op: opRemove, folder: 1, path: 2},
		unix.SYS_RENAMEAT:   {op: opRename, fromFolder: 1, fromPath: 2, folder: 3, path: 4},
		unix.SYS_RENAMEAT2:  {op: opRename, fromFolder: 1, fromPath: 2, folder: 3, path: 4, flags: 5},
		unix.SYS_MOUNT:      {op: opHide},
		unix.SYS_FSOPEN:     {op: opHide},
		unix.SYS_OPEN_TREE:  {op: opHide},
		unix.SYS_MOVE_MOUNT: {op: opHide},
		unix.SYS_PIVOT_ROOT: {op: opHide},
		unix.SYS_CHROOT:     {op: opHide},
	}
	maps.Copy(all, olderSignatures())
	return all
}
