package runner

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"unsafe"

	"golang.org/x/sys/unix"
)

// A seccomp filter stops each system call that could change a file, until the runner has
// had a look at it. This file is the kernel's side of that: see seccomp_unotify(2).

// An operation is what a system call does to the paths that it names.
type operation int

const (
	// opHide changes how paths are resolved, so that the runner can no longer follow them.
	opHide operation = iota
	opOpen
	opOpenHow // has its flags in memory
	opCreat
	opTruncate
	opChmod
	opCreate // makes a folder, a symbolic link or a node
	opLink
	opRemove
	opRename
)

// A signature says which arguments of a system call mean what. They count from one, and
// zero stands for none. A folder without a path is a descriptor of the file itself.
type signature struct {
	op                   operation
	folder, path         int
	fromFolder, fromPath int
	flags                int
}

// writeFlags are those with which opening a file can change it.
const writeFlags = unix.O_WRONLY | unix.O_RDWR | unix.O_CREAT | unix.O_TRUNC

// x32Bit marks the calls of another ABI that shares its architecture with amd64.
const x32Bit = 0x40000000

// filter returns the program that picks out the calls with a signature, and all those of
// another architecture, whose numbers it does not know. It passes over opens that only
// read, unless withReads is set.
func filter(signatures map[int32]signature, withReads bool) []unix.SockFilter {
	const numberAt, archAt, argsAt = 0, 4, 16 // in struct seccomp_data
	load := func(offset int) unix.SockFilter {
		return unix.SockFilter{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, K: uint32(offset)}
	}
	jump := func(test uint16, value uint32, ifTrue, ifFalse uint8) unix.SockFilter {
		return unix.SockFilter{Code: unix.BPF_JMP | test | unix.BPF_K, K: value, Jt: ifTrue, Jf: ifFalse}
	}
	verdict := func(action uint32) unix.SockFilter {
		return unix.SockFilter{Code: unix.BPF_RET | unix.BPF_K, K: action}
	}
	notify, allow := verdict(unix.SECCOMP_RET_USER_NOTIF), verdict(unix.SECCOMP_RET_ALLOW)

	program := []unix.SockFilter{
		load(archAt), jump(unix.BPF_JEQ, auditArch, 1, 0), notify,
		load(numberAt), jump(unix.BPF_JGE, x32Bit, 0, 1), notify,
		// io_uring would open files unseen. Programs do without it, as they must in Docker.
		jump(unix.BPF_JEQ, unix.SYS_IO_URING_SETUP, 0, 1), verdict(unix.SECCOMP_RET_ERRNO | uint32(unix.ENOSYS)),
	}
	for number, s := range signatures {
		body := []unix.SockFilter{notify}
		if s.op == opOpen && !withReads {
			body = []unix.SockFilter{load(argsAt + 8*(s.flags-1)), jump(unix.BPF_JSET, writeFlags, 0, 1), notify, allow}
		}
		program = append(append(program, jump(unix.BPF_JEQ, uint32(number), 0, uint8(len(body)))), body...)
	}
	return append(program, allow)
}

// A listener receives the calls that the filter has stopped.
type listener struct{ fd uintptr }

// installFilter puts the filter on the calling thread and on the processes that it starts.
func installFilter(signatures map[int32]signature, withReads bool) (listener, error) {
	if signatures == nil {
		return listener{}, errors.ErrUnsupported
	}
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		return listener{}, err
	}
	code := filter(signatures, withReads)
	program := unix.SockFprog{Len: uint16(len(code)), Filter: &code[0]}
	install := func(flags uintptr) (uintptr, unix.Errno) {
		// The last flag does nothing here, but kernels that cannot let a call go on refuse it.
		flags |= unix.SECCOMP_FILTER_FLAG_NEW_LISTENER | unix.SECCOMP_FILTER_FLAG_SPEC_ALLOW | unix.SECCOMP_FILTER_FLAG_TSYNC_ESRCH
		fd, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, flags, uintptr(unsafe.Pointer(&program)))
		return fd, errno
	}
	fd, errno := install(unix.SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV) // Since Linux 5.19, a signal interrupts a call only until it is received.
	if errno == unix.EINVAL {
		fd, errno = install(0)
	}
	if errno != 0 {
		return listener{}, errno
	}
	// Since Linux 6.6, the two sides can take turns on one processor, which is much quicker.
	_, _, _ = unix.Syscall(unix.SYS_IOCTL, fd, unix.SECCOMP_IOCTL_NOTIF_SET_FLAGS, unix.SECCOMP_USER_NOTIF_FD_SYNC_WAKE_UP)
	return listener{fd}, nil
}

