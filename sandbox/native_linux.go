package sandbox

import (
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// holdFlags open any file, or link, without touching it.
const holdFlags = unix.O_PATH | unix.O_NOFOLLOW

// A jail is what a copy of Belay needs to know to confine itself.
type jail struct {
	Mounts  []mount
	Network bool
	Tasks   int64
}

// startNative starts a runner in new namespaces.
func startNative(ctx context.Context, p *plan) (box, error) {
	spec, err := os.CreateTemp(p.files, "jail")
	if err != nil {
		return nil, err
	}
	defer spec.Close()
	if err := gob.NewEncoder(spec).Encode(jail{p.mounts, p.network, p.setup.Limits.Tasks}); err != nil {
		return nil, err
	}
	if _, err := spec.Seek(0, 0); err != nil {
		return nil, err
	}
	cmd, err := inNamespaces(jailArg, p.network)
	if err != nil {
		return nil, err
	}
	cmd.ExtraFiles = []*os.File{spec}
	return connect(ctx, cmd, p.setup)
}

// inNamespaces returns a command that starts Belay as the first process of new
// namespaces: the same user, with the capabilities that it takes to furnish them.
func inNamespaces(arg string, network bool) (*exec.Cmd, error) {
	cmd, err := self(arg)
	if err != nil {
		return nil, err
	}
	attr := cmd.SysProcAttr
	attr.Cloneflags = unix.CLONE_NEWUSER | unix.CLONE_NEWNS | unix.CLONE_NEWPID | unix.CLONE_NEWIPC | unix.CLONE_NEWUTS
	if !network {
		attr.Cloneflags |= unix.CLONE_NEWNET
	}
	attr.UidMappings = []syscall.SysProcIDMap{{ContainerID: os.Getuid(), HostID: os.Getuid(), Size: 1}}
	attr.GidMappings = []syscall.SysProcIDMap{{ContainerID: os.Getgid(), HostID: os.Getgid(), Size: 1}}
	attr.AmbientCaps = []uintptr{
		unix.CAP_SYS_ADMIN, unix.CAP_NET_ADMIN, unix.CAP_SETPCAP, unix.CAP_SYS_RESOURCE,
		unix.CAP_DAC_OVERRIDE, unix.CAP_FOWNER, unix.CAP_CHOWN, // an overlay copies files with its mounter's rights
	}
	return cmd, nil
}

// probeNative checks that the native sandbox works here, by building an empty
// one, and returns the machine's memory.
func probeNative(ctx context.Context) (memory int64, err error) {
	cmd, err := inNamespaces(probeArg, false)
	if err != nil {
		return 0, err
	}
	var stderr complaint
	cmd.Stderr = &stderr
	if err = cmd.Start(); err == nil {
		defer context.AfterFunc(ctx, func() { _ = cmd.Process.Kill() })()
		err = cmd.Wait()
	}
	if err != nil {
		err = stderr.or(err)
		return 0, fmt.Errorf("the native sandbox is unavailable (%w): %s", err, nativeFix(err, readSysctl))
	}
	var info unix.Sysinfo_t
	err = unix.Sysinfo(&info)
	return int64(info.Totalram) * int64(info.Unit), err
}

// nativeFix says what would make the native sandbox available.
func nativeFix(err error, sysctl func(name string) string) string {
	switch {
	case errors.Is(err, unix.ENOSYS) || strings.Contains(err.Error(), unix.ENOSYS.Error()):
		return "it needs Linux 5.12 or later"
	case sysctl("kernel.apparmor_restrict_unprivileged_userns") == "1":
		return "give Belay an AppArmor profile that allows userns, or run `sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0`"
	case sysctl("kernel.unprivileged_userns_clone") == "0":
		return "run `sudo sysctl kernel.unprivileged_userns_clone=1`"
	case sysctl("user.max_user_namespaces") == "0":
		return "run `sudo sysctl user.max_user_namespaces=10000`"
	}
	return "it needs user namespaces; if Belay is already in a container, use --sandbox external"
}

func readSysctl(name string) string {
	return strings.TrimSpace(readSmall("/proc/sys/" + strings.ReplaceAll(name, ".", "/")))
}
