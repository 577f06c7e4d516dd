//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"
)

// A subject is an agent that has been set up in a project, and what has been measured of it there.
type subject struct {
	agent
	dir     string
	environ []string
	model   *mockModel
	samples map[row][]float64
	failed  map[row]bool
}

func (s *subject) project() string { return filepath.Join(s.dir, "project") }

// setUp writes the agent's settings, and makes an environment that has nothing of the user's.
func (s *subject) setUp(cache, modelURL string) error {
	expand := strings.NewReplacer("$URL", modelURL, "$PROJECT", s.project()).Replace
	home, temp := filepath.Join(s.dir, "home"), filepath.Join(s.dir, "tmp")
	s.environ = []string{
		"HOME=" + home, "TMPDIR=" + temp, "PATH=" + filepath.Join(cache, toolsFolder, "bin") + ":/usr/bin:/bin",
		"SHELL=/bin/bash", "LANG=C.UTF-8", "DO_NOT_TRACK=1", "OPENAI_API_KEY=dummy", "npm_config_offline=true",
	}
	for _, variable := range s.env {
		s.environ = append(s.environ, expand(variable))
	}
	err := errors.Join(os.Mkdir(home, 0o700), os.Mkdir(temp, 0o700))
	for name, content := range s.files {
		err = errors.Join(err, writeFile(filepath.Join(home, name), expand(content)))
	}
	return err
}

func (s *subject) record(r row, value float64) { s.samples[r] = append(s.samples[r], value) }

func milliseconds(d time.Duration) float64 { return d.Seconds() * 1000 }

// command returns the agent's command, in a session of its own.
func (s *subject) command(ctx context.Context, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, s.binary, args...)
	cmd.Dir, cmd.Env, cmd.SysProcAttr = s.project(), s.environ, &syscall.SysProcAttr{Setsid: true}
	return cmd
}

// newLog returns an empty file for the agent's output. A pipe would have this process work while the agent is timed.
func (s *subject) newLog() (*os.File, error) { return os.Create(filepath.Join(s.dir, "output")) }

// withOutput adds the end of an agent's output to an error.
func withOutput(err error, log *os.File) error {
	output, _ := os.ReadFile(log.Name())
	return fmt.Errorf("%w; its output ends in %q", err, tail(string(output)))
}

func tail(text string) string { return text[max(0, len(text)-600):] }

// stop kills an agent that has not been waited for, and all that it started.
func stop(cmd *exec.Cmd) {
	_ = cmd.Process.Kill()
	_ = cmd.Wait()
	killDescendants()
}

// sleep waits for some time, or until the context ends.
func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
	return ctx.Err()
}
