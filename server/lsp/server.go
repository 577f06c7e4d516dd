// Package lsp is the front end for editors: the Language Server Protocol on a
// byte stream. It is the only package that knows LSP's types, and it holds no
// agent logic. docs/protocol.md describes what it speaks.
package lsp

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"sync"
	"sync/atomic"

	"go.lsp.dev/jsonrpc2"
	"go.lsp.dev/protocol"

	"belay/internal/chat"
	"belay/internal/debuglog"
	"belay/internal/workspace"
	"belay/memory"
	"belay/server/agent"
)

// Options configure a server.
type Options struct {
	Agent agent.Options
	// Dir is where the server started, whose project serves if the editor names none.
	Dir string
}

type server struct {
	opts Options
	conn jsonrpc2.Conn
	// ctx ends with the connection, and with it all work.
	ctx  context.Context
	stop context.CancelCauseFunc

	// Only the reading goroutine writes these, and all but the last only once.
	client    client
	documents *documents
	workspace *workspace.Workspace
	agent     *agent.Agent
	shutDown  bool

	watching sync.Once    // starts the watch on tasks
	tokens   atomic.Int64 // numbers the progress tokens

	// announcing is held while the settings are read and sent, so that the latest come last.
	announcing sync.Mutex

	mu sync.Mutex // guards the rest
	// cancels stops the work behind a request's id or a progress token.
	cancels map[any]context.CancelFunc
	asks    []chat.Ask // those that wait for a code action
	// followed is the session that the client last subscribed to, if it has.
	followed          *agent.Session
	choiceSeqs        map[string]int // by session, the number of the last event that chose a model
	chosenModel       string         // by the latest of those events
	offer             string         // the command, undo or redo, that a code action offers
	offerSession      string         // the session that it is for
	banner            string         // the model, mode and sandbox of the latest turn
	bannerIsNew       bool           // the user has yet to be shown it
	pendingNotices    string         // those that wait for the next message, a line each
	reply             string         // the last outcome that was shown as a message
	shown             []string       // the temporary files that the editor was told to open
	filesWithFindings map[string]bool
	closing           bool
	work              sync.WaitGroup
}

// Serve answers one editor until it exits or its stream ends, or ctx does. All
// work has then stopped, and all sessions are saved.
func Serve(ctx context.Context, in io.ReadCloser, out io.Writer, opts Options) error {
	return (&server{opts: opts}).serve(ctx, in, out)
}

func (s *server) serve(ctx context.Context, in io.ReadCloser, out io.Writer) error {
	s.cancels, s.choiceSeqs, s.filesWithFindings = map[any]context.CancelFunc{}, map[string]int{}, map[string]bool{}
	s.ctx, s.stop = context.WithCancelCause(context.WithoutCancel(ctx))
	defer context.AfterFunc(ctx, func() { s.stop(io.EOF) })()

	stream := newStream(in, out, s.stop)
	s.conn = jsonrpc2.NewConn(stream, jsonrpc2.WithCodec(codec{}))
	s.conn.Go(context.WithoutCancel(ctx), s.handle)
	<-s.ctx.Done()

	s.mu.Lock()
	s.closing = true
	s.mu.Unlock()
	s.work.Wait()
	stream.Close()
	for _, path := range s.shown {
		os.Remove(path)
	}

	err := context.Cause(s.ctx)
	if errors.Is(err, io.EOF) {
		err = nil
	}
	if s.agent != nil {
		err = errors.Join(err, s.agent.Close())
	}
	return err
}

// A request is read in two parts. The first runs in the order of the stream, so
// it sees each document as it stood when the request was sent, and must not
// wait. If it returns a later, that runs beside the messages that follow.
type (
	handler func(ctx context.Context, params []byte) (any, error)
	later   func() (any, error)
)

func (s *server) requests() map[string]handler {
	return map[string]handler{
		"initialize":               withParams(s.initialize),
		"shutdown":                 s.shutdown,
		"textDocument/codeAction":  withParams(s.codeActions),
		"workspace/executeCommand": withParams(s.executeCommand),
		"belay/chat":               s.chat,
		"belay/retry":              s.startTurn(retry),
		"belay/approvePlan":        s.startTurn(approvePlan),
		"belay/subscribe":          s.onSession(s.subscribe),
		"belay/useSession":         withOptionalParams(s.useSession),
		"belay/setMode":            s.onSession(s.setMode),
		"belay/setModel":           s.onSession(s.setModel),
		"belay/commands":           s.chatCommands,
		"belay/models":             s.models,
		"belay/changes":            withOptionalParams(s.changes),
		"belay/review":             withOptionalParams(s.review),
		"belay/keepHunks":          withParams(s.keepHunks),
		"belay/revertHunks":        withParams(s.revertHunks),
		"belay/keep":               withOptionalParams(s.keep),
		"belay/undo":               withOptionalParams(s.onScope("/undo", (*agent.Session).Undo)),
		"belay/rewind":             withParams(s.onScope("/rewind", (*agent.Session).Rewind)),
		"belay/tasks":              s.tasks,
		"belay/startTask":          withParams(func(ctx context.Context, a argument) (any, error) { return s.startTask(ctx, a, caller{}) }),
		"belay/task":               withParams(s.onTask),
		"belay/sessions":           withOptionalParams(s.sessions),
		"belay/session":            withOptionalParams(s.session),
		"belay/notes":              withOptionalParams(s.notes),
		"belay/editNotes":          withParams(s.editNotes),
		"belay/keepNote":           withParams(s.onNote(memory.Notes.Accept)),
		"belay/deleteNote":         withParams(s.onNote(memory.Notes.Delete)),
	}
}

