//go:build unix

package mcp

import (
	"fmt"
	"os/exec"
	"syscall"
)

// essentialVariables are the variables that a program needs in order to start.
const essentialVariables = "PATH HOME USER LOGNAME LANG LC_ALL TMPDIR"

// A processTree is a process group, which the user's Ctrl-C does not reach. Its
// leader is a shell that kills the group when its stdin closes, so even if Belay
// crashes. The group's id cannot be reused until the leader is waited for.
type processTree struct{ leader *exec.Cmd }

func newProcessTree() (*processTree, error) {
	leader := exec.Command("/bin/sh", "-c", `trap "" HUP TERM; read -r _; kill -s KILL 0`)
	leader.Env, leader.SysProcAttr = []string{}, &syscall.SysProcAttr{Setpgid: true}
	_, err := leader.StdinPipe() // held by leader, and closed by Wait
	if err == nil {
		err = leader.Start()
	}
	if err != nil {
		return nil, fmt.Errorf("start the shell that watches over it: %w", err)
	}
	return &processTree{leader}, nil
}

func (t *processTree) start(cmd *exec.Cmd) error {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pgid: t.leader.Process.Pid}
	return cmd.Start()
}

func (t *processTree) terminate() { _ = syscall.Kill(-t.leader.Process.Pid, syscall.SIGTERM) }

func (t *processTree) kill() {
	_ = syscall.Kill(-t.leader.Process.Pid, syscall.SIGKILL)
	_ = t.leader.Wait()
}