// A notification is a stopped call, laid out as struct seccomp_notif.
type notification struct {
	id     uint64
	thread uint32
	_      uint32
	number int32
	arch   uint32
	_      uint64
	args   [6]uint64
}

// next waits for a call.
func (l listener) next() (n notification, err error) {
	for {
		n = notification{}
		_, _, errno := unix.Syscall(unix.SYS_IOCTL, l.fd, unix.SECCOMP_IOCTL_NOTIF_RECV, uintptr(unsafe.Pointer(&n)))
		switch errno {
		case 0:
			return n, nil
		case unix.EINTR, unix.ENOENT: // The runner or the caller was interrupted.
		default:
			return n, errno
		}
	}
}

// A response is laid out as struct seccomp_notif_resp.
type response struct {
	id     uint64
	result int64
	errno  int32
	flags  uint32
}

// answer lets a call go on, or makes it fail if refusal is not zero.
func (l listener) answer(n notification, refusal unix.Errno) {
	r := response{id: n.id, errno: -int32(refusal)}
	if refusal == 0 {
		r.flags = unix.SECCOMP_USER_NOTIF_FLAG_CONTINUE
	}
	l.send(r)
}

// answerWithFile makes a call return a copy of a descriptor. It fails before Linux 5.14.
func (l listener) answerWithFile(n notification, fd int, flags uint32) error {
	request := struct { // This is struct seccomp_notif_addfd.
		id                    uint64
		flags, fd, _, fdFlags uint32
	}{id: n.id, flags: unix.SECCOMP_ADDFD_FLAG_SEND, fd: uint32(fd), fdFlags: flags}
	_, _, errno := unix.Syscall(unix.SYS_IOCTL, l.fd, unix.SECCOMP_IOCTL_NOTIF_ADDFD, uintptr(unsafe.Pointer(&request)))
	if errno != 0 {
		return errno
	}
	return nil
}

func (l listener) send(r response) {
	// Any other failure means that the caller has been killed.
	for errno := unix.EINTR; errno == unix.EINTR; {
		_, _, errno = unix.RawSyscall(unix.SYS_IOCTL, l.fd, unix.SECCOMP_IOCTL_NOTIF_SEND, uintptr(unsafe.Pointer(&r)))
	}
}

// arg returns an argument by its place in a signature.
func (n notification) arg(place int) uint64 {
	if place == 0 {
		return 0
	}
	return n.args[place-1]
}

// read copies from the caller's memory, as far as the end of the page.
func (n notification) read(address uint64, buffer []byte) ([]byte, error) {
	page := uint64(os.Getpagesize())
	buffer = buffer[:min(uint64(len(buffer)), page-address%page)]
	local := unix.Iovec{Base: &buffer[0]}
	local.SetLen(len(buffer))
	_, err := unix.ProcessVMReadv(int(n.thread), []unix.Iovec{local}, []unix.RemoteIovec{{Base: uintptr(address), Len: len(buffer)}}, 0)
	if !errors.Is(err, unix.EPERM) && !errors.Is(err, unix.ENOSYS) {
		return buffer, err
	}
	// The filter of an older Docker refuses that call, but not this slower way.
	memory, err := unix.Open(fmt.Sprint("/proc/", n.thread, "/mem"), unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if errors.Is(err, unix.ENOENT) {
		return buffer, unix.ESRCH
	}
	if err != nil {
		return buffer, err
	}
	defer unix.Close(memory)
	_, err = unix.Pread(memory, buffer, int64(address))
	return buffer, err
}

// text returns the string that an argument points to.
func (n notification) text(place int) (text string, err error) {
	var buffer [256]byte
	for place != 0 && len(text) < unix.PathMax {
		piece, err := n.read(n.arg(place)+uint64(len(text)), buffer[:])
		piece, _, ended := bytes.Cut(piece, []byte{0})
		text += string(piece)
		if ended || err != nil {
			return text, err
		}
	}
	return text, nil
}

// openFlags returns the flags of any of the calls that open a file.
func (n notification) openFlags(s signature) (uint64, error) {
	switch s.op {
	case opCreat:
		return unix.O_WRONLY | unix.O_CREAT | unix.O_TRUNC, nil
	case opOpenHow:
		var how [8]byte
		got, err := n.read(n.arg(s.flags), how[:])
		if err == nil && len(got) < len(how) {
			err = errors.ErrUnsupported
		}
		return binary.NativeEndian.Uint64(how[:]), err
	}
	return n.arg(s.flags), nil
}
