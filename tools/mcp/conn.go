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

const (
	maxTools = 500

	// handshakeVersion is the last version of the protocol that opens with
	// initialize. It is tried first, because an older server may crash on
	// any other first message.
	handshakeVersion = "2025-11-25"
)

// A conn is one run of a server's program, or one session at its address.
type conn struct {
	spec    config.MCPServer
	session *sdk.ClientSession
	stderr  tail

	// stale says that the tools may have changed, or the server may have gone.
	// Listing the tools again checks both.
	stale atomic.Bool

	inboundFilter

	ctx context.Context // its end stops every goroutine in wg
	end context.CancelCauseFunc
	wg  sync.WaitGroup
}

// dial starts a connection that lasts no longer than ctx, and lists its tools.
func dial(ctx context.Context, spec config.MCPServer, o Options) (c *conn, tools []Tool, err error) {
	starting, cancel := context.WithTimeoutCause(ctx, startLimit, fmt.Errorf("not ready within %.0f seconds", startLimit.Seconds()))
	defer cancel()
	for _, version := range []string{handshakeVersion, ""} {
		if ctx.Err() != nil {
			return nil, nil, context.Cause(ctx)
		}
		c = &conn{spec: spec}
		c.ctx, c.end = context.WithCancelCause(ctx)
		err = c.open(starting, o, version)
		if err == nil {
			tools, err = c.list(starting)
		}
		if err == nil {
			return c, tools, nil
		}
		c.close(err)
		if c.session != nil || !refusesHandshake(err) {
			break
		}
	}
	return nil, nil, c.explain(err)
}

func refusesHandshake(err error) bool {
	rpcErr, ok := errors.AsType[*jsonrpc.Error](err)
	return ok && (rpcErr.Code == sdk.CodeUnsupportedProtocolVersion || rpcErr.Code == jsonrpc.CodeMethodNotFound)
}

// open starts the session in a version of the protocol, by default the latest.
func (c *conn) open(ctx context.Context, o Options, version string) (err error) {
	defer debuglog.Recover(&err)
	transport, err := c.transport(o)
	if err != nil {
		return err
	}
	client := sdk.NewClient(&sdk.Implementation{Name: "belay", Version: o.Version}, &sdk.ClientOptions{
		Capabilities:   &sdk.ClientCapabilities{},
		MultiRoundTrip: &sdk.MultiRoundTripOptions{Disabled: true},
		// The filter already notices changes, but the SDK subscribes only if it has a handler.
		ToolListChangedHandler: func(context.Context, *sdk.ToolListChangedRequest) {},
	})
	client.AddSendingMiddleware(disableListCache)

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

// disableListCache makes each listing of tools reach the server.
func disableListCache(next sdk.MethodHandler) sdk.MethodHandler {
	return func(ctx context.Context, method string, req sdk.Request) (sdk.Result, error) {
		result, err := next(ctx, method, req)
		if page, ok := result.(*sdk.ListToolsResult); ok && page != nil {
			page.TTLMs = 0
		}
		return result, err
	}
}

// list returns the tools, sorted by name. If they change during the listing, it
// starts over, up to three times in all.
func (c *conn) list(ctx context.Context) (tools []Tool, err error) {
	for range 3 {
		c.stale.Store(false)
		tools, err = await(ctx, c, c.readPages)
		if err != nil || !c.stale.Load() {
			break
		}
	}
	slices.SortStableFunc(tools, func(a, b Tool) int { return cmp.Compare(a.Name, b.Name) })
	return slices.CompactFunc(tools, func(a, b Tool) bool { return a.Name == b.Name }), err
}

func (c *conn) readPages(ctx context.Context) ([]Tool, error) {
	var tools []Tool
	cursor, size := "", 0
	for range maxTools {
		page, err := c.session.ListTools(ctx, &sdk.ListToolsParams{Cursor: cursor})
		if err != nil {
			return nil, err
		}
		for _, t := range page.Tools {
			schema := json.RawMessage(`{"type":"object"}`)
			if t.InputSchema != nil {
				schema, _ = json.Marshal(t.InputSchema) // it came from JSON
			}
			tools = append(tools, Tool{c.spec.Name, t.Name, t.Description, schema})
			size += len(t.Name) + len(t.Description) + len(schema)
		}
		cursor = page.NextCursor
		if size += len(cursor); size > maxMessage || len(tools) > maxTools {
			break
		}
		if cursor == "" {
			return tools, nil
		}
	}
	return nil, fmt.Errorf("its list of tools is over the limit of %d tools and %d MB", maxTools, maxMessage>>20)
}

func (c *conn) call(ctx context.Context, name string, args json.RawMessage) (Result, error) {
	params := &sdk.CallToolParams{Name: name}
	if len(args) > 0 {
		params.Arguments = args
	}
	answer, err := await(ctx, c, func(ctx context.Context) (*sdk.CallToolResult, error) {
		return c.session.CallTool(ctx, params)
	})
	if err == nil {
		return resultOf(answer), nil
	}
	c.stale.Store(true)
	if timedOut(ctx) {
		c.end(errors.New("restarted, as another call timed out"))
		err = fmt.Errorf("no answer in time, so it will be restarted: %w", ctx.Err())
	}
	return Result{}, c.explain(err)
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
