package gate

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"belay/internal/audit"
	"belay/internal/chat"
	"belay/internal/policy"
	"belay/internal/snapshot"
	"belay/server/agent/user"
	"belay/tools"
)

// Checkpoints records what commands change. It is all that the gate knows of a checkpoint.Recorder.
type Checkpoints interface {
	// These come before a command.
	AwaitSnapshot(context.Context) error
	DistrustGit()
	WatchCommand(admit func(path string) bool, traced bool) error
	// These come after it.
	Watching() bool
	Collect(context.Context) (report string, err error)
	LastChanged() []string
	// These find the paths that need guarding.
	Rescan(context.Context) (report string, err error)
	Survey() snapshot.Survey
}

// runCommand runs a command that has been permitted.
func (g *Gate) runCommand(ctx context.Context, inv *invocation) (tools.Result, error) {
	if err := g.pullImage(ctx); err != nil {
		return tools.Result{}, err
	}
	g.Env.Workspace.Autosave(ctx)
	if err := g.offerToSave(ctx); err != nil {
		return tools.Result{}, err
	}
	if unsaved := g.Env.Workspace.Unsaved(); len(unsaved) > 0 {
		g.User.Notify("The command does not see your unsaved changes in %s.", strings.Join(unsaved, ", "))
	}
	if inv.action.Effects.Command.ReadOnly {
		return g.runReadOnly(ctx, inv)
	}
	if g.SeparateLinks != nil && (inv.action.Effects.Command.Unsandboxed || !g.Sandbox.KeepsLinksApart()) {
		var err error
		if g.Record.Unlocked(func() { err = g.SeparateLinks(ctx) }); err != nil {
			return tools.Result{}, err
		}
	}
	if g.mayDestroyGit(inv.action.Effects.Command) {
		g.Checkpoints.DistrustGit()
	}
	result, err := g.runWatched(ctx, inv, g.admitted(ctx, inv.action.Effects.Command))
	if result.Failed {
		result.Text += g.offerToUnlock(ctx, inv.locked, result.Text)
	}
	return result, err
}

// runReadOnly runs a command that cannot change the project, and so needs no snapshot. The
// scan before it finds new secrets to mask.
func (g *Gate) runReadOnly(ctx context.Context, inv *invocation) (result tools.Result, err error) {
	earlier, err := g.Checkpoints.Rescan(ctx)
	if err == nil {
		err = g.UpdateGuard(ctx)
	}
	if err == nil {
		err = g.permitAgain(ctx, inv)
	}
	if err != nil {
		return result, fmt.Errorf("not run: %w", err)
	}
	result, err = g.runUnlocked(ctx, inv)
	result.Text += earlier
	return result, err
}

// runUnlocked runs an invocation's action, and lets other operations on the session go on meanwhile.
func (g *Gate) runUnlocked(ctx context.Context, inv *invocation) (result tools.Result, err error) {
	g.Record.Unlocked(func() { result, err = inv.action.Run(ctx) })
	for _, notice := range g.Sandbox.Notices() {
		g.User.NotifyOnce("The sandbox " + notice + ".")
	}
	if result.TimedOut > 0 {
		g.Record.Log("tool_timeout", audit.Fields{"call": inv.call.ID, "seconds": result.TimedOut.Seconds()})
	}
	return result, err
}

// mayDestroyGit reports whether a command could take from git what undo is counting on.
// Other writes to git leave what they drop in the repository for weeks.
func (g *Gate) mayDestroyGit(command *policy.Command) bool {
	removesObjects := func(word string) bool { return strings.Contains(command.Script, word) }
	return !g.Sandbox.Confined() || command.Unsandboxed ||
		command.GitWrite() && (command.Report.GitShared || slices.ContainsFunc([]string{"gc", "prune", "repack", "maintenance", "filter-"}, removesObjects))
}

