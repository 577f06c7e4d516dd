// Package git puts questions to the host's git, and has it edit config files. Git runs
// outside the sandbox in an untrusted repository, so the package never uses a git binary
// from the project, and never lets git start another program.
//
// The package knows nothing of what the results are for.
package git

import (
	"context"
	"os/exec"
	"slices"
	"strings"
	"time"

	"belay/internal/hostcmd"
)

const timeout = 10 * time.Second

// A Git is the host's git.
type Git struct {
	// Path is free of links, and empty if the host has no git.
	Path string

	environ []string
}

// Find returns the first git on environ's PATH that no command could have put
// there by writing in roots.
func Find(environ, roots []string) Git {
	return Git{hostcmd.Host{Environ: environ, Roots: roots}.Look("git"), environ}
}

// Text returns the output of git run in dir, or "" if it fails.
func (g Git) Text(ctx context.Context, dir string, args ...string) string {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	out, err := g.command(ctx, dir, args...).Output()
	if err != nil {
		return ""
	}
	return strings.TrimSpace(string(out))
}

func (g Git) command(ctx context.Context, dir string, args ...string) *exec.Cmd {
	// Reading the index can start fsmonitor, and reading an object can start a fetch.
	guards := []string{"-c", "core.fsmonitor=", "-c", "safe.bareRepository=explicit", "--literal-pathspecs"}
	cmd := exec.CommandContext(ctx, g.Path, append(guards, args...)...)
	cmd.Dir, cmd.Env = dir, append(slices.Clip(g.environ), "GIT_ALLOW_PROTOCOL=")
	return cmd
}

// List is [Git.Text] for output whose entries end in NULs.
func (g Git) List(ctx context.Context, dir string, args ...string) []string {
	return strings.FieldsFunc(g.Text(ctx, dir, args...), func(r rune) bool { return r == 0 })
}
