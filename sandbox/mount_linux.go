package sandbox

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

const (
	noSuidNoDev = unix.MOUNT_ATTR_NOSUID | unix.MOUNT_ATTR_NODEV
	readOnly    = noSuidNoDev | unix.MOUNT_ATTR_RDONLY

	// pinStack is where folders are mounted to pin them. A folder that is
	// mounted on anywhere in the namespace cannot be moved, and doing that out
	// of sight adds no boundary that would make renames in the project fail.
	pinStack = "/.pins"
)

// buildTree replaces the process's file tree with the one that mounts describe.
//
// It opens every source, leaves the host's tree for an empty one, and
// only then attaches them. So no link that a command has planted on the way to
// a target can lead out of the sandbox.
func buildTree(mounts []mount) error {
	if err := unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""); err != nil {
		return fmt.Errorf("make the mounts private: %w", err)
	}
	sources := make([]int, len(mounts))
	for i, m := range mounts {
		var err error
		sources[i], err = m.openSource()
		if err != nil {
			return err
		}
	}
	if err := enterEmptyRoot(); err != nil {
		return err
	}
	for i, m := range mounts {
		if err := m.attach(sources[i]); err != nil {
			return fmt.Errorf("mount %s: %w", m.Target, err)
		}
	}

	// Nested user namespaces would hand commands capabilities again, and with
	// them much more of the kernel. And if memory runs out, commands go first.
	_ = os.WriteFile("/proc/sys/user/max_user_namespaces", []byte("0"), 0)
	_ = os.WriteFile("/proc/self/oom_score_adj", []byte("500"), 0)

	if err := unix.Mount("tmpfs", pinStack, "tmpfs", 0, "size=4k"); err != nil {
		return fmt.Errorf("cover %s: %w", pinStack, err)
	}
	// Root needs no capability to write the kernel's settings in /proc.
	for _, dir := range []string{pinStack, "/proc", "/"} {
		if err := unix.MountSetattr(unix.AT_FDCWD, dir, 0, &unix.MountAttr{Attr_set: unix.MOUNT_ATTR_RDONLY}); err != nil {
			return fmt.Errorf("make %s read-only: %w", dir, err)
		}
	}
	return nil
}

// enterEmptyRoot moves to a tree that has only /proc and a minimal /dev.
func enterEmptyRoot() error {
	// Any folder would do to build on, and every system has this one.
	const base = "/sys"
	for _, fs := range []struct{ dir, kind, options string }{
		{"", "tmpfs", "mode=755"},
		{"/proc", "proc", ""}, // allowed only while the host's is in sight
		{"/dev/pts", "devpts", "newinstance,ptmxmode=666,mode=620"},
		{"/dev/shm", "tmpfs", "mode=1777,size=1g"},
		{"/var/tmp", "tmpfs", "mode=1777,size=1g"},
		{pinStack, "tmpfs", "size=4k"},
	} {
		if err := os.MkdirAll(base+fs.dir, 0o755); err != nil {
			return err
		}
		if err := unix.Mount(fs.kind, base+fs.dir, fs.kind, unix.MS_NOSUID, fs.options); err != nil {
			return fmt.Errorf("mount a new %s: %w", fs.kind, err)
		}
	}
	for _, name := range []string{"null", "zero", "full", "random", "urandom", "tty"} {
		// A device can be written through a read-only mount, but not chmodded.
		fd, err := cloneMounts("/dev/"+name, unix.MOUNT_ATTR_RDONLY)
		if err == nil {
			err = attach(fd, base+"/dev/"+name)
		}
		if err != nil {
			return fmt.Errorf("mount /dev/%s: %w", name, err)
		}
	}
	for name, text := range map[string]string{
		"fd": "/proc/self/fd", "stdin": "fd/0", "stdout": "fd/1", "stderr": "fd/2", "ptmx": "pts/ptmx",
	} {
		if err := os.Symlink(text, base+"/dev/"+name); err != nil {
			return err
		}
	}

	if err := os.Chdir(base); err != nil {
		return err
	}
	if err := unix.PivotRoot(".", "."); err != nil {
		return fmt.Errorf("change the root: %w", err)
	}
	if err := unix.Unmount(".", unix.MNT_DETACH); err != nil {
		return fmt.Errorf("let go of the host's files: %w", err)
	}
	return os.Chdir("/")
}

