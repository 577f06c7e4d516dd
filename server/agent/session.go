package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"belay/internal/chat"
	"belay/internal/config"
	"belay/internal/policy"
	"belay/memory"
	"belay/server/agent/checkpoint"
	"belay/server/agent/events"
	"belay/server/agent/history"
	"belay/server/agent/prompt"
	"belay/server/agent/record"
	"belay/server/agent/user"
	"belay/tools"
)

type (
	// An Input is a message from the user.
	Input = prompt.Input
	// An Attachment is something that the user shows the model with a message.
	Attachment = prompt.Attachment
	// An Excerpt is a text that goes with a message, and is no file's.
	Excerpt = prompt.Excerpt
	// An EditorState is where the user is as they send a message.
	EditorState = prompt.EditorState
	// A Resource is one of an MCP server's that the user shows the model.
	Resource = prompt.Resource
	// A ServerPrompt is the chat command for an MCP server's prompt.
	ServerPrompt = prompt.ServerPrompt
)

// A Session is one conversation, with its changes and its event log. It is safe for
// concurrent use.
//
// Its state is guarded by the lock in its record. It claims the stored session only while
// it has work, so an idle editor keeps nobody else from resuming or undoing it.
type Session struct {
	id      string
	agent   *Agent
	project *Project
	log     *events.Log
	jobs    tools.Jobs

	// These need the record's lock.
	record      *record.Record
	user        *user.User
	checkpoints *checkpoint.Recorder
	history     *history.History
	resources   resources
	seen        *tools.Seen
	edited      map[string]bool
	started     bool // it has had a turn since it was opened or left

	jobWatchers sync.WaitGroup

	// mu guards the queue of work, so that the user's messages never wait for the state.
	// Nothing else is locked or awaited while it is held.
	mu      sync.Mutex
	turn    *turn         // the latest, until it has ended
	drained chan struct{} // closed when all work that is queued so far is over
	// working ends with the next Cancel, and with it all work that was begun before.
	working    context.Context
	cancelWork context.CancelFunc
	lastSent   Input // the latest message: see [Session.noteSent]
	left       bool  // the user has moved to another session
}

func newSession(a *Agent, id string, stored bool, dirs []string) *Session {
	p := a.forSession(dirs)
	s := &Session{id: id, agent: a, project: p, seen: tools.NewSeen(), edited: map[string]bool{}, drained: make(chan struct{})}
	close(s.drained)
	s.working, s.cancelWork = context.WithCancel(context.Background())
	s.log = events.NewLog(id, s.rebuildEvents)
	s.record = record.New(p.Store, id, p.Workspace.Root(), p.Dirs.AuditLog(id), stored)
	s.user = user.New(s.log, a.asks, s.record)
	s.checkpoints = checkpoint.NewRecorder(p.Workspace, p.Store, p.blobs, s.record, s.user, &s.jobs)
	s.history = history.New(id, p.Workspace, p.Store, p.blobs, s.record, s.user)
	return s
}

// ID returns the session's id.
func (s *Session) ID() string { return s.id }

// Send starts a turn with a message, or steers the turn that is running. It returns at
// once. The turn ends with a done event, or when ctx does. A message that replaces another is
// sent only when wait is called.
func (s *Session) Send(ctx context.Context, in Input) (wait func() Outcome) {
	if err := in.Check(); err != nil {
		refused := s.refuse(err)
		return func() Outcome { return refused }
	}
	if in.Replaces != nil {
		return func() Outcome { return s.resend(ctx, in) }
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	t := s.turn
	if t == nil || !t.listening || t.stopped() != nil {
		t = s.queueTurn(ctx, (*turn).converse, true)
		t.inbox, s.lastSent = []Input{in}, in
		return t.wait
	}
	t.inbox = append(t.inbox, in)
	return func() Outcome {
		select {
		case <-t.done:
			shared := t.outcome
			shared.Steered, shared.Notes = true, nil // The notes are offered once.
			return shared
		case <-ctx.Done():
			return Outcome{SessionID: s.id, StopReason: chat.StopCancelled, Steered: true}
		}
	}
}

// Compact replaces the earlier conversation by a summary. It fails during a turn.
func (s *Session) Compact(ctx context.Context) (string, error) {
	s.mu.Lock()
	if s.turn != nil {
		s.mu.Unlock()
		return "", errTurnRunning
	}
	t := s.queueTurn(ctx, (*turn).compact, false)
	s.mu.Unlock()
	o := t.wait()
	if o.StopReason == chat.StopCancelled {
		return "", context.Canceled
	}
	return o.Text, o.Err
}

var errTurnRunning = errors.New("a turn is running: wait for it to end, or stop it")

// Cancel stops the session's turns and any undo, and returns at once. The channel is closed
// when the turns have ended.
func (s *Session) Cancel() <-chan struct{} {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.cancelWork()
	if s.turn != nil {
		s.turn.cancel() // The other way takes a moment, in which a message could still join the turn.
	}
	s.working, s.cancelWork = context.WithCancel(context.Background())
	return s.drained
}

// Busy reports whether a turn is running.
func (s *Session) Busy() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.turn != nil
}

