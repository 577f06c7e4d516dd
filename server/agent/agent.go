// Package agent is the loop between a user, a model and the tools, and the one
// gate that every tool call passes.
//
// It knows no front end: it emits events and asks through a [Frontend].
package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"belay/internal/chat"
	"belay/internal/config"
	"belay/internal/workspace"
	"belay/memory"
	"belay/tools"
)

// A Frontend shows a turn to the user and brings back their answers.
type Frontend interface {
	// Emit shows an event. Calls for one input never overlap.
	Emit(chat.Event)
	// Ask waits for an answer. With nobody there, it fails with [chat.ErrNoOne].
	Ask(context.Context, chat.Ask) (chat.Answer, error)
}

// A Model answers requests, and emits its reply as that comes.
type Model interface {
	fmt.Stringer
	Complete(ctx context.Context, req chat.Request, emit func(chat.Event)) (chat.Reply, error)
	// Window is the size of its context in tokens, or zero if that is not known.
	Window() int
	// Priced reports whether replies carry their true cost.
	Priced() bool
	// Abilities says how it can call tools.
	Abilities() chat.Abilities
	// Warnings are what the user should know of it, each with its fix.
	Warnings() []string
	// Models lists the models that its server has.
	Models(context.Context) ([]string, error)
	Close()
}

// Options are what an agent takes from its process.
type Options struct {
	Sources config.Sources
	Environ []string
	// Folder is where the user started, which may be a part of the project.
	Folder string
	// Connect finds the model that settings name.
	Connect func(context.Context, config.Settings) (Model, error)
	Web     tools.Web
	// Version is what Belay tells editors and MCP servers of itself.
	Version string
	// MCP are the servers that the front end's client asks for.
	MCP []config.MCPServer
	// Warn, if set, is told what the user should know when no input is under way.
	Warn func(string)
}

// An Input is a message from the user. Text that starts with a slash is a chat
// command.
type Input struct {
	// SessionID is an id or a unique prefix. Empty means the current session.
	SessionID   string
	Text        string
	Attachments []Attachment
	Images      []chat.Image
	// Selection, if set, is what Text asks to have edited.
	Selection *tools.Selection
	// Scope says which changes /undo or /diff is about.
	Scope Scope

	prompt string // what Text stands for, if it names one of the user's prompts
}

// An Outcome is how an input ended.
type Outcome struct {
	SessionID  string          `json:"sessionId"`
	StopReason chat.StopReason `json:"stopReason"`
	Text       string          `json:"text"`

	// Changed names the files that the turn changed.
	Changed []string `json:"changed,omitempty"`
	// Notes are those that it wrote and that are pending: see [Agent.OfferNotes].
	Notes []memory.Note `json:"pendingNotes,omitempty"`
	// command is the chat command that it is the outcome of, if any.
	command string
	// Err is the cause of [chat.StopError].
	Err error `json:"-"`
	// Unanswered reports that a call was denied for want of someone to ask.
	Unanswered bool `json:"-"`
}

// An Agent serves one user in one project. It is safe for concurrent use.
type Agent struct {
	workspace     *workspace.Workspace
	store         *memory.Store
	blobs         *memory.Blobs
	dirs          config.Dirs
	environ       []string
	folder        string
	connect       func(context.Context, config.Settings) (Model, error)
	web           tools.Web
	warn          func(string)
	version       string
	clientServers []config.MCPServer

	mu       sync.Mutex
	sources  config.Sources
	sessions map[string]*session
	current  *session
}

// New returns an agent, which touches nothing until its first input.
func New(ws *workspace.Workspace, o Options) *Agent {
	store := memory.New(o.Sources.Dirs.Data)
	return &Agent{
		workspace: ws, store: store, blobs: store.Blobs(), dirs: o.Sources.Dirs,
		environ: o.Environ, folder: o.Folder, connect: o.Connect, web: o.Web, warn: o.Warn, version: o.Version, clientServers: o.MCP,
		sources: o.Sources, sessions: map[string]*session{},
	}
}

