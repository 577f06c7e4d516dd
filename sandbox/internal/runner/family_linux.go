package runner

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"os/signal"
	"runtime"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// A family is every process below the runner. The runner adopts their orphans,
// so none can leave it, and kills each that belongs to no running command.
type family struct {
	limits Limits
	quit   chan struct{}
	wg     sync.WaitGroup

	mu    sync.Mutex    // held while reaping, so that a known pid is never reused
	trees map[int]*tree // running commands, by their shell's pid
}

// A tree is the processes of one command.
type tree struct {
	family *family
	pid    int
	mark   uint64
	exit   chan int
	note   string // why the runner killed it
}

func newFamily(limits Limits) (*family, error) {
	// Commands run as the same user. Not being dumpable keeps them from tracing
	// the runner, and from opening its pipes through /proc.
	if err := unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0); err != nil {
		return nil, fmt.Errorf("shield the runner: %w", err)
	}
	if err := unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0); err != nil && os.Getpid() != 1 {
		return nil, fmt.Errorf("adopt orphans: %w", err)
	}
	reserveThreads(8)
	f := &family{limits: limits, quit: make(chan struct{}), trees: map[int]*tree{}}
	exits := make(chan os.Signal, 1)
	signal.Notify(exits, unix.SIGCHLD)
	f.wg.Go(func() { f.tend(exits) })
	return f, nil
}

// reserveThreads starts the threads that the runner may come to need. Once a
// command has reached the sandbox's limit on processes, Go could start no more
// and would crash. It keeps idle ones for good.
func reserveThreads(n int) {
	runtime.GOMAXPROCS(2)
	var locked, done sync.WaitGroup
	locked.Add(n)
	for range n {
		done.Go(func() {
			runtime.LockOSThread()
			defer runtime.UnlockOSThread()
			locked.Done()
			locked.Wait()
		})
	}
	done.Wait()
}

func (f *family) close() {
	close(f.quit)
	f.wg.Wait()
}

func (f *family) tend(exits <-chan os.Signal) {
	var census <-chan time.Time
	if f.limits != (Limits{}) {
		census = time.Tick(censusInterval)
	}
	for {
		select {
		case <-exits:
			f.mu.Lock()
			f.reap()
			f.mu.Unlock()
		case <-census:
			f.enforce()
		case <-f.quit:
			return
		}
	}
}

func (f *family) start(cmd *exec.Cmd) (*tree, error) {
	f.mu.Lock()
	defer f.mu.Unlock()

	t := &tree{family: f, mark: 1 + rand.Uint64N(1<<30), exit: make(chan int, 1)}
	setMark(t.mark)
	cmd.SysProcAttr = Detached()
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	t.pid = cmd.Process.Pid
	f.trees[t.pid] = t
	_ = cmd.Process.Release() // reap waits for it
	return t, nil
}

// wait returns when the shell has ended and what it left behind is dead.
func (t *tree) wait() (exit int, note string) {
	exit = <-t.exit
	t.family.sweep()
	return exit, t.note
}

func (t *tree) kill() {
	t.family.mu.Lock()
	defer t.family.mu.Unlock()
	if t.family.trees[t.pid] == t {
		_ = unix.Kill(-t.pid, unix.SIGKILL)
	}
}

// reap collects the children that have ended, and reports whether any remain.
func (f *family) reap() bool {
	for {
		var status syscall.WaitStatus
		pid, err := syscall.Wait4(-1, &status, syscall.WNOHANG, nil)
		if pid <= 0 {
			return !errors.Is(err, syscall.ECHILD)
		}
		if t, ok := f.trees[pid]; ok {
			delete(f.trees, pid)
			t.exit <- exitCode(status)
		}
	}
}

// sweep kills the processes of commands that have ended, a generation at a
// time: each death hands the runner the next orphans.
func (f *family) sweep() {
	f.mu.Lock()
	defer f.mu.Unlock()
	self := os.Getpid()
	for f.reap() {
		var strays []int
		for _, p := range processes() {
			if p.parent == self && f.owner(p) == nil {
				strays = append(strays, p.pid)
				_ = unix.Kill(p.pid, unix.SIGKILL)
				if f.trees[p.session] == nil {
					_ = unix.Kill(-p.group, unix.SIGKILL) // at once, however fast it forks
				}
			}
		}
		if len(strays) == 0 {
			return
		}
		for _, pid := range strays {
			_, _ = syscall.Wait4(pid, nil, 0, nil)
		}
	}
}

// owner returns the running command that p belongs to, or nil.
func (f *family) owner(p process) *tree {
	if t, ok := f.trees[p.session]; ok {
		return t
	}
	mark := markOf(p.pid)
	for _, t := range f.trees {
		if t.mark == mark {
			return t
		}
	}
	return nil
}

// setMark labels the children that the runner starts from now on. A daemon
// sheds its session, its parent and often its environment, but keeps its
// resource limits, and Linux has ignored the one on file locks since 2.4.
// Where this fails, a daemon merely dies with the next command to end.
func setMark(mark uint64) {
	var limit unix.Rlimit
	if unix.Getrlimit(unix.RLIMIT_LOCKS, &limit) == nil {
		limit.Cur = mark
		_ = unix.Setrlimit(unix.RLIMIT_LOCKS, &limit)
	}
}

func markOf(pid int) uint64 {
	var limit unix.Rlimit
	_ = unix.Prlimit(pid, unix.RLIMIT_LOCKS, nil, &limit) // zero is no command's mark
	return limit.Cur
}
