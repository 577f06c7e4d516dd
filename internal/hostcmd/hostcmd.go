// Package hostcmd finds and runs the host's programs, outside the sandbox. A command in the
// sandbox can write anywhere in a project, so no program is ever taken from there.
package hostcmd

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"
)

// A Host is an environment, and the folders that its programs must not come from.
type Host struct {
	Environ []string
	Roots   []string
}

// Look returns the path, free of links, of the first program of a name on the PATH that
// no command could have put there. If there is none, it returns "".
func (h Host) Look(program string) string {
	for _, bin := range h.searchPath() {
		name, err := exec.LookPath(filepath.Join(bin, program))
		if err != nil || leadsThrough(name, h.Roots, 0) {
			continue
		}
		path, err := filepath.EvalSymlinks(name)
		if err == nil {
			return path
		}
	}
	return ""
}

// Command returns a command that runs a program in the folder dir. The programs that it
// starts in turn are not looked for in the roots either.
func (h Host) Command(ctx context.Context, dir, program string, args ...string) (*exec.Cmd, error) {
	path := h.Look(program)
	if path == "" {
		return nil, fmt.Errorf("there is no %s on the PATH", program)
	}
	cmd := exec.CommandContext(ctx, path, args...)
	cmd.Args[0], cmd.Dir = program, dir
	cmd.Env = append(slices.Clip(h.Environ), "PATH="+strings.Join(h.searchPath(), string(os.PathListSeparator)))
	return cmd, nil
}

// Shell returns the command that runs a line of the user's own in the folder dir.
func (h Host) Shell(ctx context.Context, dir, line string) (*exec.Cmd, error) {
	shell, flag := "sh", "-c"
	if runtime.GOOS == "windows" {
		shell, flag = "powershell", "-Command"
	}
	cmd, err := h.Command(ctx, dir, shell, flag, line)
	if err == nil {
		cmd.WaitDelay = time.Second // The line may leave a process running that holds its output open.
	}
	return cmd, err
}

// Output runs a line of the user's own in the shell, in the folder dir, with some input. It returns
// what the line printed, even if it failed. The error holds what it wrote to standard error.
func (h Host) Output(ctx context.Context, dir, line, input string) (string, error) {
	cmd, err := h.Shell(ctx, dir, line)
	if err != nil {
		return "", err
	}
	cmd.Stdin = strings.NewReader(input)
	out, err := cmd.Output()
	if failed, ok := errors.AsType[*exec.ExitError](err); ok && len(failed.Stderr) > 0 {
		return string(out), fmt.Errorf("%w: %s", err, failed.Stderr)
	}
	if errors.Is(err, exec.ErrWaitDelay) { // It succeeded, and left an agent running.
		err = nil
	}
	return string(out), err
}

// searchPath returns the folders of the PATH that lie outside the roots.
func (h Host) searchPath() []string {
	var bins string
	for _, pair := range h.Environ {
		if name, value, _ := strings.Cut(pair, "="); name == "PATH" || name == "Path" {
			bins = value
		}
	}
	return slices.DeleteFunc(filepath.SplitList(bins), func(bin string) bool {
		return !filepath.IsAbs(bin) || leadsThrough(filepath.Clean(bin), h.Roots, 0)
	})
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
