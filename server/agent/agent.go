// Package agent runs sessions: conversations in which a model works on a project with
// tools. A front end calls the methods of a [Session], and shows its events.
//
// The package knows no front end. docs/architecture.md has the picture.
package agent

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"belay/internal/chat"
	"belay/internal/workspace"
	"belay/memory"
	"belay/server/agent/events"
)

// A Frontend shows sessions to the user, and brings back their answers.
type Frontend interface {
	// Emit shows an event. It is subscribed to every session, and calls for one session
	// never overlap.
	Emit(chat.Event)
	// Ask shows an ask, and waits for the answer or for the end of ctx. With nobody there,
	// it fails with [chat.ErrNoOne].
	Ask(context.Context, chat.Ask) (chat.Answer, error)
}

// An Agent holds the sessions that one user has open in one project. It is safe for
// concurrent use.
type Agent struct {
	*Project
	frontend Frontend
	asks     *events.Asks
	closed   atomic.Bool
	// watchesTasks reports that the front end is shown their asks as they come.
	watchesTasks atomic.Bool

	mu       sync.Mutex // guards the rest, and is never held while waiting
	sessions map[string]*Session
	current  *Session
	chosen   bool // the user asked for the current session, rather than sending a first message
}

// New returns an agent, which touches nothing until it is given work.
func New(ws *workspace.Workspace, frontend Frontend, o Options) *Agent {
	return &Agent{Project: NewProject(ws, o), frontend: frontend, asks: events.NewAsks(frontend.Ask), sessions: map[string]*Session{}}
}

// Session returns the session whose id starts with prefix. With no prefix it returns the
// current one, which is begun if there is none.
func (a *Agent) Session(prefix string) (*Session, error) {
	a.mu.Lock()
	if prefix == "" && a.current == nil {
		a.current = a.open(memory.NewSessionID(), false, nil)
	}
	s := a.lookup(prefix)
	a.mu.Unlock()
	if s != nil {
		return s, nil
	}

	found, state, err := a.Store.Find(prefix)
	if err != nil {
		return nil, err
	}
	if found.Project != a.Workspace.Root() {
		return nil, fmt.Errorf("session %s belongs to %s: run Belay there or, if that folder is now this one, run `belay sessions move` with its old name", found.ID, found.Project)
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.open(found.ID, true, state.Dirs), nil
}

// lookup returns the open session with an id, or with none the current one. The caller holds mu.
func (a *Agent) lookup(id string) *Session {
	if id == "" {
		return a.current
	}
	return a.sessions[id]
}

// open returns the session with an id, which it adds if need be. The caller holds mu.
func (a *Agent) open(id string, stored bool, dirs []string) *Session {
	if a.sessions[id] == nil {
		a.sessions[id] = newSession(a, id, stored, dirs)
		_ = a.sessions[id].Subscribe(events.Now, a.frontend) // Only reading the past can fail.
	}
	return a.sessions[id]
}

// Current returns the session that work goes to by default, or nil if there is none yet.
func (a *Agent) Current() *Session {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.current
}

// OpenSessions returns the sessions that this agent has worked with.
func (a *Agent) OpenSessions() []*Session {
	a.mu.Lock()
	defer a.mu.Unlock()
	return slices.Collect(maps.Values(a.sessions))
}

// StoredSession is [Agent.Session] for work on a session's past, such as an undo. Until the user
// has chosen a session or sent a message, the default is the project's latest.
func (a *Agent) StoredSession(prefix string) (*Session, error) {
	a.mu.Lock()
	current, chosen := a.current, a.chosen
	a.mu.Unlock()
	if prefix == "" && !chosen && (current == nil || !current.record.Stored() && !current.Busy()) {
		latest, err := a.Store.Latest(a.Workspace.Root())
		if err != nil {
			return nil, err
		}
		prefix = latest.ID
	}
	s, err := a.Session(prefix)
	if err == nil && !s.record.Stored() {
		return nil, errors.New("this session has no turn yet")
	}
	return s, err
}

// Use makes a stored session the current one, or a new session if prefix is empty. The
// one before gives up its background commands and its sandbox, once its turn is over.
func (a *Agent) Use(prefix string) (s *Session, err error) {
	var movedFrom string
	if prefix != "" {
		movedFrom, err = a.adoptIfOrphaned(prefix)
		if err == nil {
			s, err = a.Session(prefix)
		}
		if err != nil {
			return nil, err
		}
	}
	a.mu.Lock()
	if s == nil {
		s = a.open(memory.NewSessionID(), false, nil)
	}
	previous := a.current
	a.current, a.chosen = s, true
	a.mu.Unlock()

	s.cancelLeave()
	if movedFrom != "" {
		s.user.Notify("This session was begun in %s, which is gone, so it now belongs to this project. To bring the other sessions and the notes along, run `belay sessions move` with that name.", movedFrom)
	}
	if previous != nil && previous != s {
		busy := previous.Busy()
		wait := previous.leave()
		if !busy {
			err = wait()
		}
	}
	return s, err
}

// adoptIfOrphaned moves a session to this project if its own folder is gone, and returns that folder.
func (a *Agent) adoptIfOrphaned(prefix string) (from string, err error) {
	found, _, err := a.Store.Find(prefix)
	if err != nil {
		return "", nil //nolint:nilerr // It may be open and not yet stored. Session reports any other fault.
	}
	if found.Project == a.Workspace.Root() || !memory.FolderIsGone(found.Project) {
		return "", nil
	}
	return found.Project, a.Store.MoveSession(found.ID, a.Workspace.Root())
}

// Continue makes the project's latest session the current one.
func (a *Agent) Continue() (*Session, error) {
	latest, err := a.Store.Latest(a.Workspace.Root())
	if err != nil {
		return nil, err
	}
	return a.Use(latest.ID)
}

// Publish adds an event to the log of the session that it names, by default the current
// one, and returns that session's id. If no such session is open, only the front end gets it.
func (a *Agent) Publish(e chat.Event) (sessionID string) {
	a.mu.Lock()
	s := a.lookup(e.SessionID)
	a.mu.Unlock()
	if s == nil {
		a.frontend.Emit(e)
		return e.SessionID
	}
	s.log.Publish(e)
	return s.id
}

// Close stops all turns, background commands and sandboxes. A later turn is cancelled at once.
func (a *Agent) Close() (err error) {
	a.closed.Store(true)
	var waits []func() error
	for _, s := range a.OpenSessions() {
		s.Cancel()
		waits = append(waits, s.leave())
	}
	for _, wait := range waits {
		err = errors.Join(err, wait())
	}
	return err
}
