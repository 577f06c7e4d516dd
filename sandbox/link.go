package sandbox

import (
	"context"
	"io"

	"belay/sandbox/internal/runner"
)

// A Link is a command's only way out of its private network, and the only way in.
type Link = runner.Link

// forRunner returns what a box needs to know of a command.
func (s *Sandbox) forRunner(cmd Command) runner.Command {
	run := runner.Command{Script: cmd.Script}
	if !s.isLinked(cmd) {
		return run
	}
	run.Link = new(*cmd.Link)
	run.Link.Proxy = func(ctx context.Context, conn io.ReadWriteCloser) {
		defer s.cachesChanged()
		cmd.Link.Proxy(ctx, conn)
	}
	if !cmd.Background {
		run.Link.Server = nil
	}
	return run
}

// isLinked reports whether a command has a link, and a private network for that to lead out of.
func (s *Sandbox) isLinked(cmd Command) bool {
	return cmd.Link != nil && s.Confined() && !s.cfg.Network && !cmd.Network && !cmd.Unsandboxed
}
