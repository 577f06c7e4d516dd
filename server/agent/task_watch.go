package agent

import (
	"context"
	"errors"
	"io/fs"
	"reflect"
	"slices"
	"sync"
	"time"

	"belay/internal/chat"
	"belay/internal/debuglog"
	"belay/internal/plain"
	"belay/server/agent/events"
	"belay/server/agent/tasks"
)

// watchInterval is how often a front end that stays open looks at the project's tasks.
const watchInterval = 500 * time.Millisecond

// WatchTasks calls changed whenever the project's tasks have, and puts their asks to the
// front end, until ctx ends. An ask that is dismissed stays open for another front end.
func (a *Agent) WatchTasks(ctx context.Context, changed func([]tasks.Summary)) {
	a.watchesTasks.Store(true)
	var dialogs sync.WaitGroup
	defer dialogs.Wait()
	shown := map[int]bool{} // the ids of the asks that were open at the last poll
	last := []tasks.Summary{}
	for ctx.Err() == nil {
		groups, _ := a.Tasks().List() // The next poll tries again.
		now, open := summariesOf(groups), map[int]bool{}
		for _, t := range slices.Concat(groups...) {
			if t.Ask == nil {
				continue
			}
			open[t.Ask.ID] = true
			if !shown[t.Ask.ID] {
				dialogs.Go(func() {
					defer debuglog.Recover(nil)
					_ = a.AskForTask(ctx, t) // If it fails, the task still waits, and its list says so.
				})
			}
		}
		shown = open
		if !reflect.DeepEqual(now, last) {
			last = now
			changed(now)
		}
		_ = tasks.Pause(ctx, watchInterval) // The loop's condition notices the end of ctx.
	}
}

// AskForTask puts the ask of a waiting task to the front end, and passes on any answer. It
// withdraws the ask once the task no longer waits for it, as after an answer from elsewhere.
func (a *Agent) AskForTask(ctx context.Context, t *tasks.Task) error {
	ask := *t.Ask
	ask.Title = "Task " + t.ID + ": " + ask.Title
	asking, withdraw := context.WithCancel(ctx)
	var watch sync.WaitGroup
	watch.Go(func() {
		defer debuglog.Recover(nil)
		defer withdraw()
		awaitEndOfAsk(asking, *t)
	})
	answer, err := a.asks.Ask(asking, events.NewLog(t.SessionID, nil), ask)
	withdraw()
	watch.Wait()
	if errors.Is(err, context.Canceled) && ctx.Err() == nil {
		return nil
	}
	if err != nil || answer == (chat.Answer{}) {
		return err
	}
	return t.Answer(answer)
}

// awaitEndOfAsk returns once a task no longer waits for the ask that it has now, or ctx ends.
func awaitEndOfAsk(ctx context.Context, t tasks.Task) {
	for id := t.Ask.ID; t.Ask != nil && t.Ask.ID == id; {
		if tasks.Pause(ctx, watchInterval) != nil || errors.Is(t.Reload(), fs.ErrNotExist) { // After any other fault, the next poll tries again.
			return
		}
	}
}

// mentionWaitingTasks is for a front end that cannot show an ask between turns.
func (t *turn) mentionWaitingTasks() {
	if a := t.session.agent; a.watchesTasks.Load() || a.origin != nil {
		return
	}
	groups, _ := t.session.project.Tasks().List() // Their own commands report a fault.
	for _, task := range slices.Concat(groups...) {
		if task.Ask != nil {
			t.user.Notify("Task %s waits for you (%s). To answer, run `task answer %[1]s`.", task.ID, plain.Brief(task.Ask.Title+": "+task.Ask.Detail, 100))
		}
	}
}
