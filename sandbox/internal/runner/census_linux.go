package runner

import (
	"bytes"
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// censusInterval is how often the limits are checked. An ordinary user gets no
// cgroup, and the limit on address space breaks programs that merely reserve it
// (the JVM, V8, the race detector), so counting is what remains.
const censusInterval = 100 * time.Millisecond

// A process is a line of /proc/PID/stat.
type process struct {
	pid, parent, group, session, threads int
}

// processes lists the processes that /proc shows.
func processes() []process {
	entries, _ := os.ReadDir("/proc") // a partial list will do
	var list []process
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		if err != nil {
			continue
		}
		stat, _ := os.ReadFile("/proc/" + entry.Name() + "/stat")
		// The numbers follow the program's name, which may hold anything.
		if n := numbers(stat[bytes.LastIndexByte(stat, ')')+1:]); len(n) > 17 {
			list = append(list, process{pid: pid, parent: n[1], group: n[2], session: n[3], threads: n[17]})
		}
	}
	return list
}

// memory returns the bytes that p has in use, apart from mapped files.
func (p process) memory() int64 {
	statm, _ := os.ReadFile("/proc/" + strconv.Itoa(p.pid) + "/statm")
	n := numbers(statm)
	if len(n) < 3 {
		return 0
	}
	return int64(n[1]-n[2]) * int64(os.Getpagesize())
}

// numbers splits a line into fields, reading each that is no number as zero.
func numbers(line []byte) []int {
	var list []int
	for field := range strings.FieldsSeq(string(line)) {
		n, _ := strconv.Atoi(field)
		list = append(list, n)
	}
	return list
}

// enforce kills the greediest command if the commands together exceed a limit.
func (f *family) enforce() {
	f.mu.Lock()
	defer f.mu.Unlock()
	if len(f.trees) == 0 {
		return
	}
	memory, tasks := tally{}, tally{}
	for _, p := range processes() {
		if p.pid != os.Getpid() {
			t := f.owner(p)
			memory[t] += p.memory()
			tasks[t] += int64(p.threads)
		}
	}
	memory.enforce(f.limits.Memory, fmt.Sprintf("memory limit of %d MB", f.limits.Memory>>20))
	tasks.enforce(f.limits.Tasks, fmt.Sprintf("process limit of %d", f.limits.Tasks))
}

// A tally says how much of something each command uses. What has no owner
// counts under nil, and goes in the sweep that follows any command's end.
type tally map[*tree]int64

func (use tally) enforce(limit int64, name string) {
	var total int64
	var greediest *tree
	for t, n := range use {
		total += n
		if t != nil && (greediest == nil || n > use[greediest]) {
			greediest = t
		}
	}
	if total > limit && greediest != nil {
		greediest.note = "\nbelay: killed at the sandbox's " + name + "\n"
		_ = unix.Kill(-greediest.pid, unix.SIGKILL)
	}
}