// runWatched runs a command or an MCP tool between two scans of the project. Of the
// protected paths that it creates, those that admit accepts may stay.
func (g *Gate) runWatched(ctx context.Context, inv *invocation, admit func(path string) bool) (result tools.Result, err error) {
	const unsafe = "not run, as it could not have been undone: %w"
	if err := g.Checkpoints.AwaitSnapshot(ctx); err != nil {
		return result, fmt.Errorf(unsafe, err)
	}
	if err := g.permitAgain(ctx, inv); err != nil {
		return result, err
	}
	earlier, err := g.collect(ctx)
	if err == nil {
		err = g.Checkpoints.WatchCommand(admit, inv.action.Effects.Command != nil)
	}
	if err != nil {
		return result, fmt.Errorf(unsafe, err)
	}

	inv.locked = g.locked
	problemsSince := g.Env.Workspace.WatchProblems(ctx)
	result, err = g.runUnlocked(ctx, inv)
	result.Text += earlier + g.afterCommand(ctx)
	// Letting go of the lock costs a commit, so it is done only if there is something to wait for.
	if changed := g.Checkpoints.LastChanged(); problemsSince != nil && len(changed) > 0 && ctx.Err() == nil {
		g.Record.Unlocked(func() { result.Text += tools.ReportProblems(problemsSince(changed)) })
	}
	return result, err
}

// CollectBackground records what background commands have changed, if any are at work,
// and returns what the model should know of that.
func (g *Gate) CollectBackground(ctx context.Context) string {
	if g.Checkpoints == nil || !g.Checkpoints.Watching() {
		return ""
	}
	return g.afterCommand(ctx)
}

func (g *Gate) afterCommand(ctx context.Context) string {
	report, err := g.collect(ctx)
	if err != nil {
		g.User.Notify("What the command changed is not on record yet: %v", err)
	}
	g.Env.Workspace.Refresh(context.WithoutCancel(ctx))
	return report
}

// collect scans the project for changes, and for new secrets and protected paths.
func (g *Gate) collect(ctx context.Context) (report string, err error) {
	report, err = g.Checkpoints.Collect(ctx)
	if err != nil {
		return report, err
	}
	return report, g.UpdateGuard(ctx)
}

// pullImage pulls the sandbox's image, if it lacks one and the user agrees.
func (g *Gate) pullImage(ctx context.Context) error {
	image := g.Sandbox.MissingImage()
	if image == "" {
		return nil
	}
	_, err := g.User.Permit(ctx, user.Request{
		Ask: chat.Ask{Title: "Pull an image for the sandbox", Detail: image},
		Why: "the image " + image + " must be pulled first", Lift: "--image with one that is present", Audit: audit.Fields{"pull": image},
	})
	if err != nil {
		return err
	}
	g.Record.Unlocked(func() { err = g.Sandbox.Pull(ctx, func(line string) { g.User.Notify("%s", line) }) })
	if err != nil {
		return fmt.Errorf("pulling %s: %w", image, err)
	}
	return nil
}

// offerToSave asks about the buffers that hold an edit of the agent's together with
// unsaved work of the user's. After a refusal, it asks again only after another edit.
func (g *Gate) offerToSave(ctx context.Context) error {
	ws := g.Env.Workspace
	if !ws.CanSave() {
		return nil
	}
	names := slices.DeleteFunc(ws.Unsaved(), func(name string) bool { return !g.Edited[name] })
	clear(g.Edited)
	if len(names) == 0 {
		return nil
	}
	answer, err := g.User.Permit(ctx, user.Request{
		Ask: chat.Ask{
			Title: "Save before the command runs", Detail: strings.Join(names, "\n"),
			Reason: "Commands see only what is saved, and this would save your own changes too.",
		},
		Why: "files would be saved", Audit: audit.Fields{"save": names},
	})
	if answer == chat.Deny { // The command runs all the same.
		return g.Record.LogErr()
	}
	if err != nil {
		return err
	}
	for _, name := range names {
		if path, err := ws.Resolve(name); err == nil {
			ws.Save(ctx, path)
		}
	}
	return nil
}
