package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"

	"belay/internal/chat"
)

// A suite runs tasks, one after another.
type suite struct {
	binary string
	// dir gets a transcript for each task, and holds the work in progress.
	dir   string
	env   []string
	until bool // see [belay]
}

// workDir returns a folder that lasts no longer than the run.
func (s suite) workDir(name string) string { return filepath.Join(s.dir, "work", name) }

// project is the same for all tasks. The system prompt names it, so a server's cached prefix holds.
func (s suite) project() string { return s.workDir("project") }

// run prints a row as each task ends. It fails only if a task could not be tried or judged.
func (s suite) run(ctx context.Context, tasks []task, out io.Writer) error {
	defer os.RemoveAll(s.workDir(""))
	fmt.Fprintf(out, row, "TASK", "PASSED", "IN", "OUT", "STEPS", "INVALID CALLS", "FAILED EDITS", "END")
	var total score
	for _, t := range tasks {
		one, err := s.try(ctx, t, total.steps > 0)
		if err != nil {
			return fmt.Errorf("%s: %w", t.name, err)
		}
		one.print(out, t.name)
		total.add(one)
	}
	total.print(out, "total")
	fmt.Fprintf(out, "\nThe transcripts are in %s.\n", s.dir)
	return nil
}

func (s suite) try(ctx context.Context, t task, answered bool) (score, error) {
	// The mode comes first, so that the user's variable wins.
	agent := belay{s.binary, s.project(), slices.Concat([]string{"BELAY_MODE=auto"}, s.env, []string{"BELAY_HOME=" + s.workDir("home")}), s.until}
	err := errors.Join(os.RemoveAll(s.workDir("home")), s.resetProject(ctx, t.project))
	if err != nil {
		return score{}, err
	}
	events, err := agent.attempt(ctx, t)
	if err != nil {
		return score{}, err
	}
	result, done := tally(events), events[len(events)-1]
	// Once the endpoint has worked, an error may be the model's own, such as a call that its server cannot parse.
	if done.StopReason == chat.StopError && result.steps == 0 && !answered {
		return score{}, fmt.Errorf("the model never answered: %s", done.Text)
	}
	session, err := agent.output(ctx, "sessions", "export", done.SessionID)
	if err != nil {
		return score{}, err
	}

	passed, verdict, err := s.judge(ctx, t, done.Text)
	if err != nil {
		return score{}, err
	}
	if passed {
		result.passes++
	}
	return result, files{t.name + ".json": string(session), t.name + ".txt": done.Text + "\n\n-- verdict --\n" + verdict + "\n"}.write(s.dir)
}

// resetProject recreates the project. It is a git repository, so that Belay takes it for the root.
func (s suite) resetProject(ctx context.Context, f files) error {
	if err := os.RemoveAll(s.project()); err != nil {
		return err
	}
	out, err := exec.CommandContext(ctx, "git", "init", "-q", s.project()).CombinedOutput()
	if err != nil {
		return fmt.Errorf("git init: %w: %s", err, out)
	}
	return f.write(s.project())
}

func (f files) write(dir string) error {
	for name, content := range f {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			return err
		}
		if err := os.WriteFile(path, []byte(content), 0o644); err != nil {
			return err
		}
	}
	return nil
}

// with returns f, overlaid with others.
func (f files) with(others files) files {
	all := maps.Clone(f)
	maps.Copy(all, others)
	return all
}