// HasJobs reports whether any background command is running.
func (s *Session) HasJobs() bool { return s.jobs.Running() > 0 }

// SetMode chooses the mode for all of the agent's sessions, and returns it by its proper
// name. A running turn follows it from its next action on.
func (s *Session) SetMode(name string) (policy.Mode, error) {
	mode, err := s.project.chooseMode(name)
	if err != nil {
		return "", err
	}
	for _, other := range s.agent.OpenSessions() {
		if other == s || other.Busy() {
			other.log.Publish(chat.Event{Type: chat.EventSettings, Mode: string(mode)})
		}
		// They are not stopped, as a user may only be passing through the modes, with a server running.
		if jobs := other.jobs.List(); mode == policy.Plan && jobs != nil {
			text := "Plan mode does not stop these background commands, which may still change files. To end them, ask the model to stop them:\n"
			other.log.Publish(chat.Event{Type: chat.EventNotice, Text: text + strings.Join(jobs, "\n")})
		}
	}
	return mode, nil
}

// SetModel chooses the model for all turns that this agent starts later, and returns its
// full name. Without a provider, the one in use stays. Without a name, the provider chooses.
func (s *Session) SetModel(ctx context.Context, provider, name string) (string, error) {
	choice := config.Values{"model": nil}
	if name != "" {
		choice["model"] = name
	}
	if provider != "" {
		choice["provider"] = provider
	}
	set, _, err := s.project.settingsWith(choice)
	if err != nil {
		return "", err
	}
	m, err := s.project.Connect(ctx, set)
	if err != nil {
		return "", err
	}
	defer m.Close()
	s.project.remember(choice)
	s.log.Publish(chat.Event{Type: chat.EventSettings, Model: m.String()})
	return m.String(), nil
}

// SetEffort chooses the reasoning effort for all turns that this agent starts later. An empty
// level leaves it to the model's server.
func (s *Session) SetEffort(level string) error {
	choice := config.Values{"reasoning-effort": level}
	_, _, err := s.project.settingsWith(choice)
	if err == nil {
		s.project.remember(choice)
	}
	return err
}

// Answer closes an ask that an event has announced, and withdraws its dialog.
func (s *Session) Answer(askID int, answer chat.Answer) error {
	return s.agent.asks.Answer(askID, answer)
}

// Subscribe gives a subscriber the session's events from a number on: see [events.Log.Subscribe].
func (s *Session) Subscribe(from int, to events.Subscriber) error { return s.log.Subscribe(from, to) }

// ShowPast is [Session.Subscribe] from 0 for a view that cannot take back what it has shown, such
// as a terminal's scrollback. It gets the past once, and not again after a rewind.
func (s *Session) ShowPast(to events.Subscriber) error {
	return cmp.Or(s.log.Subscribe(0, to), s.log.Subscribe(events.Now, to))
}

// Unsubscribe ends a subscription.
func (s *Session) Unsubscribe(to events.Subscriber) { s.log.Unsubscribe(to) }

// rebuildEvents returns the events that stand for the first entries of the transcript.
func (s *Session) rebuildEvents(entries int) ([]chat.Event, error) {
	if !s.record.Stored() {
		return nil, nil
	}
	stored, err := s.project.Store.Export(s.id)
	stored.Transcript = stored.Transcript[:min(entries, len(stored.Transcript))]
	return events.Replay(stored, s.project.Workspace.Resolve), err
}

// OfferNotes asks the user to keep or discard each note that a turn left pending. One
// that gets no answer stays pending.
func (s *Session) OfferNotes(ctx context.Context, pending []memory.Note) error {
	for _, n := range pending {
		err := s.offerNote(ctx, n.ID)
		if err != nil && ctx.Err() == nil {
			return err
		}
	}
	return nil
}

// offerNote asks about a note, unless it has been kept, deleted or corrected since it was written.
func (s *Session) offerNote(ctx context.Context, id string) error {
	notes, err := s.project.Notes(ctx)
	if err != nil {
		return err
	}
	all, err := notes.All()
	i := slices.IndexFunc(all, func(n memory.Note) bool { return n.ID == id && n.Pending })
	if i < 0 {
		return err
	}
	ask := chat.Ask{
		Title: fmt.Sprintf("Keep this %s note", all[i].Scope), Detail: all[i].Content, Options: user.AllowOrDeny(),
		Reason: "Later sessions will be given it. Belay asks because the model wrote it after reading what others wrote.",
	}
	if old := slices.IndexFunc(all, func(n memory.Note) bool { return n.ID == all[i].Replaces }); old >= 0 {
		ask.Detail += "\nIt replaces: " + all[old].Content
	}
	answer, _ := s.agent.asks.Ask(ctx, s.log, ask)
	switch answer.Option {
	case "":
	case chat.Allow:
		_, err = notes.Accept(id)
	default:
		_, err = notes.Delete(id)
	}
	return err
}

// TakeUnanswered reports whether anything was denied, since the last call or turn, for
// want of someone to ask.
func (s *Session) TakeUnanswered() bool { return s.user.TakeUnanswered() }