// openSource returns m's source as a detached mount, if it has one on the host.
func (m mount) openSource() (fd int, err error) {
	switch m.Op {
	case opRead:
		fd, err = cloneMounts(m.Source, readOnly)
	case opWrite:
		fd, err = cloneMounts(m.Source, noSuidNoDev)
	case opOverlay:
		fd, err = m.overlay()
		if err != nil {
			return -1, fmt.Errorf("%w: %s: %w", errOverlay, m.Source, err)
		}
	}
	if err != nil {
		return -1, fmt.Errorf("open %s: %w", m.Source, err)
	}
	return fd, nil
}

func (m mount) attach(source int) (err error) {
	target := m.Target
	switch m.Op {
	case opLink:
		if text, _ := os.Readlink(target); text == m.Source {
			return nil // from an earlier sandbox with the same home
		}
		return errors.Join(os.MkdirAll(filepath.Dir(target), 0o755), os.RemoveAll(target), os.Symlink(m.Source, target))
	case opGuard:
		source, err = cloneMounts(target, readOnly)
	case opPin:
		source, err = cloneMounts(target, readOnly)
		target = pinStack
	}
	if err != nil {
		return err
	}
	return attach(source, target)
}

// cloneMounts returns a detached copy of the mounts at path, with added attributes.
// It follows no link: a path that was free of them when the plan was made and
// is not now has been tampered with. If path is itself a link, it copies that.
func cloneMounts(path string, attr uint64) (int, error) {
	at, err := unix.Openat2(unix.AT_FDCWD, path, &unix.OpenHow{
		Flags:   unix.O_PATH | unix.O_NOFOLLOW | unix.O_CLOEXEC,
		Resolve: unix.RESOLVE_NO_SYMLINKS,
	})
	if err != nil {
		return -1, err
	}
	defer unix.Close(at)
	fd, err := unix.OpenTree(at, "", unix.OPEN_TREE_CLONE|unix.OPEN_TREE_CLOEXEC|unix.AT_EMPTY_PATH|unix.AT_RECURSIVE)
	if err != nil {
		return -1, err
	}
	return fd, unix.MountSetattr(fd, "", unix.AT_EMPTY_PATH|unix.AT_RECURSIVE, &unix.MountAttr{Attr_set: attr})
}

// attach mounts fd at target, which it makes if need be, and closes fd.
func attach(fd int, target string) error {
	defer unix.Close(fd)
	if !exists(target) {
		var stat unix.Stat_t
		err := errors.Join(unix.Fstat(fd, &stat), os.MkdirAll(filepath.Dir(target), 0o755))
		if err != nil {
			return err
		}
		if stat.Mode&unix.S_IFMT == unix.S_IFDIR {
			err = os.Mkdir(target, 0o755)
		} else {
			err = os.WriteFile(target, nil, 0o644)
		}
		if err != nil {
			return err
		}
	}
	return unix.MoveMount(fd, "", unix.AT_FDCWD, target, unix.MOVE_MOUNT_F_EMPTY_PATH)
}

func (m mount) overlay() (int, error) {
	fs, err := unix.Fsopen("overlay", unix.FSOPEN_CLOEXEC)
	if err != nil {
		return -1, err
	}
	defer unix.Close(fs)
	// The folders go by descriptor, as the options allow neither long paths nor colons.
	for _, path := range []*string{&m.Source, &m.Upper, &m.Work} {
		if *path == "" {
			continue
		}
		dir, err := os.Open(*path)
		if err != nil {
			return -1, err
		}
		defer dir.Close()
		*path = "/proc/self/fd/" + strconv.Itoa(int(dir.Fd()))
	}
	for _, option := range m.overlayOptions() {
		key, value, _ := strings.Cut(option, "=")
		if err := unix.FsconfigSetString(fs, key, value); err != nil {
			return -1, err
		}
	}
	if err := errors.Join(unix.FsconfigSetFlag(fs, "userxattr"), unix.FsconfigCreate(fs)); err != nil {
		return -1, err
	}
	return unix.Fsmount(fs, unix.FSMOUNT_CLOEXEC, noSuidNoDev)
}
