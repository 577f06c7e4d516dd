package sandbox

import (
	"encoding/gob"
	"errors"
	"fmt"
	"math"
	"os"
	"runtime"

	"github.com/landlock-lsm/go-landlock/landlock"
	ll "github.com/landlock-lsm/go-landlock/landlock/syscall"
	"golang.org/x/sys/unix"
)

// errNoNamespaces keeps a hidden argument that was typed by hand from
// remounting the host.
var errNoNamespaces = errors.New("this argument is only for Belay's own use")

// enterJail runs as the first process of new namespaces. It sets them up,
// gives up every privilege and becomes the runner, returning only on failure.
func enterJail() error {
	if os.Getpid() != 1 {
		return errNoNamespaces
	}
	// Privileges belong to a thread. This one drops them, and exec ends the rest.
	runtime.LockOSThread()

	var p policy
	if err := gob.NewDecoder(os.NewFile(3, "jail")).Decode(&p); err != nil {
		return fmt.Errorf("read the sandbox's plan: %w", err)
	}
	if err := buildJail(p); err != nil {
		return err
	}
	// Whatever started Belay may have leaked it a socket or a folder.
	if err := unix.CloseRange(3, math.MaxUint32, unix.CLOSE_RANGE_CLOEXEC); err != nil {
		return fmt.Errorf("close inherited files: %w", err)
	}
	// A backstop for the runner's own count. The kernel exempts root from it.
	_ = unix.Setrlimit(unix.RLIMIT_NPROC, &unix.Rlimit{Cur: uint64(2 * p.Limits.Tasks), Max: uint64(2 * p.Limits.Tasks)})
	// The login session's keys must be out of commands' reach.
	_, _ = unix.KeyctlInt(unix.KEYCTL_JOIN_SESSION_KEYRING, 0, 0, 0, 0)

	if err := dropPrivileges(); err != nil {
		return fmt.Errorf("drop privileges: %w", err)
	}
	if err := applyLandlock(p); err != nil {
		return fmt.Errorf("apply Landlock: %w", err)
	}
	return unix.Exec("/proc/self/exe", []string{"belay", runnerArg}, nil)
}

// tryJail tries the steps of enterJail that the system may forbid.
func tryJail() error {
	if os.Getpid() != 1 {
		return errNoNamespaces
	}
	return buildJail(policy{})
}

func buildJail(p policy) error {
	if !p.Network {
		if err := raiseLoopback(); err != nil {
			return fmt.Errorf("bring up the loopback: %w", err)
		}
	}
	return buildTree(p.Mounts)
}

func raiseLoopback() error {
	fd, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	lo, err := unix.NewIfreq("lo")
	if err != nil {
		return err
	}
	lo.SetUint16(unix.IFF_UP)
	return unix.IoctlIfreq(fd, unix.SIOCSIFFLAGS, lo)
}

// dropPrivileges leaves the thread no capability and no way to gain one: with
// the bounding set empty, not even root gets any back from exec.
func dropPrivileges() error {
	for c := uintptr(0); ; c++ {
		err := unix.Prctl(unix.PR_CAPBSET_DROP, c, 0, 0, 0)
		if errors.Is(err, unix.EINVAL) && c > 0 {
			break // past the last that the kernel knows
		} else if err != nil {
			return err
		}
	}
	var none [2]unix.CapUserData
	if err := unix.Capset(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &none[0]); err != nil {
		return err
	}
	return unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)
}

// applyLandlock adds a second wall behind the mounts, as far as the kernel has it. It
// also stops what they cannot: connecting to a Unix socket of the host's that is
// in a visible folder, or abstract and on a shared network.
func applyLandlock(p policy) error {
	writable := []string{"/dev", "/var/tmp"}
	for _, m := range p.Mounts {
		if (m.Op == opWrite || m.Op == opOverlay) && isDir(m.Target) { // A writable file lies in a writable folder.
			writable = append(writable, m.Target)
		}
	}
	config := landlock.V9.BestEffort()
	config.HandledAccessNet = 0
	fd, flags, err := config.NewRulesetFD(
		landlock.RODirs("/"),
		landlock.ROFiles("/proc/self/exe"),
		landlock.RWDirs(writable...).WithRefer().WithIoctlDev(),
	)
	if err != nil || fd < 0 {
		return err
	}
	defer unix.Close(fd)
	return ll.LandlockRestrictSelf(fd, flags)
}
