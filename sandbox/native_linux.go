package sandbox

import (
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"belay/sandbox/internal/runner"
)

// trackFlags open any file, or link, without touching it.
const trackFlags = unix.O_PATH | unix.O_NOFOLLOW

// start starts a copy of Belay that confines itself (enterJail) and becomes a runner.
func (n namespaces) start(ctx context.Context, p policy) (_ box, err error) {
	defer func() {
		if err != nil {
			_ = os.Remove(n.probeCache) // The next session probes again, and finds out why.
		}
	}()
	spec, err := os.CreateTemp(p.TempDir, "jail")
	if err != nil {
		return nil, err
	}
	defer spec.Close()
	// The environment may hold secrets, so it goes by pipe and never into this file.
	err = gob.NewEncoder(spec).Encode(policy{Mounts: p.Mounts, Network: p.Network, Setup: runner.Setup{Limits: p.Limits}})
	if err != nil {
		return nil, err
	}
	if _, err := spec.Seek(0, 0); err != nil {
		return nil, err
	}
	cmd, err := inNamespaces(jailArg, p.Network)
	if err != nil {
		return nil, err
	}
	cmd.ExtraFiles = []*os.File{spec}
	return connect(ctx, cmd, p.Setup)
}

// inNamespaces returns a command that starts Belay as the first process of new
// namespaces: the same user, with the capabilities that it takes to set them up.
func inNamespaces(arg string, network bool) (*exec.Cmd, error) {
	cmd, err := selfCommand(arg)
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

// probe checks that the native sandbox works here, and returns the machine's
// memory. A success is noted in a file, and holds while nothing changes that
// bears on it. Should that be wrong, commands fail: none runs unconfined.
func (n namespaces) probe(ctx context.Context) (memory int64, err error) {
	now := probeKey()
	if readSmall(n.probeCache) != now {
		if err := buildEmptyJail(ctx); err != nil {
			cause := err
			if errors.Is(err, unix.ENOSPC) { // The kernel means room for namespaces, and not on a disk.
				cause = errors.New("this system allows no more user namespaces")
			}
			return 0, fmt.Errorf("the native sandbox is unavailable (%w): %s", cause, nativeFix(err, readSysctl))
		}
		if filepath.IsAbs(n.probeCache) && os.MkdirAll(filepath.Dir(n.probeCache), 0o700) == nil {
			_ = os.WriteFile(n.probeCache, []byte(now), 0o600) // it only saves time
		}
	}
	var info unix.Sysinfo_t
	err = unix.Sysinfo(&info)
	return int64(info.Totalram) * int64(info.Unit), err
}

// probeKey describes what decides whether this process may make namespaces.
func probeKey() string {
	facts := []string{readSmall("/proc/self/attr/current")}
	for _, link := range []string{"exe", "ns/user", "ns/mnt"} {
		target, _ := os.Readlink("/proc/self/" + link)
		facts = append(facts, target)
	}
	for _, name := range []string{"kernel.random.boot_id", "kernel.apparmor_restrict_unprivileged_userns", "kernel.unprivileged_userns_clone", "user.max_user_namespaces"} {
		facts = append(facts, readSysctl(name))
	}
	return fmt.Sprintf("%q", facts)
}

func buildEmptyJail(ctx context.Context) error {
	cmd, err := inNamespaces(probeArg, false)
	if err != nil {
		return err
	}
	var stderr stderrBuffer
	cmd.Stderr = &stderr
	if err := cmd.Start(); err != nil {
		return err
	}
	defer context.AfterFunc(ctx, func() { _ = cmd.Process.Kill() })()
	if err := cmd.Wait(); err != nil {
		return stderr.errorOr(err)
	}
	return nil
}

// nativeFix says what would make the native sandbox available.
func nativeFix(err error, sysctl func(name string) string) string {
	switch {
	case errors.Is(err, unix.ENOSYS) || strings.Contains(err.Error(), unix.ENOSYS.Error()):
		return "it needs Linux 5.12 or later"
	case sysctl("kernel.apparmor_restrict_unprivileged_userns") == "1":
		return "give Belay its AppArmor profile with `belay doctor --apparmor-profile | sudo tee /etc/apparmor.d/belay && sudo apparmor_parser -r /etc/apparmor.d/belay`"
	case sysctl("kernel.unprivileged_userns_clone") == "0":
		return "run `sudo sysctl kernel.unprivileged_userns_clone=1`"
	case sysctl("user.max_user_namespaces") == "0" || errors.Is(err, unix.ENOSPC):
		return "run `sudo sysctl user.max_user_namespaces=10000`"
	}
	return "it needs user namespaces; if Belay is already in a container, use --sandbox external"
}

func readSysctl(name string) string {
	return strings.TrimSpace(readSmall("/proc/sys/" + strings.ReplaceAll(name, ".", "/")))
}
