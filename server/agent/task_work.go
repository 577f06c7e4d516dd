package agent

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"time"

	"belay/internal/chat"
	"belay/internal/clone"
	"belay/internal/config"
	"belay/internal/debuglog"
	"belay/internal/snapshot"
	"belay/memory"
	"belay/server/agent/tasks"
)

// An origin ties an agent that works in a copy to the project that was copied.
type origin struct {
	// project has the settings, rules, notes and caches.
	project string
	// objects is the folder of the project's repository that the copy's reads.
	objects string
	// spentElsewhere returns the cost of others that counts against the same limit.
	spentElsewhere func() float64
	// separateLinks makes the copy safe for a command whose writes would pass through hard links.
	separateLinks func(context.Context) error
	// adjust, if set, changes the settings, and inherit the state of a new session.
	adjust  func(*config.Settings)
	inherit func(*memory.State)
}

// WorkOnTask is the life of a task's process. It calls started once others can see that it lives.
func (p *Project) WorkOnTask(ctx context.Context, id string, started func()) error {
	g, err := p.Tasks().Find(id)
	if err != nil {
		return err
	}
	t := g[0]
	release, err := t.ClaimAsWorker()
	if err != nil {
		return err
	}
	defer release()
	started()

	options := p.options
	options.Sources.Editor, options.Sources.Flags, options.Sources.Chat = t.Editor, t.Flags, t.Chat
	w := &worker{task: t, options: options, origin: origin{spentElsewhere: func() float64 { return p.spentByOtherAttempts(id) }}}
	_, err = w.run(ctx)
	return err
}

// spentByOtherAttempts returns what a task's other attempts have cost.
func (p *Project) spentByOtherAttempts(id string) (cost float64) {
	group, _, isAttempt := strings.Cut(id, ".")
	if isAttempt {
		g, _ := p.Tasks().Find(group) // Those that have been discarded no longer count.
		for _, t := range slices.DeleteFunc(g, func(t *tasks.Task) bool { return t.ID == id }) {
			cost += t.Usage.CostUSD
		}
	}
	return cost
}

// A worker runs a task's turn, and is its front end.
type worker struct {
	options Options
	origin  origin
	// A helper's worker shares its parent's choices, and passes asks and events on.
	choices *choices
	dialog  func(context.Context, chat.Ask) (chat.Answer, error)
	observe func(chat.Event)

	mu      sync.Mutex // guards the rest
	task    *tasks.Task
	events  *json.Encoder
	answers chan chat.Answer // for the open ask
	fault   error            // the first failure to store the record
}

// run does the task's work, and stores how that ended. It returns the session's state.
func (w *worker) run(ctx context.Context) (state memory.State, err error) {
	t := w.task
	file, err := t.AppendEvents()
	if err != nil {
		return state, w.finish(ctx, NewOutcome("", "", err))
	}
	defer file.Close()
	w.events = json.NewEncoder(file)

	a := New(t.Workspace(), w, w.options)
	w.origin.project, w.origin.objects, w.origin.separateLinks = t.Project, t.Objects, w.separateLinks
	a.origin, a.choices, a.options.Folder = &w.origin, cmp.Or(w.choices, a.choices), t.Root()
	outcome := w.converse(ctx, a)
	closeErr := a.Close() // Background commands end here, so the copy is now at rest.
	if closeErr != nil && outcome.Err == nil {
		outcome = NewOutcome(outcome.SessionID, "", closeErr)
	}
	_, state, _ = a.Store.Find(outcome.SessionID) // There is none if no turn began.
	return state, w.finish(context.WithoutCancel(ctx), outcome)
}

func (w *worker) converse(ctx context.Context, a *Agent) (outcome Outcome) {
	var failure error
	defer func() {
		if failure != nil {
			outcome = NewOutcome("", "", failure)
			w.Emit(outcome.Event())
		}
	}()
	defer debuglog.Recover(&failure)
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	s, message, failure := w.prepare(ctx, a)
	if failure != nil {
		return outcome
	}

	until, ended := w.task.Until, make(chan Outcome)
	send := func(in Input) {
		in.Until, in.ByModel = until, w.dialog != nil
		wait := s.Send(ctx, in)
		go func() { ended <- wait() }()
	}
	first := Input{Text: message}
	if diff := w.task.ConflictDiff; diff != "" {
		first.Excerpts = []Excerpt{{Label: "your changes that conflict", Text: diff}}
	}
	send(first)
	for open := 1; open > 0; { // A late message may start another turn.
		select {
		case outcome = <-ended:
			open--
		case <-time.After(tasks.Poll):
		}
		for _, order := range w.task.TakeOrders() {
			switch {
			case order.Stop:
				stop()
			case order.Message != "":
				open++
				send(Input{Text: order.Message})
			default:
				w.answer(order)
			}
		}
	}
	return outcome
}

// prepare gets the copy and the session ready, and returns the message to begin with.
func (w *worker) prepare(ctx context.Context, a *Agent) (s *Session, message string, err error) {
	t := w.task
	if t.Base == "" {
		if err := t.TakeBase(ctx); err != nil {
			return nil, "", err
		}
	}
	if t.MustReapply {
		if err := reapplyChanges(ctx, t); err != nil {
			return nil, "", err
		}
	}
	message = cmp.Or(t.Message, "Go on where you stopped.")
	if t.SessionID != "" {
		s, err = a.Use(t.SessionID)
	}
	if s == nil && (err == nil || errors.Is(err, memory.ErrNotFound)) {
		message = strings.TrimSpace(t.Prompt + "\n" + t.Message)
		s, err = a.Use("")
	}
	if err != nil {
		return nil, "", err
	}
	t.SessionID = s.ID()
	return s, message, t.Save()
}

