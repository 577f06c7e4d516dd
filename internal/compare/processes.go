//go:build linux

package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// adoptOrphans makes this process the parent of any descendant whose own parent ends. As one
// agent runs at a time, this process's descendants are then exactly that agent's processes.
func adoptOrphans() error {
	if _, err := os.Stat("/proc/thread-self/children"); err != nil {
		return fmt.Errorf("the kernel must list the children of processes: %w", err)
	}
	return os.NewSyscallError("prctl", unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0))
}

func descendants(pid int) (found []int) {
	threads, _ := os.ReadDir(fmt.Sprintf("/proc/%d/task", pid))
	for _, thread := range threads {
		for field := range strings.FieldsSeq(readProc(pid, "task/"+thread.Name()+"/children")) {
			if child, err := strconv.Atoi(field); err == nil {
				found = append(append(found, child), descendants(child)...)
			}
		}
	}
	return found
}

// readProc returns a file of a process, which is empty if the process has ended.
func readProc(pid int, name string) string {
	data, _ := os.ReadFile(filepath.Join("/proc", strconv.Itoa(pid), name))
	return string(data)
}

// killDescendants returns when this process has no children left.
func killDescendants() {
	for {
		for _, pid := range descendants(os.Getpid()) {
			_ = unix.Kill(pid, unix.SIGKILL) // It may have ended by itself.
		}
		// A child that was born since the listing has not been killed, so this must not block.
		_, err := unix.Wait4(-1, nil, unix.WNOHANG, nil)
		if errors.Is(err, unix.ECHILD) {
			return
		}
	}
}

// memory is the resident and the proportional size of some processes, in MB.
type memory struct{ rss, pss float64 }

func (m memory) max(other memory) memory { return memory{max(m.rss, other.rss), max(m.pss, other.pss)} }

func memoryOfDescendants() (sum memory) {
	for _, pid := range descendants(os.Getpid()) {
		if isBareFork(pid) {
			continue
		}
		for line := range strings.Lines(readProc(pid, "smaps_rollup")) {
			var kB float64
			if _, err := fmt.Sscanf(line, "Rss: %f", &kB); err == nil {
				sum.rss += kB / 1024
			} else if _, err := fmt.Sscanf(line, "Pss: %f", &kB); err == nil {
				sum.pss += kB / 1024
			}
		}
	}
	return sum
}

// isBareFork reports whether a process has not yet started a program, so that its memory is its parent's.
func isBareFork(pid int) bool {
	const flagsField, forkedWithoutExec = 6, 0x40
	stat := readProc(pid, "stat")
	fields := strings.Fields(stat[strings.LastIndexByte(stat, ')')+1:])
	if len(fields) <= flagsField {
		return false
	}
	flags, _ := strconv.ParseUint(fields[flagsField], 10, 64)
	return flags&forkedWithoutExec != 0
}
