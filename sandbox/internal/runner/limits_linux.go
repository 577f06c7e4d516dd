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

// pollInterval is how often the limits are checked. An ordinary user gets no
// cgroup, and the limit on address space breaks programs that merely reserve it
// (the JVM, V8, the race detector), so counting is what remains.
const pollInterval = 100 * time.Millisecond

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

// enforce kills the largest command if the commands together exceed a limit.
func (s *supervisor) enforce() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.jobs) == 0 {
		return
	}
	memory, tasks := usage{}, usage{}
	for _, p := range processes() {
		if p.pid != os.Getpid() {
			j := s.owner(p)
			memory[j] += p.memory()
			tasks[j] += int64(p.threads)
		}
	}
	memory.enforce(s.limits.Memory, fmt.Sprintf("memory limit of %d MB", s.limits.Memory>>20))
	tasks.enforce(s.limits.Tasks, fmt.Sprintf("process limit of %d", s.limits.Tasks))
}

// A usage says how much of something each command uses. What has no owner
// counts under nil, and goes in the sweep that follows any command's end.
type usage map[*job]int64

func (use usage) enforce(limit int64, name string) {
	var total int64
	var largest *job
	for j, n := range use {
		total += n
		if j != nil && (largest == nil || n > use[largest]) {
			largest = j
		}
	}
	if total > limit && largest != nil {
		largest.note = "\nbelay: killed at the sandbox's " + name + "\n"
		_ = unix.Kill(-largest.pid, unix.SIGKILL)
	}
}
