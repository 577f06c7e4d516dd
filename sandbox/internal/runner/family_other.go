//go:build !linux

package runner

import (
	"os/exec"
	"syscall"
)

// A family starts commands. Only Linux lets it follow those of their processes
// that detach themselves.
type family struct{}

// A tree is the processes of one command.
type tree struct{ cmd *exec.Cmd }

func newFamily(Limits) (*family, error) { return &family{}, nil }

func (*family) close() {}

func (*family) start(cmd *exec.Cmd) (*tree, error) {
	cmd.SysProcAttr = Detached()
	return &tree{cmd}, cmd.Start()
}

// wait returns when the shell has ended and what it left behind is killed.
func (t *tree) wait() (exit int, note string) {
	err := t.cmd.Wait()
	t.kill()
	if t.cmd.ProcessState == nil {
		return -1, err.Error()
	}
	return exitCode(t.cmd.ProcessState.Sys().(syscall.WaitStatus)), ""
}
