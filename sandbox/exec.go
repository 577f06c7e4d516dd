package sandbox

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"strconv"
	"time"

	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/pkg/stdcopy"

	"belay/internal/debuglog"
	"belay/internal/trace"
	"belay/sandbox/internal/runner"
)

// These scripts do the runner's work where it cannot run. Like it, they know a
// command's processes by a number set as their limit on file locks, which
// nothing enforces and everything inherits. They need no program but the shell.
const (
	// initScript is the container's main process. It ends with its input,
	// and reaps orphans while it waits for the subshell.
	initScript = `echo; (while read -r line; do :; done); exit`

	// sweepScript kills the processes marked $1, apart from itself.
	sweepScript = `
again=1
while [ "$again" ]; do
	again=
	for p in /proc/[0-9]*; do
		read -r stat <"$p/stat" || continue
		case "$p ${stat##*) }" in "/proc/$$ "* | *" Z "*) continue ;; esac
		while read -r limit; do
			case $limit in "Max file locks "*" $1 "*) kill -9 "${p#/proc/}" && again=1 ;; esac
		done <"$p/limits"
	done
done
`

	// commandScript runs a shell, marked $1, with the other arguments, and sweeps
	// up after it.
	commandScript = `
ulimit -Sx "$1" || ulimit -Sw "$1"
shell=$(command -v bash) || shell=sh
(shift; "$shell" "$@" 2>&1)
code=$?` + sweepScript + `exit $code`
)

// An execBox is a container in which each command is an exec of its own.
type execBox struct {
	*attachment
	engine *engine
	setup  runner.Setup
}

func (e *engine) startExecs(ctx context.Context, p policy) (box, error) {
	// As another user, the main process and its input are out of commands' reach.
	initUser := "65534:65534"
	if e.uid == 65534 {
		initUser = "65533:65533"
	}
	a, err := e.launch(ctx, p, initUser, []string{"sh", "-c", initScript})
	if err != nil {
		return nil, err
	}
	defer context.AfterFunc(ctx, func() { a.Close() })()
	if _, err := a.Read(make([]byte, 1)); err != nil {
		return nil, errors.Join(fmt.Errorf("the image %s needs a working sh: %w", e.image, err), a.Close())
	}
	return &execBox{a, e, p.Setup}, nil
}

func (b *execBox) Alive() bool {
	select {
	case <-b.ended:
		return false
	default:
		return true
	}
}

func (*execBox) Trace(context.Context, Hints) (trace.Trace, error) {
	return trace.Trace{Blind: true}, nil
}

// Run gives the command neither its Env nor its Link, which only a runner carries.
func (b *execBox) Run(ctx context.Context, cmd runner.Command, out io.Writer) (int, error) {
	if cmd.Stdio != nil {
		cmd.Stdio.Close()
		return -1, errors.New("a command can have no input in this container, as Belay's own binary does not run there")
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	mark := strconv.Itoa(1 + rand.IntN(1<<30))

	// Cancelling a request does nothing to its exec, so another has to kill it.
	done, killed := make(chan struct{}), make(chan struct{})
	stop := context.AfterFunc(ctx, func() {
		defer close(killed)
		if b.kill(mark, done) != nil {
			b.Close()
		}
	})
	args := append([]string{mark}, runner.ShellArgs(cmd.Script)...)
	exit, err := b.exec(&cancellingWriter{ctx, cancel, out}, commandScript, args...)
	close(done)
	if !stop() {
		<-killed
	}

	switch {
	case ctx.Err() != nil:
		return -1, context.Cause(ctx)
	case !b.Alive():
		return -1, runner.ErrDied
	}
	return exit, err
}

// kill sweeps until the command is done, since it may not have begun yet. If
// that takes too long, the container goes.
func (b *execBox) kill(mark string, done <-chan struct{}) (panicked error) {
	defer debuglog.Recover(&panicked)
	defer time.AfterFunc(runner.Grace, func() { b.Close() }).Stop()
	for {
		_, _ = b.exec(io.Discard, sweepScript, mark)
		select {
		case <-done:
			return nil
		case <-time.After(100 * time.Millisecond):
		}
	}
}

// exec runs one of the scripts above to its end, or to the container's.
func (b *execBox) exec(out io.Writer, script string, args ...string) (int, error) {
	api := b.engine.api
	ctx, cancel := context.WithTimeout(context.Background(), engineTimeout)
	defer cancel()
	created, err := api.ContainerExecCreate(ctx, b.id, container.ExecOptions{
		Cmd:          append([]string{"sh", "-c", script, "sh"}, args...),
		User:         b.engine.user(),
		Env:          b.setup.Env,
		WorkingDir:   b.setup.Dir,
		AttachStdout: true,
	})
	if err != nil {
		return -1, fmt.Errorf("start the command: %w", err)
	}
	stream, err := api.ContainerExecAttach(ctx, created.ID, container.ExecAttachOptions{})
	if err != nil {
		return -1, fmt.Errorf("start the command: %w", err)
	}
	defer stream.Close()
	if _, err := stdcopy.StdCopy(out, out, stream.Reader); err != nil {
		return -1, fmt.Errorf("read the command's output: %w", err)
	}
	return b.exitCode(created.ID)
}

// exitCode waits for the engine to learn of an exit, which can lag behind the
// end of the output.
func (b *execBox) exitCode(id string) (int, error) {
	ctx, cancel := context.WithTimeout(context.Background(), engineTimeout)
	defer cancel()
	for {
		state, err := b.engine.api.ContainerExecInspect(ctx, id)
		if err != nil {
			return -1, fmt.Errorf("get the command's exit code: %w", err)
		}
		if !state.Running {
			return state.ExitCode, nil
		}
		time.Sleep(10 * time.Millisecond)
	}
}

// cancellingWriter passes output on until its context ends, and ends that if out
// fails. It never fails itself, so that the stream is read to its end.
type cancellingWriter struct {
	ctx    context.Context
	cancel context.CancelCauseFunc
	out    io.Writer
}

func (w *cancellingWriter) Write(p []byte) (int, error) {
	if w.ctx.Err() == nil {
		if _, err := w.out.Write(p); err != nil {
			w.cancel(err)
		}
	}
	return len(p), nil
}
