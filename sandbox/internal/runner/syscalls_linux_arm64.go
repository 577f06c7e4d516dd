package runner

import "golang.org/x/sys/unix"

const auditArch = unix.AUDIT_ARCH_AARCH64

func olderSignatures() map[int32]signature { return nil }
