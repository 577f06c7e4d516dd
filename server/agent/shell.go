package agent

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"belay/internal/audit"
	"belay/internal/chat"
	"belay/internal/plain"
	"belay/tools"
)

// runCommand runs a command that has been allowed.
func (t *turn) runCommand(ctx context.Context, call chat.Call, action tools.Action) (tools.Result, error) {
	if err := t.readySandbox(ctx); err != nil {
		return tools.Result{}, err
	}
	if err := t.offerToSave(ctx); err != nil {
		return tools.Result{}, err
	}
	if unsaved := t.workspace.Unsaved(); len(unsaved) > 0 {
		t.notice("The command does not see your unsaved changes in %s.", strings.Join(unsaved, ", "))
	}

	var locked []string // as the command met them
	result, err := t.watched(ctx, call, t.admits(ctx, action.Effects.Command), func(ctx context.Context) (tools.Result, error) {
		locked, t.env.Live = t.locked, &liveOutput{emit: t.Emit, callID: call.ID}
		return action.Run(ctx)
	})
	if result.Failed {
		result.Text += t.offerLocked(ctx, locked, result.Text)
	}
	return result, err
}

// watched runs a command or a server's tool between two looks at the project. Of
// the protected paths that it makes, those that admit accepts may stay.
func (t *turn) watched(ctx context.Context, call chat.Call, admit func(path string) bool, run func(context.Context) (tools.Result, error)) (tools.Result, error) {
	earlier, err := t.beforeCommand(ctx)
	if err != nil {
		return tools.Result{}, fmt.Errorf("not run, as it could not have been undone: %w", err)
	}
	result, err := run(ctx)
	if result.TimedOut > 0 {
		t.stored.record("tool_timeout", audit.Fields{"call": call.ID, "seconds": result.TimedOut.Seconds()})
	}
	result.Text += earlier + t.afterCommand(ctx, admit)
	return result, err
}

// offerToSave asks about the buffers that hold an edit of the agent's together with
// unsaved work of the user's. After a refusal, it asks again only after another edit.
func (t *turn) offerToSave(ctx context.Context) error {
	if !t.workspace.CanSave() {
		return nil
	}
	names := slices.DeleteFunc(t.workspace.Unsaved(), func(name string) bool { return !t.session.edited[name] })
	if clear(t.session.edited); len(names) == 0 {
		return nil
	}
	answer, err := t.Ask(ctx, chat.Ask{
		Title: "Save before the command runs", Detail: strings.Join(names, "\n"), Options: allowOrDeny(),
		Reason: "Commands see only what is saved, and this would save your own changes too.",
	})
	t.stored.record("permission_decision", audit.Fields{"save": names, "allowed": answer.Option == chat.Allow})
	for _, name := range names {
		if path, err := t.workspace.Resolve(name); err == nil && answer.Option == chat.Allow {
			t.workspace.Save(ctx, path)
		}
	}
	return err
}

func (t *turn) beforeCommand(ctx context.Context) (report string, err error) {
	if err := t.awaitSnapshot(ctx); err != nil {
		return "", err
	}
	if report, err = t.recorder.collect(ctx, nil); err != nil {
		return "", err
	}
	if err := t.guard(ctx); err != nil {
		return "", err
	}
	return report, t.recorder.watch()
}

// afterCommand records what commands have changed, and returns what the model
// should know of that.
func (t *turn) afterCommand(ctx context.Context, admit func(path string) bool) string {
	report, err := t.recorder.collect(ctx, admit)
	if err == nil {
		err = t.guard(ctx) // there may be new secrets in the output
	}
	if err != nil {
		t.notice("What the command changed is not on record yet: %v", err)
	}
	t.workspace.Refresh(context.WithoutCancel(ctx))
	return report
}

// maxLiveOutput bounds what one command may pour into a front end.
const maxLiveOutput = 256 << 10

// liveOutput shows a command's output as it comes.
type liveOutput struct {
	emit   func(chat.Event)
	callID string
	sent   int
}

func (o *liveOutput) Write(p []byte) (int, error) {
	if o.sent < maxLiveOutput {
		text := plain.Head(string(p), maxLiveOutput-o.sent)
		if o.sent += len(p); o.sent >= maxLiveOutput {
			text += "\n[The rest is not shown as it comes.]\n"
		}
		o.emit(chat.Event{Type: chat.EventToolOutput, CallID: o.callID, Text: text})
	}
	return len(p), nil
}
