package runner

import (
	"os/exec"
	"strconv"
	"syscall"
)

// Detached returns the attributes of a process that the user's Ctrl-C does not
// reach.
func Detached() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{CreationFlags: syscall.CREATE_NEW_PROCESS_GROUP}
}

func (j *job) kill() {
	// Once the shell has been waited for, its number may be another's.
	_ = j.cmd.Process.WithHandle(func(uintptr) {
		_ = exec.Command("taskkill", "/T", "/F", "/PID", strconv.Itoa(j.cmd.Process.Pid)).Run()
	})
}
