package agent

import (
	"context"
	"fmt"
	"io"
	"sync"

	"belay/internal/chat"
	"belay/internal/config"
	"belay/internal/guide"
	"belay/internal/policy/shell"
	"belay/internal/secrets"
	"belay/memory"
	"belay/sandbox"
	"belay/tools"
)

// A turn is the work on one message, and on those that steer it.
type turn struct {
	*Agent
	*user
	session *session
	inbox   inbox
	cancel  context.CancelFunc
	done    chan struct{}
	outcome Outcome // set before done is closed
	// lock guards all that follows. The turn and its sub-agents share it, and each lets
	// go of it only to wait: for the model, or for calls that run side by side.
	lock *sync.Mutex

	// These are set when the turn is prepared.
	set     config.Settings
	stored  *held
	model   Model
	vault   *secrets.Vault
	sandbox *sandbox.Sandbox
	tools   tools.Set
	specs   []chat.Tool // those of the tools that are described to the model
	env     *tools.Env
	skills  []guide.Doc

	// These are set when it begins.
	recorder *recorder
	first    *firstSnapshot
	locked   []string          // the oversized paths that are read-only to commands
	staged   map[string]string // what git holds of each .env file

	environment string // where the model is, as it is to be told
	gitStatus   func() []string

	guides []guide.Doc // the instructions that hold everywhere
	nearby []guide.Doc // those for the files that were last in hand
	inHand []string    // the files that have been read or edited since

	steps        int // model calls since the user last spoke
	repeats      repeats
	unfinished   unfinished
	planApproved bool
	instruction  string        // for the selection, until the model has acted on it
	notes        []memory.Note // written, and pending
}

// start makes a session's next turn, and returns the function that does its work.
// The caller holds the lock.
func (a *Agent) start(ctx context.Context, s *session, ui Frontend, work func(*turn, context.Context) Outcome) (*turn, func() Outcome) {
	ctx, cancel := context.WithCancel(ctx)
	t := &turn{Agent: a, user: &user{ui: ui, sessionID: s.id}, session: s, cancel: cancel, done: make(chan struct{}), lock: new(sync.Mutex)}
	previous := s.turn
	s.turn = t
	return t, func() Outcome {
		defer close(t.done)
		defer cancel()
		if previous != nil {
			<-previous.done // it is past taking messages, but may still hold the session
		}
		t.outcome = t.run(ctx, work)
		return t.outcome
	}
}

// run does a turn's work. Whatever goes wrong costs only the turn.
func (t *turn) run(ctx context.Context, work func(*turn, context.Context) Outcome) (o Outcome) {
	defer func() {
		t.inbox.close()
		if r := recover(); r != nil {
			o = outcome(t.session.id, "", fmt.Errorf("internal error: %v", r))
		}
	}()
	t.lock.Lock()
	defer t.lock.Unlock()
	t.gitStatus = func() []string { return t.startGitStatus(ctx)() }
	if !t.session.stored.Load() { // a new session will need it, and git can work meanwhile
		t.gitStatus = t.startGitStatus(ctx)
		defer t.gitStatus()
	}
	if err := t.prepare(ctx); err != nil {
		return outcome(t.session.id, "", err)
	}
	defer func() {
		t.stopSnapshot()
		if t.stored.Watch != "" && t.stored.Watch == t.session.watch.manifest {
			t.catchUpOnExit(t.session)
		}
		t.stored.release()
		if err := t.store.Prune(t.blobs, t.set.StoreQuota()); err != nil {
			t.notice("Could not prune the store: %v", err)
		}
	}()
	return work(t, ctx)
}

// prepare gathers what the turn needs, and claims the session.
func (t *turn) prepare(ctx context.Context) error {
	for _, root := range t.workspace.Roots() {
		if err := t.dirs.CheckProject(root); err != nil {
			return err
		}
	}
	set, notices, err := t.settings()
	if err != nil {
		return err
	}
	for _, n := range notices {
		t.noticeOnce(n)
	}
	if _, err := tools.New(set.Tools); err != nil { // before anything is started
		return config.Errorf("tools: %w", err)
	}
	s := t.session
	if err := t.equip(ctx, s, set); err != nil {
		return err
	}
	t.set, t.model, t.vault, t.sandbox = set, s.model.value, s.vault.value, s.sandbox.value
	if err := t.vault.CheckPrompt(instructions); err != nil {
		return err
	}
	t.skills = t.usable(t.guideLibrary().Skills())
	remote := t.remoteTools(ctx)
	if t.tools, err = tools.New(set.Tools, tools.Skills(t.guideLibrary(), t.skills), remote); err != nil {
		return err
	}

	if t.stored, err = t.hold(ctx, s); err != nil {
		return err
	}
	t.stored.redact = t.vault.Redact
	t.stored.HasRead = t.stored.HasRead || len(remote) > 0 // their descriptions are a server's words
	t.specs = t.tools.Specs(t.offer())
	t.env = &tools.Env{
		Workspace: t.workspace, Vault: t.vault, User: t.user, Plan: &t.stored.Plan, Seen: s.seen,
		Memory:  tools.Memory{Store: t.store, Notes: t.store.Notes(t.workspace.Root(), t.vault), Session: t.stored.Run},
		Sandbox: t.sandbox, Timeout: set.ToolTimeout, MaxTimeout: set.MaxToolTimeout, Jobs: &s.jobs, Live: io.Discard,
		Shell: shell.Options{Denied: set.DeniedPrograms, Roots: t.workspace.Roots(), Home: t.dirs.Home},
		Web:   t.web,
	}
	return nil
}

func (t *turn) noticeOnce(text string) {
	if !t.session.told[text] {
		t.session.told[text] = true
		t.notice("%s", text)
	}
}
