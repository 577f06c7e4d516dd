//go:build unix && !linux

package runner

import "syscall"

func (t *tree) kill() { _ = syscall.Kill(-t.cmd.Process.Pid, syscall.SIGKILL) }
