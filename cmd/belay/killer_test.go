//go:build linux

package main

import (
	"cmp"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"belay/internal/inotify"
	"belay/memory"
)

// A killer kills Belay at random moments of its work. It measures those in the events that
// Belay causes in the file system, so they fall among the writes however busy the machine is.
type killer struct {
	*rand.Rand
	// spans has, for each command, about how many events a whole run of it causes.
	spans map[string]int
	// hits counts the kills that ended a live process, and misses the runs that ended first.
	hits, misses int
}

// killRounds plays rounds until TEST_KILLS kills have hit, or else the given number.
func killRounds(t *testing.T, kills int, round func(*testing.T, *killer)) {
	t.Parallel()
	wanted, _ := strconv.Atoi(os.Getenv("TEST_KILLS"))
	seed := rand.Uint64()
	k := &killer{Rand: rand.New(rand.NewPCG(seed, 0)), spans: map[string]int{}}
	for skipped := false; k.hits < cmp.Or(wanted, kills) && !skipped && !t.Failed(); {
		t.Run("round", func(t *testing.T) {
			defer func() { skipped = t.Skipped() }()
			round(t, k)
		})
	}
	t.Logf("%d kills hit a live process, and %d runs ended before their kill (seed %d)", k.hits, k.misses, seed)
}

// newVictim returns a user whose processes can be told from those of other tests.
func newVictim(t *testing.T, files map[string]string) *user {
	u := newUser(t, files)
	u.binary = filepath.Join(u.home, "belay")
	if err := os.Link(binary, u.binary); err != nil {
		t.Fatal(err)
	}
	u.env = append(u.env, "BELAY_MODE=auto", "BELAY_HOME="+u.dataDir())
	if err := os.Mkdir(u.dataDir(), 0o700); err != nil {
		t.Fatal(err)
	}
	return u
}

func (u *user) dataDir() string { return filepath.Join(u.home, "data") }

func (u *user) store() *memory.Store { return memory.New(u.dataDir()) }

// kill runs Belay, and kills it and any task that it has started. It returns once no process
// of the user's is left.
func (k *killer) kill(u *user, args ...string) {
	u.t.Helper()
	watch := watchFolders(u.t, u.project, u.dataDir())
	defer func() { go watch.Close() }() // The kernel takes some milliseconds over this.
	cmd := u.command(args...)
	if err := cmd.Start(); err != nil {
		u.t.Fatal(err)
	}
	name := args[0]
	if name == "task" {
		name += args[1]
	}
	span := cmp.Or(k.spans[name], 30)
	ended := make(chan struct{})
	go func() {
		_ = cmd.Wait()
		close(ended)
	}()
	seen := awaitEvents(watch, 1+k.IntN(span), func() bool {
		select {
		case <-ended:
			return args[0] != "task" || len(u.processes()) == 0
		default:
			return false
		}
	})
	time.Sleep(time.Duration(k.IntN(300)) * time.Microsecond)

	_ = cmd.Process.Kill() // It may have ended.
	<-ended
	if u.endProcesses() || cmd.ProcessState.ExitCode() == -1 {
		k.hits, k.spans[name] = k.hits+1, span+k.IntN(2+span/20)
	} else {
		k.misses, k.spans[name] = k.misses+1, (span+seen+1)/2
	}
}

// watchFolders returns a file that yields the events in some folders, and in those now below them.
func watchFolders(t testing.TB, roots ...string) *os.File {
	fd, err := unix.InotifyInit1(unix.IN_NONBLOCK | unix.IN_CLOEXEC)
	if err != nil {
		t.Fatal(err)
	}
	const mask = unix.IN_CREATE | unix.IN_MODIFY | unix.IN_ATTRIB | unix.IN_CLOSE_WRITE | unix.IN_MOVE | unix.IN_DELETE
	for _, root := range roots {
		_ = filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
			if err != nil || !entry.IsDir() {
				return err
			}
			if entry.Name() == ".git" {
				return fs.SkipDir
			}
			_, err = unix.InotifyAddWatch(fd, path, mask)
			return err
		})
	}
	return os.NewFile(uintptr(fd), "inotify")
}

// awaitEvents returns after some number of events, or once there will be no more.
func awaitEvents(watch *os.File, wanted int, hasEnded func() bool) (seen int) {
	for buffer := make([]byte, 8192); seen < wanted; {
		_ = watch.SetReadDeadline(time.Now().Add(25 * time.Millisecond))
		n, err := watch.Read(buffer)
		if err != nil && hasEnded() {
			break
		}
		for range inotify.Events(buffer[:n]) {
			seen++
		}
	}
	return seen
}

// processes returns, by their ids, the command lines of all that run the user's binary or work in the user's folders.
func (u *user) processes() map[int]string {
	found := map[int]string{}
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		if err != nil {
			continue
		}
		for _, link := range []string{"exe", "cwd"} {
			path, _ := os.Readlink(fmt.Sprintf("/proc/%d/%s", pid, link))
			if strings.HasPrefix(path+"/", u.home+"/") || strings.HasPrefix(path+"/", u.project+"/") {
				line, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", pid))
				found[pid] = strings.ReplaceAll(string(line), "\x00", " ")
			}
		}
	}
	return found
}

// endProcesses kills the processes of tasks, and reports whether there was one. Any other
// process must end by itself.
func (u *user) endProcesses() (hit bool) {
	u.t.Helper()
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(2 * time.Millisecond) {
		left := u.processes()
		if len(left) == 0 {
			return hit
		}
		isLate := time.Now().After(deadline)
		for pid, line := range left {
			if isLate || strings.HasPrefix(line, u.binary+" task work ") {
				hit = syscall.Kill(pid, syscall.SIGKILL) == nil || hit
			}
		}
		if isLate {
			u.t.Fatalf("these processes outlived Belay: %v", left)
		}
	}
}
