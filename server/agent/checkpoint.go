package agent

import (
	"context"
	"slices"

	"belay/internal/workspace"
	"belay/sandbox"
	"belay/tools"
)

// journal adds an edit to the turn's checkpoint before it is made.
func (t *turn) journal(deltas []workspace.Delta) (retract func(), err error) {
	var changes []workspace.Change
	for _, d := range deltas {
		c, err := d.Store(t.blobs)
		if err != nil {
			return nil, err
		}
		changes = append(changes, c)
	}
	before := t.checkpoint
	if err := t.keep(changes); err != nil {
		return nil, err
	}
	return func() {
		// If this fails, no harm is done: undo skips a change that was never made.
		t.checkpoint = before
		_ = t.stored.CommitCheckpoint(before)
	}, nil
}

// keep adds changes to the turn's checkpoint, durably.
func (t *turn) keep(changes []workspace.Change) error {
	next := t.checkpoint
	next.Changes = slices.Concat(next.Changes, changes)
	if err := t.blobs.Sync(); err != nil {
		return err
	}
	if err := t.stored.CommitCheckpoint(next); err != nil {
		return err
	}
	t.checkpoint = next
	return nil
}

// watched runs a command between two looks at the project.
func (t *turn) watched(ctx context.Context, run func(context.Context) (tools.Result, error)) (tools.Result, error) {
	if err := t.inspect(ctx); err != nil {
		return tools.Result{}, err
	}
	result, err := run(ctx)
	if err != nil {
		return result, err
	}
	return result, t.inspect(context.WithoutCancel(ctx))
}

// inspect learns the project's secrets, and works out how commands may see it.
func (t *turn) inspect(ctx context.Context) error {
	survey, err := t.workspace.Survey(ctx)
	if err != nil {
		return err
	}
	t.env.View = sandbox.View{ReadOnly: survey.Protected, Masked: t.mask(ctx, survey.Dotenv)}
	return nil
}

// mask learns the secrets in .env files, and returns what commands see of those
// that hold any and are not tracked.
func (t *turn) mask(ctx context.Context, paths []string) map[string][]byte {
	masked := map[string][]byte{}
	for _, path := range paths {
		f, err := t.workspace.ReadSaved(path)
		if err != nil {
			continue // then no command can read it either
		}
		t.vault.Learn([]byte(f.Text))
		if hidden := t.vault.Redact(f.Text); hidden != f.Text && !t.set.UnmaskDotenv && !t.workspace.Tracked(ctx, f.Path) {
			f.Text = hidden
			masked[f.Path] = f.Bytes()
		}
	}
	return masked
}
