package acp

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"sync"
	"time"

	sdk "github.com/coder/acp-go-sdk"

	"belay/internal/chat"
	"belay/internal/debuglog"
	"belay/internal/plain"
	"belay/internal/workspace"
	"belay/server/agent"
	"belay/server/command"
)

// A session is one thread in the client. It has an agent of its own, as its
// folders, mode and MCP servers are its own.
type session struct {
	id     sdk.SessionId
	conn   *sdk.AgentSideConnection
	client sdk.ClientCapabilities
	folders
	workspace *workspace.Workspace
	agent     *agent.Agent
	view      *view

	// ctx ends with the session, and with it all work.
	ctx  context.Context
	stop context.CancelFunc
	work sync.WaitGroup
	// searched is closed when the first search for the model has ended.
	searched chan struct{}

	// A prompt holds this lock, and may use the field below it.
	prompting sync.Mutex
	warnings  []string // for the first prompt, before which a client may show nothing

	mu           sync.Mutex // guards the rest
	mode         string
	model        modelState
	shownOptions []sdk.SessionConfigOption
	cancelPrompt context.CancelFunc
}

func newSession(srv *server, client sdk.ClientCapabilities, p sdk.ResumeSessionRequest) (*session, error) {
	f, err := resolveFolders(append([]string{p.Cwd}, p.AdditionalDirectories...)...)
	if err != nil {
		return nil, err
	}
	for _, root := range f.real {
		if err := srv.opts.Sources.Dirs.CheckProject(root); err != nil {
			return nil, err
		}
	}
	set, _, err := srv.opts.Sources.Load(f.real[0])
	if err != nil {
		return nil, err
	}

	s := &session{conn: srv.conn, client: client, folders: f, mode: string(set.Mode), searched: make(chan struct{})}
	var editor workspace.Editor
	if client.Fs.ReadTextFile {
		editor = &documents{session: s, seen: map[string]comparison{}}
	}
	opts := srv.opts
	opts.MCP, s.warnings = mcpServers(p.McpServers)
	s.workspace = workspace.New(f.real, editor)
	s.view = &view{session: s, calls: map[string]*liveCall{}}
	s.agent = agent.New(s.workspace, s.view, opts)
	s.id = p.SessionId
	opened, err := s.agent.Use(string(s.id))
	if err != nil {
		return nil, err
	}
	s.id = cmp.Or(s.id, sdk.SessionId(opened.ID()))
	s.ctx, s.stop = context.WithCancel(context.Background())
	return s, nil
}

// close stops the session's work, with its commands, sandbox and MCP servers.
func (s *session) close() error {
	s.stop()
	s.work.Wait()
	s.prompting.Lock()
	defer s.prompting.Unlock()
	return s.agent.Close()
}

// update shows the user something. If that fails the stream has ended, and stops all.
func (s *session) update(u sdk.SessionUpdate) {
	_ = s.conn.SessionUpdate(context.Background(), sdk.SessionNotification{SessionId: s.id, Update: u})
}

// announce lists the chat commands once the client has been told of the session.
// It does so twice: Zed drops what comes too soon after, and then refuses every
// command as unknown. Last, it shows a model that was slow to be found.
func (s *session) announce(answered <-chan struct{}) {
	defer debuglog.Recover(nil)
	select {
	case <-answered:
		s.listCommands()
	case <-s.ctx.Done():
	}
	select {
	case <-time.After(500 * time.Millisecond):
		s.listCommands()
	case <-s.ctx.Done():
	}
	<-s.searched
	if s.ctx.Err() == nil {
		s.showOptions()
	}
}

func (s *session) listCommands() {
	var list []sdk.AvailableCommand
	for _, c := range command.List(s.agent.Project) {
		entry := sdk.AvailableCommand{Name: strings.TrimPrefix(c.Name, "/"), Description: plain.Line(c.Help)}
		if c.Argument != "" {
			entry.Input = &sdk.AvailableCommandInput{Unstructured: &sdk.UnstructuredCommandInput{Hint: c.Argument}}
		}
		list = append(list, entry)
	}
	s.update(sdk.SessionUpdate{AvailableCommandsUpdate: &sdk.SessionAvailableCommandsUpdate{AvailableCommands: list}})
}

// prompt runs a message or a chat command. The library has cancelled the prompt
// before it, which must end first, or this one would steer a dying turn.
func (s *session) prompt(ctx context.Context, blocks []sdk.ContentBlock) (sdk.StopReason, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(s.ctx, cancel)()
	s.prompting.Lock()
	defer s.prompting.Unlock()
	if ctx.Err() != nil || s.ctx.Err() != nil {
		return sdk.StopReasonCancelled, nil
	}
	in, err := s.input(blocks)
	if err != nil {
		return "", err
	}

	s.mu.Lock()
	s.cancelPrompt = cancel
	s.mu.Unlock()
	for _, warning := range s.warnings {
		s.notice(warning)
	}
	s.warnings = nil
	before := s.agent.Current()
	outcome := command.Send(ctx, s.agent, "", in)()
	if err := before.OfferNotes(ctx, outcome.Notes); err != nil {
		s.notice(err.Error())
	}
	if now := s.agent.Current(); now != before {
		s.notice(fmt.Sprintf("To come back to what follows, open session %s from the history.", now.ID()))
	}
	s.showTitle()
	s.listCommands() // the user's own may have changed
	s.refreshModel(ctx)
	s.showOptions()

	switch {
	case ctx.Err() != nil, outcome.StopReason == chat.StopCancelled:
		return sdk.StopReasonCancelled, nil
	case outcome.Cut == agent.CutByLength:
		return sdk.StopReasonMaxTokens, nil
	case outcome.Cut == agent.CutByFilter:
		return sdk.StopReasonRefusal, nil
	case outcome.StopReason == chat.StopLimit:
		return sdk.StopReasonMaxTurnRequests, nil
	}
	return sdk.StopReasonEndTurn, outcome.Err
}

// cancel stops the prompt that is running.
func (s *session) cancel() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.cancelPrompt()
}

func (s *session) showTitle() {
	if stored, _, err := s.agent.Store.Find(string(s.id)); err == nil { // it is stored with its first turn
		s.update(sdk.SessionUpdate{SessionInfoUpdate: &sdk.SessionSessionInfoUpdate{
			Title: sdk.PatchSet(plain.Line(stored.Title)), UpdatedAt: sdk.PatchSet(stored.Updated.Format(time.RFC3339)),
		}})
	}
}