// Configure sets the editor's settings, which hold from the next turn on, and
// returns the fault that such a turn would meet.
func (a *Agent) Configure(editor config.Values) error {
	a.mu.Lock()
	a.sources.Editor = editor
	a.mu.Unlock()
	_, _, err := a.settings()
	return err
}

// settings reads the settings afresh, so that a changed file needs no restart.
func (a *Agent) settings() (config.Settings, []string, error) {
	a.mu.Lock()
	sources := a.sources
	a.mu.Unlock()
	return sources.Load(a.workspace.Root())
}

// Accept takes an input's place in line, and returns at once. The caller must
// call run, which does the work and ends with a done event. A message that comes
// during a turn steers it, and shares its outcome.
func (a *Agent) Accept(ctx context.Context, in Input, ui Frontend) (run func() Outcome) {
	if name, arg, ok := parseCommand(in.Text); ok && in.Selection == nil {
		var err error
		c, found := commandNamed(name)
		if !found {
			in.prompt, err = a.prompt(name, arg)
		}
		if err != nil {
			c = refusal(name, err)
		}
		if in.prompt == "" {
			return func() Outcome { return finish(ui, a.command(ctx, c, arg, in, ui)) }
		}
	}
	err := in.takeImages()
	if strings.TrimSpace(in.Text) == "" {
		err = config.Errorf("the message is empty")
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	s, missing := a.session(in.SessionID)
	if err := cmp.Or(missing, err); err != nil {
		return func() Outcome { return finish(ui, outcome(in.SessionID, "", err)) }
	}

	if running := s.turn; running != nil && running.inbox.put(in) {
		return func() Outcome {
			select {
			case <-running.done:
				shared := running.outcome
				shared.Notes = nil // they are offered once
				return shared
			case <-ctx.Done():
				return outcome(s.id, "", ctx.Err())
			}
		}
	}
	t, work := a.start(ctx, s, ui, (*turn).converse)
	t.inbox.put(in)
	return func() Outcome { return finish(ui, work()) }
}

// Cancel stops a session's turn, if it has one, and returns at once. The channel
// is closed when the turn has ended.
func (a *Agent) Cancel(sessionID string) (<-chan struct{}, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	s, err := a.session(sessionID)
	if err != nil {
		return nil, err
	}
	if s.turn == nil {
		ended := make(chan struct{})
		close(ended)
		return ended, nil
	}
	s.turn.cancel()
	return s.turn.done, nil
}

// Busy reports whether the current session is at work.
func (a *Agent) Busy() bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.current != nil && a.current.busy()
}

// HasJobs reports whether any background command is running.
func (a *Agent) HasJobs() bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	return slices.ContainsFunc(slices.Collect(maps.Values(a.sessions)), func(s *session) bool { return s.jobs.Running() > 0 })
}

// Close stops all turns, and ends all sessions with their commands and sandboxes.
func (a *Agent) Close() error {
	a.mu.Lock()
	sessions := slices.Collect(maps.Values(a.sessions))
	clear(a.sessions)
	a.current = nil
	a.mu.Unlock()

	var errs []error
	for _, s := range sessions {
		errs = append(errs, a.end(s))
	}
	return errors.Join(errs...)
}

func outcome(sessionID, text string, err error) Outcome {
	o := Outcome{SessionID: sessionID, StopReason: chat.StopDone, Text: text}
	switch {
	case errors.Is(err, errLimit):
		o.StopReason = chat.StopLimit
	case errors.Is(err, context.Canceled):
		o.StopReason = chat.StopCancelled
	case err != nil:
		o.StopReason, o.Text, o.Err = chat.StopError, err.Error(), err
	}
	return o
}

func finish(ui Frontend, o Outcome) Outcome {
	ui.Emit(chat.Event{Type: chat.EventDone, SessionID: o.SessionID, Command: o.command, StopReason: o.StopReason, Text: o.Text, Changed: o.Changed})
	return o
}
