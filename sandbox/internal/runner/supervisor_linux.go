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

// A supervisor tracks every process below the runner. It adopts their orphans,
// so none can escape, and kills each that belongs to no running command.
type supervisor struct {
	limits Limits
	quit   chan struct{}
	wg     sync.WaitGroup

	mu   sync.Mutex   // held while reaping, so that a known pid is never reused
	jobs map[int]*job // running commands, by their shell's pid
}

// A job is the processes of one command.
type job struct {
	supervisor *supervisor
	pid        int
	mark       uint64
	exit       chan int
	note       string // why the runner killed it
}

// waitingGoroutines is how many goroutines wait in a system call for most of the runner's life:
// for requests, for traced calls and for inotify. Each keeps one of Go's processors for up to
// 20 ms whenever it begins to wait, and a command would stall if they had them all.
const waitingGoroutines = 3

func newSupervisor(limits Limits) (*supervisor, error) {
	// Commands run as the same user. Not being dumpable keeps them from tracing
	// the runner, and from opening its pipes through /proc.
	if err := unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0); err != nil {
		return nil, fmt.Errorf("shield the runner: %w", err)
	}
	err := unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
	if err != nil && os.Getpid() != 1 {
		return nil, fmt.Errorf("adopt orphans: %w", err)
	}
	runtime.GOMAXPROCS(waitingGoroutines + 2)
	reserveThreads(waitingGoroutines + 10)
	s := &supervisor{limits: limits, quit: make(chan struct{}), jobs: map[int]*job{}}
	exits := make(chan os.Signal, 1)
	signal.Notify(exits, unix.SIGCHLD)
	s.wg.Go(func() { s.supervise(exits) })
	return s, nil
}

// reserveThreads starts the threads that the runner may come to need. Once a
// command has reached the sandbox's limit on processes, Go could start no more
// and would crash. It keeps idle ones for good.
func reserveThreads(n int) {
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

func (s *supervisor) close() {
	close(s.quit)
	s.wg.Wait()
}

func (s *supervisor) supervise(exits <-chan os.Signal) {
	var poll <-chan time.Time
	if s.limits != (Limits{}) {
		poll = time.Tick(pollInterval)
	}
	for {
		select {
		case <-exits:
			s.mu.Lock()
			s.reap()
			s.mu.Unlock()
		case <-poll:
			s.enforce()
		case <-s.quit:
			return
		}
	}
}

func (s *supervisor) start(cmd *exec.Cmd) (*job, error) {
	s.mu.Lock()
	defer s.mu.Unlock()

	j := &job{supervisor: s, mark: 1 + rand.Uint64N(1<<30), exit: make(chan int, 1)}
	setMark(j.mark)
	cmd.SysProcAttr = Detached()
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	j.pid = cmd.Process.Pid
	s.jobs[j.pid] = j
	_ = cmd.Process.Release() // reap waits for it
	return j, nil
}

// wait returns when the shell has ended and what it left behind is dead.
func (j *job) wait() (exit int, note string) {
	exit = <-j.exit
	j.supervisor.sweep()
	return exit, j.note
}

func (j *job) kill() {
	j.supervisor.mu.Lock()
	defer j.supervisor.mu.Unlock()
	if j.supervisor.jobs[j.pid] == j {
		_ = unix.Kill(-j.pid, unix.SIGKILL)
	}
}

// reap collects the children that have ended, and reports whether any remain.
func (s *supervisor) reap() bool {
	for {
		var status syscall.WaitStatus
		pid, err := syscall.Wait4(-1, &status, syscall.WNOHANG, nil)
		if pid <= 0 {
			return !errors.Is(err, syscall.ECHILD)
		}
		if j, ok := s.jobs[pid]; ok {
			delete(s.jobs, pid)
			j.exit <- exitCode(status)
		}
	}
}

// sweep kills the processes of commands that have ended, a generation at a
// time: each death hands the runner the next orphans.
func (s *supervisor) sweep() {
	s.mu.Lock()
	defer s.mu.Unlock()
	self := os.Getpid()
	for s.reap() {
		var orphans []int
		for _, p := range processes() {
			if p.parent == self && s.owner(p) == nil {
				orphans = append(orphans, p.pid)
				_ = unix.Kill(p.pid, unix.SIGKILL)
				if s.jobs[p.session] == nil {
					_ = unix.Kill(-p.group, unix.SIGKILL) // at once, however fast it forks
				}
			}
		}
		if len(orphans) == 0 {
			return
		}
		for _, pid := range orphans {
			_, _ = syscall.Wait4(pid, nil, 0, nil)
		}
	}
}

// owner returns the running command that p belongs to, or nil.
func (s *supervisor) owner(p process) *job {
	if j, ok := s.jobs[p.session]; ok {
		return j
	}
	mark := markOf(p.pid)
	for _, j := range s.jobs {
		if j.mark == mark {
			return j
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
