package runner

import "golang.org/x/sys/unix"

const auditArch = unix.AUDIT_ARCH_X86_64

// olderSignatures are those of the calls that newer architectures lack.
func olderSignatures() map[int32]signature {
	return map[int32]signature{
		unix.SYS_OPEN:    {op: opOpen, path: 1, flags: 2},
		unix.SYS_CREAT:   {op: opCreat, path: 1},
		unix.SYS_CHMOD:   {op: opChmod, path: 1},
		unix.SYS_MKDIR:   {op: opCreate, path: 1},
		unix.SYS_MKNOD:   {op: opCreate, path: 1},
		unix.SYS_SYMLINK: {op: opCreate, path: 2},
		unix.SYS_LINK:    {op: opLink, fromPath: 1, path: 2},
		unix.SYS_UNLINK:  {op: opRemove, path: 1},
		unix.SYS_RMDIR:   {op: opRemove, path: 1},
		unix.SYS_RENAME:  {op: opRename, fromPath: 1, path: 2},
	}
}
