// Package demo shows Belay's main job on a small project in a temporary folder.
// Only the model may be scripted: the loop, tools, sandbox and undo are real.
package demo

import (
	"context"
	"embed"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"

	"belay/cmd/belay/terminal"
	"belay/internal/chat"
	"belay/internal/config"
	"belay/internal/model"
	"belay/internal/workspace"
	"belay/server/agent"
)

//go:embed project
var files embed.FS

const task = "`sh test.sh` fails. Fix the code, not the test, and run the test again."

// Run has the agent fix the project, then shows the diff and undoes it. It uses
// the user's model unless there is none, or scripted is set.
func Run(ctx context.Context, t *terminal.Terminal, o agent.Options, scripted bool) (outcome agent.Outcome, err error) {
	temp, err := os.MkdirTemp("", "belay-demo-")
	if err != nil {
		return outcome, err
	}
	defer os.RemoveAll(temp)
	if temp, err = filepath.EvalSymlinks(temp); err != nil {
		return outcome, err
	}
	root := filepath.Join(temp, "project")
	if err := os.CopyFS(temp, files); err != nil {
		return outcome, err
	}

	flags := config.Values{"mode": "auto"}
	maps.Copy(flags, o.Sources.Flags)
	o.Sources.Flags, o.Sources.Dirs.Data = flags, filepath.Join(temp, "data")
	if !scripted {
		if scripted, err = lacksModel(ctx, t, o); err != nil {
			return outcome, err
		}
	}
	if scripted {
		t.Say("The model's replies are scripted. The loop, the tools, the sandbox and the undo are real.")
		o.Connect = func(context.Context, config.Settings, []string) (agent.Model, error) { return &script{}, nil }
		flags["allow"] = testCommand + " +nosandbox" // we wrote all that it runs
	}

	a := agent.New(workspace.New([]string{root}, nil), t, o)
	defer func() { err = errors.Join(err, a.Close()) }()
	t.Say("\nThe project is in %s.", root)
	for _, text := range []string{task, "/diff", "/undo"} {
		t.Say("\n> %s", text)
		outcome = t.Send(ctx, a, agent.Input{Text: text})
		if outcome.StopReason != chat.StopDone || outcome.Unanswered {
			return outcome, nil
		}
	}
	if err := checkRestored(temp); err != nil {
		return outcome, err
	}
	t.Say("\nThe project's files are as they were, byte for byte. Try `belay chat` in a project of your own.")
	return outcome, nil
}

func lacksModel(ctx context.Context, t *terminal.Terminal, o agent.Options) (bool, error) {
	set, _, err := o.Sources.Load("")
	if err != nil {
		return false, err
	}
	m, err := o.Connect(ctx, set, nil)
	if errors.Is(err, model.ErrNoModel) {
		t.Say("%v", err)
		return true, nil
	}
	if err == nil {
		m.Close()
	}
	return false, err
}

func checkRestored(dir string) error {
	return fs.WalkDir(files, ".", func(name string, d fs.DirEntry, err error) error {
		if err != nil || d.IsDir() {
			return err
		}
		want, _ := files.ReadFile(name)
		got, err := os.ReadFile(filepath.Join(dir, name))
		if err == nil && string(got) != string(want) {
			err = errors.New("undo did not restore " + name)
		}
		return err
	})
}
