package sandbox

import (
	"context"
	"io"

	"belay/internal/trace"
	"belay/sandbox/internal/runner"
)

// A policy declares what the commands in one box may do. It is plain data: a planner
// draws it up (plan.go) from the [Config] and a [Command], and a backend enforces it.
type policy struct {
	// Mounts say what is writable and what is read-only, parents before their children.
	// The rest of the host is hidden, and an empty mount hides a secret inside another.
	Mounts  []mount
	Network bool
	// Setup holds the working folder, the environment and the limits.
	runner.Setup
	// TempDir is a folder on the host for the box's own files. It goes when the box ends.
	TempDir string
}

// A mount is one step in building a box's file tree.
type mount struct {
	Op     op
	Source string // on the host
	Target string // in the box

	Upper, Work string // for opOverlay, which is read-only if it has no Work
}

// overlayOptions returns the folders of an opOverlay, as the kernel takes them.
func (m mount) overlayOptions() []string {
	if m.Work == "" {
		return []string{"lowerdir=" + m.Upper + ":" + m.Source}
	}
	return []string{"lowerdir=" + m.Source, "upperdir=" + m.Upper, "workdir=" + m.Work}
}

type op int

const (
	opRead    op = iota // show Source
	opWrite             // show Source, and let commands change it
	opOverlay           // show Source, and keep changes in Upper
	opLink              // make a link that says Source
	opGuard             // make what is at Target read-only
	opPin               // keep the folder at Target from being moved
)

// A backend starts boxes that keep to a policy. There are four, among which
// [Sandbox.choose] picks: namespaces (native_linux.go), seatbelt (seatbelt.go), engine for Docker
// (container.go), and unconfined (process.go), which applies only the Setup.
type backend interface {
	start(ctx context.Context, p policy) (box, error)
}

// A box is one running sandbox. Boxes are keys of maps, so each kind is a pointer.
type box interface {
	Run(ctx context.Context, cmd runner.Command, out io.Writer) (exit int, err error)
	// Trace returns what commands have written since the last call.
	Trace(ctx context.Context, hints Hints) (trace.Trace, error)
	// Resolve returns path free of links, as commands would follow them.
	Resolve(ctx context.Context, path string) (string, error)
	// Read reads a path that is free of links, if commands could.
	Read(ctx context.Context, path string) (runner.File, error)
	Alive() bool
	Close() error
}
