package sandbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"

	"belay/sandbox/internal/runner"
)

// A View says how the project looks to a command. The caller works it out
// afresh for each command.
type View struct {
	ReadOnly []string          // existing files or folders in the roots, every .git among them
	Masked   map[string][]byte // existing file -> the read-only content that commands see instead
}

// A Command is a script and the rights that it was granted.
type Command struct {
	Script string // run with bash -c, or sh where there is no bash, and with no input
	View   View

	// ReadOnly runs it where it can write only to /tmp, and has no network. It then has no other right.
	ReadOnly bool
	// Network lets the command reach the network.
	Network bool
	// GitWrite lets it write to the git folders, apart from what would make
	// the host's git run code, and replace protected files that git tracks.
	GitWrite bool
	// KeepProtected leaves those files read-only all the same.
	KeepProtected bool
	// NoGitWrite is why a command that writes to git was not given the right.
	NoGitWrite string
	// Unsandboxed runs it on the host, with the user's own environment.
	Unsandboxed bool

	// Link, if set, is how a command that has a private network reaches beyond it.
	Link *Link
	// Background marks a command whose servers are offered to its link.
	Background bool

	shown []string // further paths on the host that it can read
}

// Run runs cmd, streams its merged output to out, and returns its exit code.
// If ctx ends or out fails, it kills the command and returns the cause.
//
// No process outlives its command, so a server is a Run that goes on: calls may
// overlap, and those with no special right share a loopback.
func (s *Sandbox) Run(ctx context.Context, cmd Command, out io.Writer) (exit int, err error) {
	ctx, leave, err := s.enter(ctx)
	if err != nil {
		return -1, err
	}
	defer leave()

	if ctx.Err() != nil {
		return -1, context.Cause(ctx)
	}
	if cmd.ReadOnly && (!s.Confined() || cmd.Network || cmd.GitWrite || cmd.Unsandboxed) {
		return -1, errors.New("only a confined command with no other right can be given a read-only view")
	}
	if cmd.Unsandboxed || s.Confined() && (cmd.GitWrite || cmd.Network && !s.cfg.Network) {
		return s.runOnce(ctx, cmd, out)
	}
	sb, err := s.acquire(ctx, cmd.View, cmd.ReadOnly)
	if err != nil {
		return -1, err
	}
	defer s.release(sb)
	if cmd.ReadOnly {
		return sb.box.Run(ctx, runner.Command{Script: cmd.Script}, out)
	}
	return s.traces.run(ctx, sb.box, s.forRunner(cmd), out)
}

// enter counts a call among those that Close waits for, until it calls leave. Close
// also cancels the returned context.
func (s *Sandbox) enter(ctx context.Context) (_ context.Context, leave func(), _ error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.ctx.Err() != nil {
		return nil, nil, errClosed
	}
	s.wg.Add(1)
	ctx, cancel := context.WithCancelCause(ctx)
	stop := context.AfterFunc(s.ctx, func() { cancel(errClosed) })
	return ctx, func() { stop(); cancel(nil); s.wg.Done() }, nil
}

// runOnce runs cmd in a box of its own, so that its rights end with it.
func (s *Sandbox) runOnce(ctx context.Context, cmd Command, out io.Writer) (int, error) {
	b, p, err := s.open(ctx, cmd)
	if err != nil {
		return -1, cmp.Or(context.Cause(ctx), err)
	}
	exit, err := s.traces.run(ctx, b, s.forRunner(cmd), out)
	closeErr := s.traces.close(b)
	ctx = context.WithoutCancel(ctx)
	if !p.keepGitSettings(ctx, cmd.Script, out) {
		exit = cmp.Or(exit, 1)
	}
	closeErr = errors.Join(closeErr, s.checkGitDirs(ctx, p, out), p.discard())
	if s.dropLostWorktrees(p, out) {
		exit = cmp.Or(exit, 1)
	}
	if cmd.Network || cmd.Unsandboxed {
		s.cachesChanged()
	}
	return exit, cmp.Or(err, closeErr)
}

// errOverlay marks a failure to start that doing without overlays may cure.
var errOverlay = errors.New("cannot overlay the host's package caches")

func (s *Sandbox) hasOverlays() bool { return s.noOverlay.Load() == nil && !s.IsSeatbelt() }

// open starts a box with cmd's view and rights.
func (s *Sandbox) open(ctx context.Context, cmd Command) (box, *plan, error) {
	overlay := s.hasOverlays()
	p, err := s.plan(ctx, cmd, overlay)
	if err != nil {
		return nil, nil, fmt.Errorf("prepare the %s sandbox: %w", s.kind, err)
	}
	backend := s.backend
	if cmd.Unsandboxed {
		backend = unconfined{}
	}
	b, err := backend.start(ctx, p.policy)
	if err == nil || backend == (unconfined{}) { // An unconfined plan has nothing to discard.
		return b, p, err
	}

	err = errors.Join(err, p.discard())
	if overlay && errors.Is(err, errOverlay) {
		slog.Warn("the sandbox does without overlays", "err", err)
		s.noOverlay.Store(&err)
		return s.open(ctx, cmd)
	}
	return nil, nil, fmt.Errorf("start the %s sandbox: %w", s.kind, err)
}
