package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"belay/internal/config"
	"belay/internal/gitpatch"
	"belay/internal/policy"
	"belay/internal/snapshot"
	"belay/memory"
	"belay/sandbox"
	"belay/server/agent/tasks"
)

// A task is a session that works in a copy of the project, in a process of its own. These
// methods start tasks and steer them from outside. task_work.go has the process.

// A TaskRequest says what a task is to do.
type TaskRequest struct {
	Prompt, Until string
	// Attempts is by default one for each of Models, which take turns if there are more.
	Attempts int
	Models   []string
}

const (
	maxAttempts = 8
	// keepApplied is how long a task that has been applied stays on record.
	keepApplied = 7 * 24 * time.Hour
)

// Tasks returns the store of the project's tasks.
func (p *Project) Tasks() tasks.Store { return tasks.NewStore(p.Dirs, p.Workspace.Root()) }

// ListTasks describes the project's tasks, the oldest first.
func (p *Project) ListTasks() ([]tasks.Summary, error) {
	groups, err := p.Tasks().List()
	return summariesOf(groups), err
}

// summariesOf never returns nil, which JSON would show as null.
func summariesOf(groups []tasks.Group) []tasks.Summary {
	all := []tasks.Summary{}
	for _, g := range groups {
		all = append(all, g.Summary())
	}
	return all
}

// StartTask copies the project, and returns the id of a task that has begun to work there.
func (p *Project) StartTask(ctx context.Context, r TaskRequest) (id string, err error) {
	r.Attempts = cmp.Or(r.Attempts, max(len(r.Models), 1))
	set, _, err := p.Settings()
	switch {
	case err != nil:
		return "", err
	case strings.TrimSpace(r.Prompt) == "":
		return "", config.Errorf("say what the task is to do")
	case r.Attempts < 1 || r.Attempts > maxAttempts || r.Attempts < len(r.Models):
		return "", config.Errorf("attempts must be from 1 to %d, and no fewer than the models", maxAttempts)
	case slices.ContainsFunc(r.Models, func(name string) bool { return strings.TrimSpace(name) == "" }):
		return "", config.Errorf("the name of a model is empty")
	}
	if err := p.Dirs.CheckProject(p.Workspace.Root()); err != nil {
		return "", err
	}
	if len(r.Models) == 0 && set.Model == "" && set.Provider == "" && set.BaseURL == "" {
		// There may be no model at all, which the user should learn now, and not when they come back.
		m, err := p.Connect(ctx, set)
		if err != nil {
			return "", err
		}
		m.Close()
	}
	defer p.forgetOldTasks()

	id = tasks.NewID()
	for i := range r.Attempts {
		t := p.newTask(id, r.Prompt)
		t.Until = strings.TrimSpace(r.Until)
		if r.Attempts > 1 {
			t.ID = fmt.Sprint(id, ".", i+1)
		}
		if len(r.Models) > 0 {
			name := strings.TrimSpace(r.Models[i%len(r.Models)])
			t.Chat["model"] = name
			if set.Providers[strings.ToLower(name)] != nil {
				t.Chat["provider"], t.Chat["model"] = name, nil
			}
		}
		release, err := p.Tasks().Create(t)
		if err == nil {
			err = p.launch(ctx, t, set)
			release()
		}
		if err != nil && i > 0 {
			return id, fmt.Errorf("attempt %d did not start, but those before it work on as task %s: %w", i+1, id, errors.Join(err, t.Remove()))
		}
		if err != nil {
			return "", errors.Join(err, t.Remove())
		}
	}
	return id, nil
}

// newTask returns a task with the settings that the user has now, but in auto mode.
func (p *Project) newTask(id, prompt string) *tasks.Task {
	p.mu.Lock()
	defer p.mu.Unlock()
	sources := p.sources.WithChat(config.Values{"mode": string(policy.Auto)})
	return &tasks.Task{Summary: tasks.Summary{ID: id, Prompt: prompt}, Editor: sources.Editor, Flags: sources.Flags, Chat: sources.Chat}
}

// launch starts the process of a task that the caller has claimed, and first copies the project if need be.
func (p *Project) launch(ctx context.Context, t *tasks.Task, set config.Settings) error {
	t.TakeOrders() // They were for an earlier process.
	t.Status, t.Ask = tasks.Running, nil
	if err := t.ReserveSpace(); err != nil {
		return err
	}
	if err := t.Save(); err != nil {
		return err
	}
	if t.Folder == "" {
		box, err := sandbox.New(ctx, p.SandboxConfig(set, memory.NewSessionID()))
		if err != nil {
			return err
		}
		defer box.Close()
		if err := t.MakeCopy(ctx, p.Workspace, box.KeepsLinksApart()); err != nil {
			return fmt.Errorf("cannot copy the project: %w", err)
		}
	}
	return p.options.Spawn(p.Workspace.Root(), t.ID)
}

