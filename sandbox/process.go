package sandbox

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"sync"
	"time"

	"belay/sandbox/internal/runner"
)

// self returns a command that starts Belay's own binary in the given role,
// with no environment and no terminal.
func self(arg string) (*exec.Cmd, error) {
	path := "/proc/self/exe" // still this program after an upgrade, or a command, has replaced the file
	if runtime.GOOS != "linux" {
		var err error
		if path, err = os.Executable(); err != nil {
			return nil, fmt.Errorf("find Belay's own binary: %w", err)
		}
	}
	return &exec.Cmd{Path: path, Args: []string{"belay", arg}, Env: []string{}, SysProcAttr: runner.Detached()}, nil
}

// connect starts cmd, which is or will become a runner, and sets it up.
func connect(ctx context.Context, cmd *exec.Cmd, setup runner.Setup) (box, error) {
	stdin, err := cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	stdout, err := cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	var stderr complaint
	cmd.Stderr = &stderr
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	client, err := runner.Connect(ctx, pipes{stdout, stdin, sync.OnceValue(func() error {
		stdin.Close()
		stdout.Close()
		defer time.AfterFunc(runner.Grace, func() { _ = cmd.Process.Kill() }).Stop()
		_ = cmd.Wait() // it has ended, which is all that was asked
		return nil
	})}, setup)
	if err != nil {
		return nil, stderr.or(err)
	}
	return client, nil
}

// pipes is a connection to a runner.
type pipes struct {
	io.Reader
	io.Writer
	close func() error
}

func (p pipes) Close() error { return p.close() }

// A complaint keeps the start of what a process says about its failure.
type complaint struct{ text []byte }

func (c *complaint) Write(p []byte) (int, error) {
	c.text = append(c.text, p[:min(len(p), 1024-len(c.text))]...)
	return len(p), nil
}

// or returns the complaint as an error, or err if there was none.
func (c *complaint) or(err error) error {
	text := bytes.TrimSpace(c.text)
	if len(text) == 0 {
		return err
	}
	if rest, ok := bytes.CutPrefix(text, []byte(errOverlay.Error())); ok {
		return fmt.Errorf("%w%s", errOverlay, rest)
	}
	return errors.New(string(text))
}
