// Package git puts questions to the host's git, and has it edit config files. Git runs
// outside the sandbox in an untrusted repository, so the package never uses a git binary
// from the project, and never lets git start another program.
//
// The package knows nothing of what the results are for.
package git

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"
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
	var bins string
	for _, pair := range environ {
		if name, value, _ := strings.Cut(pair, "="); name == "PATH" || name == "Path" {
			bins = value
		}
	}
	for _, bin := range filepath.SplitList(bins) {
		name, err := exec.LookPath(filepath.Join(bin, "git"))
		if err != nil || !filepath.IsAbs(name) || leadsThrough(name, roots, 0) {
			continue
		}
		path, err := filepath.EvalSymlinks(name)
		if err == nil {
			return Git{path, environ}
		}
	}
	return Git{}
}

// leadsThrough reports whether path, or any link on the way to it, lies in a root.
func leadsThrough(path string, roots []string, links int) bool {
	for ; path != filepath.Dir(path); path = filepath.Dir(path) {
		if slices.Contains(roots, path) || links > 40 {
			return true
		}
		target, err := os.Readlink(path)
		if err != nil {
			continue
		}
		if !filepath.IsAbs(target) {
			dir, _ := filepath.EvalSymlinks(filepath.Dir(path))
			target = filepath.Join(dir, target)
		}
		if leadsThrough(filepath.Clean(target), roots, links+1) {
			return true
		}
	}
	return false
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