func (s *server) notifications() map[string]func([]byte) error {
	return map[string]func([]byte) error{
		"initialized":                      s.initialized,
		"textDocument/didOpen":             s.documents.didOpen,
		"textDocument/didChange":           s.documents.didChange,
		"textDocument/didSave":             s.didSave,
		"textDocument/didClose":            s.documents.didClose,
		"workspace/didChangeConfiguration": s.didChangeConfiguration,
		"$/cancelRequest":                  s.cancelRequest,
		"window/workDoneProgress/cancel":   s.cancelProgress,
	}
}

// handle takes each message in turn. Whatever is wrong with one costs only it:
// the library would close the connection on a panic or a notification's error.
func (s *server) handle(ctx context.Context, req *jsonrpc2.Request) (result any, err error) {
	if !s.beginWork() {
		return nil, nil
	}
	defer s.work.Done()
	defer func() {
		if cause := recover(); cause != nil {
			result, err = nil, jsonrpc2.Errorf(jsonrpc2.InternalError, "%s: %v", req.Method(), debuglog.Panic(cause))
		}
		if err != nil && !req.IsCall() {
			s.show(protocol.MessageTypeWarning, fmt.Sprintf("%s: %v", req.Method(), err))
			err = nil
		}
	}()
	if !req.IsCall() {
		return nil, s.notification(req)
	}

	work, cancel := context.WithCancel(s.ctx)
	defer cancel()
	result, err = s.request(work, req)
	if rest, ok := result.(later); ok && err == nil {
		defer s.cancellable(req.ID(), cancel)()
		jsonrpc2.Async(ctx)
		result, err = rest()
		if work.Err() != nil {
			return nil, jsonrpc2.NewError(jsonrpc2.Code(protocol.LSPErrorCodesRequestCancelled), "cancelled")
		}
	}
	if _, coded := errors.AsType[*jsonrpc2.Error](err); err != nil && !coded {
		err = jsonrpc2.NewError(jsonrpc2.Code(protocol.LSPErrorCodesRequestFailed), err.Error())
	}
	return result, err
}

// beginWork counts a message as work that Serve waits for, unless it waits already.
func (s *server) beginWork() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.closing {
		s.work.Add(1)
	}
	return !s.closing
}

func (s *server) request(ctx context.Context, req *jsonrpc2.Request) (any, error) {
	handler := s.requests()[req.Method()]
	switch {
	case s.agent == nil && req.Method() != "initialize":
		return nil, jsonrpc2.NewError(jsonrpc2.ServerNotInitialized, "send initialize first")
	case s.shutDown:
		return nil, jsonrpc2.NewError(jsonrpc2.InvalidRequest, "the server has shut down")
	case handler == nil:
		return nil, jsonrpc2.Errorf(jsonrpc2.MethodNotFound, "there is no method %q", req.Method())
	}
	return handler(ctx, req.Params())
}

func (s *server) notification(req *jsonrpc2.Request) error {
	switch {
	case req.Method() == "exit" && s.shutDown:
		s.stop(io.EOF)
	case req.Method() == "exit":
		s.stop(errors.New("the editor sent exit without shutdown"))
	case s.agent != nil:
		if handler := s.notifications()[req.Method()]; handler != nil {
			return handler(req.Params())
		}
	}
	return nil
}

// notify sends a notification. If that fails the stream has ended, and stops all.
func (s *server) notify(method string, params any) {
	_ = s.conn.Notify(context.WithoutCancel(s.ctx), method, params)
}

// call sends a request, and withdraws it if ctx ends first.
func (s *server) call(ctx context.Context, method string, params, result any) error {
	id, err := s.conn.Call(ctx, method, params, result)
	if n, ok := id.Number(); ok && err != nil && ctx.Err() != nil {
		s.notify("$/cancelRequest", &protocol.CancelParams{ID: protocol.Integer(n)})
	}
	return err
}