// ResumeTask has a task go on, with a message if one is given. If it is at work, the message steers it.
// With several attempts, those that were stopped go on, or else the best.
func (p *Project) ResumeTask(ctx context.Context, g tasks.Group, message string) (err error) {
	steered := false
	for _, t := range g {
		if t.Status.Active() && message != "" {
			taken, failure := t.Deliver(ctx, tasks.Order{Message: message})
			steered, err = steered || taken, errors.Join(err, failure)
		}
	}
	if steered || err != nil {
		return err
	}
	chosen := slices.DeleteFunc(slices.Clone(g), func(t *tasks.Task) bool { return t.Status != tasks.Stopped })
	if len(chosen) == 0 {
		chosen = tasks.Group{g.Best()}
	}
	for _, t := range chosen {
		err = errors.Join(err, p.restart(ctx, t, func() error {
			if !t.Applied.IsZero() {
				return fmt.Errorf("task %s has been applied: start another", t.ID)
			}
			t.Message = strings.TrimSpace(t.Message + "\n" + message)
			if t.HasLostCopy() {
				return prepareNewCopy(ctx, t)
			}
			return nil
		}))
	}
	return err
}

// UpdateTask gives a task a new copy of the project, with its changes. The model makes
// again those that conflict with the user's. The task may have been applied, and then undone.
func (p *Project) UpdateTask(ctx context.Context, t *tasks.Task) error {
	return p.restart(ctx, t, func() error { return prepareNewCopy(ctx, t) })
}

// prepareNewCopy removes a task's copy, once all of its work is stored for the next one.
func prepareNewCopy(ctx context.Context, t *tasks.Task) error {
	changes, left, err := t.Changes(ctx)
	if err != nil {
		return err
	}
	if left.TooLarge != nil {
		return fmt.Errorf("a new copy would lack %s, for their size: take them out of %s first", strings.Join(left.TooLarge, ", "), t.Folder)
	}
	if err := cmp.Or(t.SaveChanges(changes), t.SetAside(left.Ignored)); err != nil {
		return err
	}
	t.MustReapply, t.Applied = true, time.Time{}
	if err := t.Save(); err != nil {
		return err
	}
	return t.RemoveCopy()
}

// restart claims a task, has it made ready, and starts its process with any settings that flags now give.
func (p *Project) restart(ctx context.Context, t *tasks.Task, prepare func() error) error {
	set, _, err := p.Settings()
	if err != nil {
		return err
	}
	release, err := t.Claim()
	if err != nil {
		return err
	}
	defer release()
	if err := prepare(); err != nil {
		return err
	}
	flags := config.Values{}
	maps.Copy(flags, t.Flags)
	maps.Copy(flags, p.options.Sources.Flags)
	t.Flags = flags
	maps.DeleteFunc(t.Chat, func(name string, _ any) bool { // These choices would outrank the flags.
		_, given := p.options.Sources.Flags[name]
		return given && name != "mode"
	})
	return p.launch(ctx, t, set)
}

// DiscardTask stops a task, and deletes it with its work.
func (p *Project) DiscardTask(ctx context.Context, g tasks.Group) (err error) {
	if err := g.Stop(ctx); err != nil {
		return err
	}
	for _, t := range g {
		err = errors.Join(err, p.discard(t))
	}
	return err
}

func (p *Project) discard(t *tasks.Task) error {
	release, err := t.Claim()
	if err != nil {
		return err
	}
	err = p.dropCopy(t)
	release() // Windows cannot remove a folder with an open lock.
	if err != nil {
		return err
	}
	return t.Remove()
}

// dropCopy deletes a task's copy, and the session that worked there. Its audit log stays.
func (p *Project) dropCopy(t *tasks.Task) error {
	run, err := p.Store.Claim(t.SessionID)
	if err == nil {
		err = cmp.Or(run.Delete(), p.Store.SetManifest(t.Root(), ""))
		run.Release()
		if err != nil {
			return err
		}
	}
	return t.RemoveCopy()
}

// forgetOldTasks deletes the records of tasks that were applied long ago.
func (p *Project) forgetOldTasks() {
	groups, _ := p.Tasks().List() // What is left is tried again next time.
	for _, t := range slices.Concat(groups...) {
		if !t.Applied.IsZero() && time.Since(t.Applied) > keepApplied && t.Folder == "" {
			_ = p.discard(t)
		}
	}
}

// TaskDiff returns what a task has changed so far as a unified diff, without its secrets.
func (p *Project) TaskDiff(ctx context.Context, t *tasks.Task) (string, error) {
	changes, _, err := t.Changes(ctx)
	if err != nil {
		return "", err
	}
	vault, err := p.scanForSecrets(ctx)
	if err != nil {
		return "", err
	}
	snapshot.LearnSecrets(vault, changes, t.Blobs())
	return snapshot.Describe(p.Workspace, changes, t.Blobs(), vault.Redact)
}

// TaskPatch is [Project.TaskDiff] for git apply.
func (p *Project) TaskPatch(ctx context.Context, t *tasks.Task) (*gitpatch.Patch, error) {
	changes, _, err := t.Changes(ctx)
	if err != nil {
		return nil, err
	}
	vault, err := p.scanForSecrets(ctx)
	if err != nil {
		return nil, err
	}
	snapshot.LearnSecrets(vault, changes, t.Blobs())
	return snapshot.Patch(p.Workspace, changes, t.Blobs(), vault.Redact)
}
