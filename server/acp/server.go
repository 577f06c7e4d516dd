// Package acp is the front end for editors that speak the Agent Client Protocol.
// It is the only package that knows that protocol's types, and it holds no agent
// logic. docs/acp.md describes what it speaks.
package acp

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"sync"

	sdk "github.com/coder/acp-go-sdk"

	"belay/internal/config"
	"belay/internal/debuglog"
	"belay/internal/plain"
	"belay/memory"
	"belay/server/agent"
)

// A server answers one client. The library calls its exported methods, each
// request on a goroutine of its own.
type server struct {
	opts  agent.Options
	store *memory.Store
	conn  *sdk.AgentSideConnection

	mu       sync.Mutex
	client   *sdk.ClientCapabilities // nil until it has sent initialize
	sessions map[sdk.SessionId]*session
	// refusedProject is the last that had no model. Its settings count when the client authenticates.
	refusedProject string
}

// Serve answers one client until its stream ends, or ctx does. All work has then
// stopped, and all sessions are saved.
func Serve(ctx context.Context, in io.ReadCloser, out io.Writer, opts agent.Options) error {
	s := &server{opts: opts, store: memory.New(opts.Sources.Dirs.Data), sessions: map[sdk.SessionId]*session{}}
	stream := newStream(out)
	s.conn = sdk.NewAgentSideConnection(s, stream, stream)
	s.conn.SetLogger(slog.New(slog.DiscardHandler)) // it would log whole messages, with their secrets
	go func() {
		<-s.conn.Done()
		stream.Close()
	}()

	err := stream.run(ctx, in)
	for _, open := range s.sessions {
		err = errors.Join(err, open.close())
	}
	return err
}

func (s *server) Initialize(_ context.Context, p sdk.InitializeRequest) (sdk.InitializeResponse, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.client = &p.ClientCapabilities
	return sdk.InitializeResponse{
		ProtocolVersion: sdk.ProtocolVersionNumber, // a client that cannot speak it is to leave
		AgentInfo:       &sdk.Implementation{Name: "belay", Title: new("Belay"), Version: s.opts.Version},
		AuthMethods:     authMethods(p.ClientCapabilities),
		AgentCapabilities: sdk.AgentCapabilities{
			LoadSession:        true,
			McpCapabilities:    sdk.McpCapabilities{Http: true},
			PromptCapabilities: sdk.PromptCapabilities{EmbeddedContext: true, Image: true},
			SessionCapabilities: sdk.SessionCapabilities{
				AdditionalDirectories: &sdk.SessionAdditionalDirectoriesCapabilities{},
				Close:                 &sdk.SessionCloseCapabilities{},
				Delete:                &sdk.SessionDeleteCapabilities{},
				List:                  &sdk.SessionListCapabilities{},
				Resume:                &sdk.SessionResumeCapabilities{},
			},
		},
	}, nil
}

// Cancel has nothing to do, as the library ends the context of the prompt.
func (*server) Cancel(context.Context, sdk.CancelNotification) error { return nil }

// The error codes of JSON-RPC, and those that ACP adds.
const (
	codeParseError     = -32700
	codeInvalidRequest = -32600
	codeMethodNotFound = -32601
	codeInvalidParams  = -32602
	codeInternalError  = -32603
	codeAuthRequired   = -32000
	codeNotFound       = -32002
)

// finishRequest is deferred by each request. It makes a panic cost only that request,
// and puts an error's cause in its message, which is what clients show.
func finishRequest(err *error) {
	if cause := recover(); cause != nil {
		*err = debuglog.Panic(cause)
	}
	code := codeInternalError
	switch {
	case *err == nil:
		return
	case errors.Is(*err, memory.ErrNotFound):
		code = codeNotFound
	case lacksModel(*err):
		code = codeAuthRequired
	case config.IsError(*err):
		code = codeInvalidParams
	}
	*err = sdk.NewRequestError(code, safeMarkdown(plain.Prose((*err).Error())), nil)
}

// clientError rewords an error from the client, which the library would print as JSON.
func clientError(err error) error {
	if e, ok := errors.AsType[*sdk.RequestError](err); ok {
		if len(e.Data) > 0 {
			return fmt.Errorf("%s %s", e.Message, e.Data)
		}
		return errors.New(e.Message)
	}
	return err
}
