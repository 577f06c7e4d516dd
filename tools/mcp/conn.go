package mcp

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"belay/internal/config"
	"belay/internal/debuglog"
)

// handshakeVersion is the last version of the protocol that opens with
// initialize. It is tried first, because an older server may crash on
// any other first message.
const handshakeVersion = "2025-11-25"

// A conn is one run of a server's program, or one session at its address.
type conn struct {
	spec    config.MCPServer
	tokens  Tokens
	session *sdk.ClientSession
	stderr  tail

	// stale says that the tools may have changed, or the server may have gone.
	// Listing the tools again checks both.
	stale atomic.Bool
	// changed says that the server itself has announced a change.
	changed atomic.Bool
	// knownResources says that the server has had resources. It is not asked again, so that the
	// tools that reach them stay.
	knownResources atomic.Bool
	// polled says that the tools are listed again after each call.
	polled atomic.Bool

	inboundFilter
	elicitor

	ctx context.Context // its end stops every goroutine in wg
	end context.CancelCauseFunc
	wg  sync.WaitGroup
}

// dial starts a connection that lasts no longer than ctx, and lists what it offers.
func dial(ctx context.Context, spec config.MCPServer, o Options) (c *conn, offer Offer, err error) {
	starting, cancel := context.WithTimeoutCause(ctx, startLimit, fmt.Errorf("not ready within %.0f seconds", startLimit.Seconds()))
	defer cancel()
	versions := []string{handshakeVersion, ""}
	if spec.Newest {
		versions = versions[1:]
	}
	for _, version := range versions {
		if ctx.Err() != nil {
			return nil, Offer{}, context.Cause(ctx)
		}
		c = &conn{spec: spec, tokens: o.Tokens}
		c.ctx, c.end = context.WithCancelCause(ctx)
		err = c.open(starting, o, version)
		if err == nil {
			offer, err = c.list(starting)
		}
		if err == nil {
			return c, offer, nil
		}
		c.close(err)
		if c.session != nil || !hasCode(err, sdk.CodeUnsupportedProtocolVersion, jsonrpc.CodeMethodNotFound) {
			break
		}
	}
	return nil, Offer{}, c.explain(err)
}

// hasCode reports whether err is a server's answer with one of some codes.
func hasCode(err error, codes ...int64) bool {
	rpcErr, ok := errors.AsType[*jsonrpc.Error](err)
	return ok && slices.Contains(codes, rpcErr.Code)
}

// open starts the session in a version of the protocol, by default the latest.
func (c *conn) open(ctx context.Context, o Options, version string) (err error) {
	defer debuglog.Recover(&err)
	transport, err := c.transport(o)
	if err != nil {
		return err
	}
	client := sdk.NewClient(&sdk.Implementation{Name: "belay", Version: o.Version}, &sdk.ClientOptions{
		Capabilities: &sdk.ClientCapabilities{
			Elicitation: &sdk.ElicitationCapabilities{Form: &sdk.FormElicitationCapabilities{}, URL: &sdk.URLElicitationCapabilities{}},
		},
		ElicitationHandler: c.elicit,
		// The filter already notices changes, but the SDK subscribes only if it has a handler.
		ToolListChangedHandler:     func(context.Context, *sdk.ToolListChangedRequest) {},
		PromptListChangedHandler:   func(context.Context, *sdk.PromptListChangedRequest) {},
		ResourceListChangedHandler: func(context.Context, *sdk.ResourceListChangedRequest) {},
	})
	client.AddSendingMiddleware(disableCache)

	defer context.AfterFunc(ctx, func() { c.end(context.Cause(ctx)) })()
	c.session, err = client.Connect(ctx, transport, &sdk.ClientSessionOptions{ProtocolVersion: version})
	if err != nil {
		return cmp.Or(context.Cause(ctx), err)
	}
	c.spawn(func() {
		_ = c.session.Wait() // the next request fails for the same reason
		c.stale.Store(true)
	})
	return nil
}

func (c *conn) transport(o Options) (sdk.Transport, error) {
	if c.spec.URL != "" {
		return newHTTPTransport(c)
	}
	return startProgram(c, o)
}

// disableCache makes each listing and each reading reach the server.
func disableCache(next sdk.MethodHandler) sdk.MethodHandler {
	return func(ctx context.Context, method string, req sdk.Request) (sdk.Result, error) {
		result, err := next(ctx, method, req)
		if err != nil {
			return result, err
		}
		switch result := result.(type) {
		case *sdk.ListToolsResult:
			result.TTLMs = 0
		case *sdk.ListResourcesResult:
			result.TTLMs = 0
		case *sdk.ListResourceTemplatesResult:
			result.TTLMs = 0
		case *sdk.ListPromptsResult:
			result.TTLMs = 0
		case *sdk.ReadResourceResult:
			result.TTLMs = 0
		}
		return result, nil
	}
}

func (c *conn) call(ctx context.Context, name string, args json.RawMessage) (Result, error) {
	params := &sdk.CallToolParams{Name: name}
	if len(args) > 0 {
		params.Arguments = args
	}
	answer, err := exchange(ctx, c, func(ctx context.Context) (*sdk.CallToolResult, error) {
		return c.session.CallTool(ctx, params)
	})
	if err != nil {
		return Result{}, err
	}
	if c.polled.Load() {
		c.noteChange()
	}
	return resultOf(answer), nil
}

// exchange is await for what the model or the user asked for. It stops a server that has hung,
// and its error is safe to show.
func exchange[T any](ctx context.Context, c *conn, send func(context.Context) (T, error)) (T, error) {
	defer c.allowForms(ctx)()
	result, err := await(ctx, c, send)
	if err == nil {
		return result, nil
	}
	c.stale.Store(true)
	if timedOut(ctx) {
		c.end(errors.New("restarted, as another call timed out"))
		err = fmt.Errorf("no answer in time, so it will be restarted: %w", context.Cause(ctx))
	}
	return result, c.explain(err)
}

// await runs request, but returns early if ctx or c ends. The SDK by itself
// would block in a write for as long as the server does not read.
func await[T any](ctx context.Context, c *conn, request func(context.Context) (T, error)) (T, error) {
	var none, result T
	if c.ctx.Err() != nil {
		return none, context.Cause(c.ctx)
	}
	requestCtx, cancel := context.WithCancel(ctx)
	defer cancel()
	done := make(chan error, 1)
	go func() { // ends with c at the latest; closing the session waits for the request
		var err error
		defer func() { done <- err }()
		defer debuglog.Recover(&err)
		result, err = request(requestCtx)
	}()
	select {
	case err := <-done:
		if err == nil {
			return result, nil
		}
		return none, cmp.Or(context.Cause(ctx), context.Cause(c.ctx), err)
	case <-ctx.Done():
		return none, context.Cause(ctx)
	case <-c.ctx.Done():
		return none, context.Cause(c.ctx)
	}
}

// spawn runs f in a goroutine that close waits for. A panic in f ends the
// connection, so that the requests in progress fail with it.
func (c *conn) spawn(f func()) {
	c.wg.Go(func() {
		var err error
		defer func() {
			if err != nil {
				c.fail(err)
			}
		}()
		defer debuglog.Recover(&err)
		f()
	})
}

// close ends the connection, and waits for all that it started.
func (c *conn) close(cause error) {
	c.end(cause)
	if c.session != nil {
		_ = c.session.Close() // there is nothing left to ask of this server
	}
	c.wg.Wait()
}
