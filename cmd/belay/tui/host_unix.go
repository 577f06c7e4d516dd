//go:build unix

package tui

import (
	"os/exec"
	"syscall"
)

// stopAsGroup makes the end of a command's context kill what the command has started too.
// Its session of its own also keeps it from reading the chat's keys through /dev/tty.
func stopAsGroup(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
}
