//go:build linux

package main

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"syscall"

	"belay/internal/testkit"
)

// A disk is a small file system that only one user's Belay has, in a mount namespace of its own.
type disk struct {
	user *user
	dir  string
	// root leads the test into that namespace, and enter leads a command there.
	root  string
	enter []string
}

// mountDisk puts an empty disk in the place of one of the user's folders.
func (u *user) mountDisk(dir string) *disk {
	if exec.Command("unshare", "-Urm", "nsenter", "--version").Run() != nil {
		testkit.Missing(u.t, "user namespaces and nsenter, to mount a small disk")
	}
	return u.mount(dir, `mount -t tmpfs -o size=64m,nr_inodes=9999 tmpfs "$0"`, "-Urm", "--user", "--mount", "--preserve-credentials")
}

// mount runs a script, which mounts something on $0, in the namespaces that a flag of unshare makes and
// flags of nsenter enter.
func (u *user) mount(dir, script, unshare string, nsenter ...string) *disk {
	holder := exec.Command("unshare", unshare, "sh", "-c", script+" && echo && read -r _", dir)
	stdin, _ := holder.StdinPipe() // If these fail, so does Start.
	stdout, _ := holder.StdoutPipe()
	if err := holder.Start(); err != nil {
		u.t.Fatal(err)
	}
	u.t.Cleanup(func() {
		stdin.Close()
		_ = holder.Wait()
	})
	if _, err := bufio.NewReader(stdout).ReadByte(); err != nil {
		u.t.Fatal("the disk could not be mounted")
	}
	pid := strconv.Itoa(holder.Process.Pid)
	d := &disk{user: u, dir: dir, root: "/proc/" + pid + "/root", enter: append([]string{"nsenter", "--target", pid}, nsenter...)}
	u.launcher = slices.Concat(d.enter, []string{"sh", "-c", `cd "$0" && exec "$@"`, u.project})
	return d
}

// A limit is a way in which a disk refuses writes.
type limit struct {
	name, cause string
	// options returns the mount options that leave some room on a disk.
	options func(now syscall.Statfs_t, room uint64) string
}

func limits() []limit {
	const full = "no space left on device"
	return []limit{
		{"no blocks", full, func(now syscall.Statfs_t, room uint64) string {
			return fmt.Sprint("size=", (now.Blocks-now.Bfree+room)*uint64(os.Getpagesize()))
		}},
		{"no inodes", full, func(now syscall.Statfs_t, room uint64) string {
			return fmt.Sprint("nr_inodes=", now.Files-now.Ffree+room)
		}},
		{"read-only", "read-only file system", func(_ syscall.Statfs_t, room uint64) string {
			if room > 0 {
				return "rw"
			}
			return "ro"
		}},
	}
}

func (d *disk) impose(l limit, room uint64) {
	var now syscall.Statfs_t
	if err := syscall.Statfs(d.root+d.dir, &now); err != nil {
		d.user.t.Fatal(err)
	}
	d.remount(l.options(now, room))
}

func (d *disk) lift() { d.remount("rw,size=64m,nr_inodes=9999") }

func (d *disk) remount(options string) {
	d.run(`mount --options-mode ignore -o remount,` + options + ` "$0"`)
}

// run runs a script in the disk's namespace, with its folder as $0.
func (d *disk) run(script string) {
	line := slices.Concat(d.enter[1:], []string{"sh", "-ec", script, d.dir})
	if out, err := exec.Command(d.enter[0], line...).CombinedOutput(); err != nil {
		d.user.t.Errorf("%s: %v\n%s", script, err, out)
	}
}
