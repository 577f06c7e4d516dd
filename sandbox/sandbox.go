// Package sandbox runs shell commands where they can harm nothing but the
// project: in Linux namespaces that Belay sets up itself, under Seatbelt on macOS, or in a container.
//
// A sandbox is a declared policy and a back end that enforces it: see policy.go.
// Commands start from a long-lived copy of Belay's own binary (internal/runner).
//
// The package may not know the permission rules. Its caller decides whether a
// command runs, with which rights, and which paths are protected; the package
// decides only how to hold the command to that.
package sandbox

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync"
	"sync/atomic"
	"syscall"

	"belay/internal/plain"
	"belay/sandbox/internal/runner"
)

// A Kind is a way to confine commands.
type Kind string

// The kinds of sandbox.
const (
	Auto     Kind = "auto"     // the best that this machine offers
	Docker   Kind = "docker"   // a container
	Native   Kind = "native"   // Linux namespaces or Seatbelt, with the user's toolchains
	External Kind = "external" // Belay itself already runs in a container
	None     Kind = "none"     // a clean environment and nothing more
)

// Config describes a session's sandbox.
type Config struct {
	Kind      Kind
	Image     string   // may be empty
	Runtime   string   // a Docker runtime such as runsc; may be empty
	Roots     []string // the project's folders, absolute and free of links; commands start in the first
	Cache     string   // the project's lasting private folder; made if missing
	Hidden    []string // folders that are never visible, wherever they are
	Environ   []string // the host's environment; the package reads no other
	PassEnv   []string // further variables that commands may see
	SessionID string
	Network   bool // every command has the network
	KeepHome  bool // all of home lasts from session to session, and not only its caches
	NoTrace   bool // what commands write is not traced
	// CopyOf is set if the first root is a copy of that folder. Its repository reads the folder GitObjects.
	CopyOf, GitObjects string
}

// The hidden arguments by which Belay starts copies of itself.
const (
	runnerArg = runner.Arg
	jailArg   = "__sandbox-jail"
	probeArg  = "__sandbox-probe"
)

// Main builds a jail and never returns if this process was started for that; otherwise
// it returns at once. Both main and TestMain call it first.
func Main() {
	if len(os.Args) != 2 {
		return
	}
	var err error
	switch os.Args[1] {
	case jailArg:
		err = enterJail()
	case probeArg:
		err = tryJail()
	default:
		return
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	syscall.Exit(0) // os.Exit would linger for a second under the race detector
}

// A Sandbox runs the commands of one session. It is safe for concurrent use.
type Sandbox struct {
	cfg            Config
	host           *host
	kind           Kind
	backend        backend
	fallbackReason string  // why Auto settled for less
	engine         *engine // the backend again if it is Docker, for questions about the image
	limits         runner.Limits

	traces    traces
	scratch   *scratch
	noOverlay atomic.Pointer[error] // why the kernel or engine has refused an overlay
	aliases   func() []alias        // worked out on first use

	ctx  context.Context // ends with Close
	stop context.CancelCauseFunc
	wg   sync.WaitGroup

	mu       sync.Mutex           // guards the fields below
	current  map[bool]*sessionBox // by whether it is read-only
	draining int                  // retired session boxes in which commands still run
	closeErr error                // what went wrong in ending boxes
}

// maxTasks bounds the processes and threads of a sandbox.
const maxTasks = 4096

var errClosed = errors.New("the sandbox is closed")

// New chooses a sandbox and checks that it is available. It starts nothing:
// Warm or the first Run does. The sandbox outlives ctx and must be closed.
func New(ctx context.Context, cfg Config) (*Sandbox, error) {
	host, err := newHost(cfg)
	if err != nil {
		return nil, err
	}
	s := &Sandbox{cfg: cfg, host: host, backend: unconfined{}, limits: runner.Limits{Tasks: maxTasks}, scratch: &scratch{cache: cfg.Cache}}
	s.current = map[bool]*sessionBox{}
	if err := s.choose(ctx); err != nil {
		return nil, err
	}
	s.aliases = sync.OnceValue(s.findAliases)
	s.ctx, s.stop = context.WithCancelCause(context.WithoutCancel(ctx))
	return s, nil
}

// Kind returns the kind in use, which is never Auto.
func (s *Sandbox) Kind() Kind { return s.kind }

// String describes the sandbox to the user.
func (s *Sandbox) String() string {
	switch {
	case s.kind == Docker:
		return fmt.Sprintf("%s (%s)", s.kind, s.engine.image)
	case s.IsSeatbelt():
		return fmt.Sprintf("%s (Seatbelt, untried)", s.kind)
	case s.fallbackReason != "":
		return fmt.Sprintf("%s (%s)", s.kind, s.fallbackReason)
	}
	return string(s.kind)
}

// IsSeatbelt reports the native sandbox of macOS, whose commands have $TMPDIR in place of /tmp.
func (s *Sandbox) IsSeatbelt() bool {
	_, is := s.backend.(seatbelt)
	return is
}

// Notices returns what the user should know of the sandbox so far. Each continues the words "The sandbox".
func (s *Sandbox) Notices() (notices []string) {
	if why := s.noOverlay.Load(); why != nil {
		notices = append(notices, "does without your package caches, so packages other than Go's must be fetched again ("+plain.Brief((*why).Error(), 200)+")")
	}
	if s.IsSeatbelt() {
		notices = append(notices, "uses Seatbelt, and has not been tried on a Mac by Belay's authors. If commands fail in it, use --sandbox docker")
	}
	return notices
}

// KeepsLinksApart reports whether a command that changes a file leaves its hard links outside the project as they are.
func (s *Sandbox) KeepsLinksApart() bool {
	return s.kind == Native && !s.IsSeatbelt() && !s.cfg.NoTrace
}

// Confined reports whether the package itself keeps commands in. It names the
// exceptions, so that the backend of a new kind gets the full policy.
func (s *Sandbox) Confined() bool { return s.kind != None && s.kind != External }

// Close ends every command, process and container, and waits for them.
func (s *Sandbox) Close() error {
	s.mu.Lock()
	s.stop(errClosed)
	for _, sb := range s.current {
		s.retire(sb)
	}
	s.mu.Unlock()
	s.wg.Wait()

	err := errors.Join(s.closeErr, s.scratch.remove())
	if s.engine != nil {
		err = errors.Join(err, s.engine.api.Close())
	}
	return err
}
