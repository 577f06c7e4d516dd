package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"

	"belay/internal/audit"
	"belay/internal/chat"
	"belay/internal/config"
	"belay/internal/debuglog"
	"belay/internal/policy"
	"belay/memory"
	"belay/server/agent/tasks"
)

// A helper does one job of a call to delegate. It is a task that runs in its parent's process, in the
// parent's mode and under its rules and limits. So each of its changes has passed the gate by
// the time that they are merged, and work that cannot be merged stays as a task.
type helper struct {
	worker
	release func()
	state   memory.State
	err     error
}

// delegate has helpers do some jobs side by side, merges their work, and returns their reports.
func (t *turn) delegate(ctx context.Context, jobs []string, progress io.Writer) (report string, err error) {
	if t.mode() == policy.Plan {
		return "", errors.New("helpers cannot write in plan mode: use explore")
	}
	var helpers []*helper
	defer func() {
		for _, h := range helpers {
			h.release()
		}
	}()
	tally := &tally{cost: make([]float64, len(jobs)), before: t.spent()}
	for i, job := range jobs {
		h, err := t.newHelper(ctx, job, len(jobs))
		if err != nil {
			return "", err
		}
		h.observe, h.origin.spentElsewhere = tally.observer(i, progress), func() float64 { return tally.without(i) }
		helpers = append(helpers, h)
	}

	t.record.Unlocked(func() {
		var working sync.WaitGroup
		defer working.Wait()
		for _, h := range helpers {
			working.Go(func() {
				defer debuglog.Recover(&h.err)
				h.state, h.err = h.run(ctx)
			})
		}
	})
	var reports []string
	for i, h := range helpers {
		t.countHelper(h)
		reports = append(reports, fmt.Sprintf("Helper %d: %s\n%s", i+1, t.mergeHelper(ctx, h), h.task.Text))
	}
	t.user.Emit(chat.Event{Type: chat.EventUsage, Usage: new(t.record.Usage), Window: t.prompt.Window()})
	return strings.Join(reports, "\n\n"), ctx.Err()
}

// newHelper makes a task for a job, with a share of the calls that the session has left.
func (t *turn) newHelper(ctx context.Context, job string, sharers int) (_ *helper, err error) {
	p, r := t.session.project, t.record
	h := &helper{worker: worker{task: p.newTask(tasks.NewID(), job), options: p.options, choices: p.choices}}
	if h.release, err = p.Tasks().Create(h.task); err != nil {
		return nil, err
	}
	h.release = sync.OnceFunc(h.release)
	r.Unlocked(func() { err = h.task.MakeCopy(ctx, p.Workspace, t.gate.Sandbox.KeepsLinksApart()) })
	if err != nil {
		h.release()
		return nil, errors.Join(err, h.task.Remove())
	}
	r.Log("helper_started", audit.Fields{"task": h.task.ID, "job": job})

	calls, tokens := max(t.gate.CallsLeft()/sharers, 1), max((t.settings.MaxUnpricedTokens-r.Unpriced)/sharers, 1)
	h.origin.adjust = func(set *config.Settings) {
		set.MaxToolCalls, set.MaxUnpricedTokens, set.ApprovePlan = calls, tokens, false
	}
	rules, excused, tainted := slices.Clone(r.Rules), slices.Clone(r.Excused), r.Tainted
	h.origin.inherit = func(s *memory.State) { s.Rules, s.Excused, s.Tainted, s.HasRead = rules, excused, tainted, true }
	h.dialog = func(ctx context.Context, ask chat.Ask) (chat.Answer, error) {
		ask.Title, ask.CallID, ask.Edits = "A helper: "+ask.Title, "", nil
		answer, err := t.user.AskUnlocked(ctx, ask)
		if errors.Is(err, chat.ErrNoOne) {
			t.user.NoteUnanswered()
		}
		return answer, err
	}
	return h, nil
}

// countHelper counts what a helper has used and read as the session's.
func (t *turn) countHelper(h *helper) {
	r := t.record
	stored, _, _ := t.session.project.Store.Find(h.task.SessionID) // There is none if no turn began.
	r.Usage.Add(h.task.Usage)
	r.ToolCalls, r.ModelCalls, r.Unpriced = r.ToolCalls+stored.ToolCalls, r.ModelCalls+stored.ModelCalls, r.Unpriced+h.state.Unpriced
	r.Tainted = r.Tainted || h.state.Tainted
	r.Log("helper_ended", audit.Fields{"task": h.task.ID, "session": h.task.SessionID, "status": string(h.task.Status)})
}

// mergeHelper merges the work of a helper that has finished, and says what became of it.
func (t *turn) mergeHelper(ctx context.Context, h *helper) string {
	s, task := t.session, h.task
	err := cmp.Or(h.err, ctx.Err())
	switch {
	case err != nil:
	case task.Status != tasks.Done:
		err = errors.New("it did not finish")
	case t.mode() == policy.Plan:
		err = errors.New("the user has chosen plan mode")
	}
	var report string
	if err == nil {
		report, err = s.merge(ctx, task, s.checkpoints.JournalStored)
	}
	if conflict, ok := errors.AsType[*ConflictError](err); ok {
		err = errors.New("it conflicts with other changes in " + strings.Join(conflict.Files, ", "))
	}
	h.release()
	if task.Folder == "" && task.Aside == "" || err != nil && h.err == nil && len(task.Changed) == 0 {
		_ = s.project.discard(task) // If that fails, the user sees it in the list.
		return cmp.Or(report, fmt.Sprint(err, ", and changed nothing."))
	}
	if err == nil {
		return report
	}
	t.user.Notify("A helper's work was not merged, as %v. It is kept as task %s.", err, task.ID)
	diff, _ := s.project.TaskDiff(ctx, task) // The reason is worth more than the diff.
	return fmt.Sprintf("Not merged, as %v. Its changes were:\n%s", err, diff)
}

// A tally adds up what helpers cost, as they share one limit.
type tally struct {
	mu     sync.Mutex
	before float64
	cost   []float64
}

// observer returns the function that takes a helper's events, and shows its calls as progress.
func (t *tally) observer(helper int, progress io.Writer) func(chat.Event) {
	return func(e chat.Event) {
		t.mu.Lock()
		defer t.mu.Unlock()
		switch e.Type {
		case chat.EventUsage:
			t.cost[helper] = e.Usage.CostUSD
		case chat.EventToolCall, chat.EventRetry:
			fmt.Fprintf(progress, "%d: %s\n", helper+1, e.Text)
		}
	}
}

// without returns what the session has cost, but for one helper.
func (t *tally) without(helper int) float64 {
	t.mu.Lock()
	defer t.mu.Unlock()
	sum := t.before - t.cost[helper]
	for _, cost := range t.cost {
		sum += cost
	}
	return sum
}
