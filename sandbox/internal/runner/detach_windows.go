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

func (t *tree) kill() {
	// Once the shell has been waited for, its number may be another's.
	_ = t.cmd.Process.WithHandle(func(uintptr) {
		_ = exec.Command("taskkill", "/T", "/F", "/PID", strconv.Itoa(t.cmd.Process.Pid)).Run()
	})
}