// reapplyChanges makes a task's saved changes in its new copy, and leaves those that conflict to the model.
func reapplyChanges(ctx context.Context, t *tasks.Task) error {
	ws, blobs := t.Workspace(), t.Blobs()
	changes, _, err := t.Changes(ctx)
	if err != nil {
		return err
	}
	changes, err = snapshot.Relocation{From: t.Project, To: t.Root()}.ChangesAndLinks(changes, blobs)
	if err != nil {
		return err
	}
	rebased, conflicts, err := snapshot.Rebase(ws, changes, blobs, blobs)
	if err == nil {
		err = failures(snapshot.Replay(ctx, ws, rebased, blobs, ""))
	}
	if err != nil {
		return err
	}
	left := slices.DeleteFunc(changes, func(c snapshot.Change) bool { return !slices.Contains(conflicts, c.Path) })
	// The model may fail to make them again, and a diff does not hold a binary file.
	if err := t.SetAside(snapshot.Relocation{From: t.Root(), To: t.Project}.Changes(left)); err != nil {
		return err
	}
	diff, err := snapshot.Describe(ws, left, blobs, func(text string) string { return text }) // A message is redacted when it is sent.
	if err != nil {
		return err
	}
	t.MustReapply, t.ConflictDiff = false, diff
	t.Message = strings.TrimSpace(t.Message + "\nThe project has changed, and your copy now has those changes too. Installed packages and ignored files are again as in the project. Check that your work still holds.")
	if diff != "" {
		t.Message += " Your attached changes conflict with the user's, and are not in the files. Read those again and make your changes anew, keeping the user's."
	}
	return t.Save()
}

func failures(outcomes []snapshot.Outcome) (err error) {
	for _, o := range outcomes {
		err = errors.Join(err, o.Err)
	}
	return err
}

// finish stores a task's result.
func (w *worker) finish(ctx context.Context, o Outcome) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	t := w.task
	changes, _, err := t.Changes(ctx)
	if err == nil {
		err = t.SaveChanges(changes)
	}
	if err = cmp.Or(w.fault, err); err != nil {
		o = NewOutcome(o.SessionID, "", fmt.Errorf("cannot store the task's result, which is in %s: %w", t.Folder, err))
	}
	t.StopReason, t.Text, t.Check, t.Ask, t.BadSettings = o.StopReason, o.Text, o.Check, nil, config.IsError(o.Err)
	if t.Check != nil { // The turn knows only of its own changes.
		t.Check.ChangedTests = testsAmong(t.Changed, t.Until)
	}
	switch {
	case o.StopReason == chat.StopCancelled:
		t.Status = tasks.Stopped
	case o.StopReason != chat.StopDone:
		t.Status = tasks.Failed
	case t.Check != nil:
		t.Status = tasks.Passed
	default:
		t.Status = tasks.Done
	}
	return t.SaveResult()
}

// separateLinks gives the copy files of its own in place of its hard links, if it still has those.
func (w *worker) separateLinks(ctx context.Context) error {
	w.mu.Lock()
	linked, root := w.task.Linked, w.task.Root()
	w.mu.Unlock()
	if !linked {
		return nil
	}
	if err := clone.Separate(ctx, root); err != nil {
		return fmt.Errorf("not run, as it could have changed the user's own files through hard links: %w", err)
	}
	w.update(func(t *tasks.Task) { t.Linked = false })
	return nil
}

// update changes the record, and stores it.
func (w *worker) update(change func(*tasks.Task)) {
	w.mu.Lock()
	defer w.mu.Unlock()
	change(w.task)
	w.fault = cmp.Or(w.fault, w.task.Save())
}

// Emit stores an event for those who attach, and keeps the record up to date.
func (w *worker) Emit(e chat.Event) {
	switch e.Type {
	case chat.EventStart:
		w.update(func(t *tasks.Task) { t.Model = e.Model })
	case chat.EventMessage:
		w.update(func(t *tasks.Task) { t.Message, t.ConflictDiff = "", "" })
	case chat.EventUsage:
		w.update(func(t *tasks.Task) { t.Usage = *e.Usage })
	}
	if w.observe != nil {
		w.observe(e)
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if e.Type.Basic() {
		_ = w.events.Encode(e) // The transcript has what matters.
	}
}

// Ask has the task wait for an answer from any front end. At a limit it ends instead, as a script's run would.
func (w *worker) Ask(ctx context.Context, ask chat.Ask) (chat.Answer, error) {
	switch {
	case ask.Limit:
		return chat.Answer{}, chat.ErrNoOne
	case w.dialog != nil:
		return w.dialog(ctx, ask)
	}
	answers := make(chan chat.Answer, 1)
	ask.ID = 1 + rand.N(1<<30) // An answer to an earlier process's ask must not fit this one.
	w.update(func(t *tasks.Task) { t.Status, t.Ask, w.answers = tasks.Waiting, &ask, answers })
	defer w.update(func(t *tasks.Task) { t.Status, t.Ask = tasks.Running, nil })
	select {
	case answer := <-answers:
		return answer, nil
	case <-ctx.Done():
		return chat.Answer{}, ctx.Err()
	}
}

func (w *worker) answer(order tasks.Order) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if ask := w.task.Ask; ask != nil && ask.ID == order.AskID && len(w.answers) == 0 {
		w.answers <- order.Answer
	}
}
