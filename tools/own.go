package tools

import (
	"context"
	"time"

	"belay/internal/plain"
	"belay/internal/policy"
)

// OwnCommand returns the action for a command of the user's own, such as a check or a hook. It
// runs in the sandbox with no further right, so its text needs no analysis.
func (e *Env) OwnCommand(script string, readOnly bool, timeout time.Duration) Action {
	effect := &policy.Command{Script: script, ReadOnly: readOnly && e.Shell.Confined}
	return Action{
		Title:   "Run " + plain.Brief(script, 100),
		Effects: policy.Effects{Command: effect},
		Run: func(ctx context.Context) (Result, error) {
			return e.execute(ctx, e.newRun(e.forSandbox(effect, false), effect, timeout))
		},
	}
}
