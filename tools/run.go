package tools

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"belay/internal/policy"
	"belay/sandbox"
)

// A run is one run of a command, in the foreground or the background.
type run struct {
	sandbox Sandbox
	command sandbox.Command
	timeout time.Duration // 0 for none
	report  ConnectionReport
	clock
}

var errTimedOut = errors.New("timed out")

func (e *Env) newRun(cmd sandbox.Command, effect *policy.Command, timeout time.Duration) *run {
	r := &run{sandbox: e.Shell.Sandbox, command: cmd, timeout: timeout, report: func(bool) string { return "" }}
	if !cmd.Background {
		r.timeout = cmp.Or(timeout, e.Shell.Timeout)
	}
	if e.Connect != nil && !cmd.ReadOnly && !cmd.Network && !cmd.Unsandboxed {
		r.command.Link, r.report = e.Connect(effect, r.pause)
	}
	return r
}

// do runs the command until it ends, or fails with errTimedOut.
func (r *run) do(ctx context.Context, out io.Writer) (exit int, err error) {
	ctx, stop := r.start(ctx, r.timeout, errTimedOut)
	defer stop()
	return r.sandbox.Run(ctx, r.command, out)
}

// ending tells how the command ended, and whether the sandbox was why.
func (r *run) ending(exit int, output string) string {
	return strings.TrimSpace(fmt.Sprintf("[Exit code %d.] %s", exit, r.sandbox.Explain(r.command, exit, output)))
}
