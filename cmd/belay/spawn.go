package main

import (
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/exec"
	"strings"

	"github.com/spf13/cobra"
)

// A task's process is Belay itself, cut loose from whatever started it. It closes its output
// once it has taken the task over, or else says there why it could not.

func (p *process) taskWorkCommand() *cobra.Command {
	return &cobra.Command{Use: "work PROJECT ID", Hidden: true, Args: cobra.ExactArgs(2), RunE: func(cmd *cobra.Command, args []string) error {
		p.project, p.folder = args[0], args[0]
		err := p.openProject().WorkOnTask(cmd.Context(), args[1], func() { os.Stdout.Close() })
		if err != nil {
			slog.Error("a task's process failed", "task", args[1], "error", err)
			fmt.Println(err)
		}
		return err
	}}
}

func (p *process) spawn(project, id string) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	cmd := exec.Command(self, "task", "work", project, id)
	cmd.Dir, cmd.SysProcAttr = p.folder, detached()
	out, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return fmt.Errorf("cannot start the task's process: %w", err)
	}
	said, err := io.ReadAll(out)
	go func() { _ = cmd.Wait() }() // It only keeps a zombie from staying in a server that outlives the task.
	if len(said) > 0 {
		return fmt.Errorf("the task's process failed: %s", strings.TrimSpace(string(said)))
	}
	return err
}
