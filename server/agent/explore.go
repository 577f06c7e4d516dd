package agent

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"belay/internal/workspace"
	"belay/server/agent/prompt"
)

var errTimeToReport = errors.New("it is time for the report")

// A subAgent is the work for a second loop, which has a conversation of its own and tools
// that only read. It has the turn's policy, and draws on the turn's limits.
type subAgent struct {
	task     string
	progress io.Writer
	// reviews, if set, has the files whose changes it is to review.
	reviews *workspace.Workspace
}

// explore runs a sub-agent for a call, and returns its report. It is called without the lock.
func (t *turn) explore(ctx context.Context, task string, progress io.Writer) (string, error) {
	t.record.LockForTurn()
	defer t.record.Unlock()
	return t.runSubAgent(ctx, subAgent{task: task, progress: progress})
}

func (t *turn) runSubAgent(ctx context.Context, work subAgent) (report string, err error) {
	sub := &loop{record: t.record.ForSubAgent(), user: t.user.ForSubAgent(work.progress), model: t.model, spentElsewhere: t.spentElsewhere}
	sub.gate = t.gate.ForSubAgent(sub.record, sub.user)
	role := prompt.Explorer
	if work.reviews != nil {
		role, sub.gate.Env.Workspace = prompt.Reviewer, work.reviews
	}
	sub.prompt, err = t.prompt.ForSubAgent(role, work.task, sub.record, sub.gate.Tools, sub.gate.Env)
	if err != nil {
		return "", err
	}
	sub.beforeStep = func(context.Context) error {
		if sub.overspent() || sub.model.steps >= t.settings.MaxTurns {
			return fmt.Errorf("the sub-agent was stopped. %s", sub.limitReached(sub.model.steps).text)
		}
		if err := sub.prompt.Instruct(sub.gate.TakeTouched()); err != nil {
			return err
		}
		// The last call that the limits or the window allow is kept for the report.
		if sub.limitReached(sub.model.steps+1) != nil || sub.prompt.NearlyFull() {
			return errTimeToReport
		}
		return nil
	}

	report, err = sub.run(ctx)
	if reached, ok := errors.AsType[*limit](err); ok && reached.cut != "" {
		report, err = report+"\n[The sub-agent's report was cut off here.]", nil
	}
	if errors.Is(err, errTimeToReport) {
		report, err = sub.askForReport(ctx, "Call no more tools. Report what you have found.")
	}
	if err == nil && strings.TrimSpace(report) == "" {
		err = errors.New("the sub-agent ended without a report: look for yourself")
	}
	return report, err
}
