//go:build !linux

package runner

import (
	"os/exec"
	"syscall"
)

// A supervisor starts commands. Only Linux lets it follow those of their processes
// that detach themselves.
type supervisor struct{}

// A job is the processes of one command.
type job struct{ cmd *exec.Cmd }

func newSupervisor(Limits) (*supervisor, error) { return &supervisor{}, nil }

func (*supervisor) close() {}

func (*supervisor) start(cmd *exec.Cmd) (*job, error) {
	cmd.SysProcAttr = Detached()
	return &job{cmd}, cmd.Start()
}

// wait returns when the shell has ended and what it left behind is killed.
func (j *job) wait() (exit int, note string) {
	err := j.cmd.Wait()
	j.kill()
	if j.cmd.ProcessState == nil {
		return -1, err.Error()
	}
	return exitCode(j.cmd.ProcessState.Sys().(syscall.WaitStatus)), ""
}
