//go:build unix && !linux

package runner

import "syscall"

func (j *job) kill() { _ = syscall.Kill(-j.cmd.Process.Pid, syscall.SIGKILL) }
