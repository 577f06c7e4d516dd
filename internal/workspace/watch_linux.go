package workspace

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"belay/internal/inotify"
)

// A Watcher says which paths may have changed in some folders, so that a scan can pass
// over the rest. It asks the kernel when it is asked, and so is never behind. It is safe
// for concurrent use.
type Watcher struct {
	fd int

	mu      sync.Mutex
	folders map[int]string // by watch
	room    int            // for more watches
	failed  bool
}

// NewWatcher returns a watcher, which must be closed, or nil if the system has none to give.
func NewWatcher() *Watcher {
	fd, err := unix.InotifyInit1(unix.IN_NONBLOCK | unix.IN_CLOEXEC)
	if err != nil {
		return nil
	}
	limit, _ := os.ReadFile("/proc/sys/fs/inotify/max_user_watches")
	allowed, _ := strconv.Atoi(strings.TrimSpace(string(limit)))
	return &Watcher{fd: fd, folders: map[int]string{}, room: allowed / 2} // The user's editor needs watches too.
}

// Add watches what is directly in a folder. It returns a number that stays the same for as
// long as the watch holds, or zero if there is none.
func (w *Watcher) Add(f Folder, path string) int {
	const events = unix.IN_MODIFY | unix.IN_ATTRIB | unix.IN_CLOSE_WRITE | unix.IN_CREATE | unix.IN_DELETE | unix.IN_MOVE
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.failed || len(w.folders) >= w.room || !isLocal(f) {
		w.failed = true
		return 0
	}
	watch, err := unix.InotifyAddWatch(w.fd, "/proc/self/fd/"+strconv.Itoa(f.fd), events)
	if err != nil {
		w.failed = true
		return 0
	}
	w.folders[watch] = path
	return watch
}

// isLocal reports a file system that only this kernel can change.
func isLocal(f Folder) bool {
	const zfs = 0x2fc12fc1
	var info unix.Statfs_t
	return unix.Fstatfs(f.fd, &info) == nil && slices.Contains([]uint32{
		unix.EXT4_SUPER_MAGIC, unix.XFS_SUPER_MAGIC, unix.BTRFS_SUPER_MAGIC, unix.F2FS_SUPER_MAGIC, unix.TMPFS_MAGIC, unix.OVERLAYFS_SUPER_MAGIC, zfs,
	}, uint32(info.Type))
}

// Changed returns the paths that may have changed since the last call. Unless ok is set,
// any other may have too.
func (w *Watcher) Changed() (paths []string, ok bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	ok = !w.failed
	buffer := make([]byte, 16<<10)
	for {
		n, err := unix.Read(w.fd, buffer)
		if n <= 0 {
			return paths, ok && errors.Is(err, unix.EAGAIN)
		}
		for e := range inotify.Events(buffer[:n]) {
			ok = ok && e.Mask&(unix.IN_Q_OVERFLOW|unix.IN_UNMOUNT) == 0
			paths = append(paths, filepath.Join(w.folders[e.Watch], e.Name))
			if e.Mask&unix.IN_IGNORED != 0 {
				delete(w.folders, e.Watch)
			}
		}
	}
}

// Close ends all watches. It does not wait for the kernel, which takes some milliseconds.
func (w *Watcher) Close() { go unix.Close(w.fd) }

// Born returns when a path's file was created, or the zero time if that is not known.
func Born(path string) time.Time {
	var info unix.Statx_t
	if unix.Statx(unix.AT_FDCWD, path, unix.AT_SYMLINK_NOFOLLOW, unix.STATX_BTIME, &info) != nil || info.Mask&unix.STATX_BTIME == 0 {
		return time.Time{}
	}
	return time.Unix(info.Btime.Sec, int64(info.Btime.Nsec))
}
