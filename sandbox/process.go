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

// unconfined is the backend that runs commands on the host, with nothing to hold them in.
type unconfined struct{}

func (unconfined) start(ctx context.Context, p policy) (box, error) {
	cmd, err := selfCommand(runnerArg)
	if err != nil {
		return nil, err
	}
	if _, err := os.Stat(p.Dir); err != nil {
		return nil, err
	}
	return connect(ctx, cmd, p.Setup)
}

// selfCommand returns a command that starts Belay's own binary in the given role,
// with no environment and no terminal.
func selfCommand(arg string) (*exec.Cmd, error) {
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
	var stderr stderrBuffer
	cmd.Stderr = &stderr
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	stop := sync.OnceValue(func() error {
		stdin.Close()
		stdout.Close()
		defer time.AfterFunc(runner.Grace, func() { _ = cmd.Process.Kill() }).Stop()
		_ = cmd.Wait() // Only its end matters, and not its exit code.
		return nil
	})
	client, err := runner.Connect(ctx, pipes{stdout, stdin, stop}, setup)
	if err != nil {
		return nil, stderr.errorOr(err)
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

// A stderrBuffer keeps the start of what a process says about its failure.
type stderrBuffer struct{ text []byte }

func (c *stderrBuffer) Write(p []byte) (int, error) {
	c.text = append(c.text, p[:min(len(p), 1024-len(c.text))]...)
	return len(p), nil
}

// errorOr returns the text as an error, or err if there is none.
func (c *stderrBuffer) errorOr(err error) error {
	text := bytes.TrimSpace(c.text)
	if len(text) == 0 {
		return err
	}
	if rest, ok := bytes.CutPrefix(text, []byte(errOverlay.Error())); ok {
		return fmt.Errorf("%w%s", errOverlay, rest)
	}
	return errors.New(string(text))
}
