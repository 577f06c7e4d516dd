package mcp

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"mime"
	"net/http"
	"net/url"
	"slices"
	"strings"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"belay/internal/config"
	"belay/internal/debuglog"
)

// An httpTransport reaches a server by URL. It is both an [sdk.Transport] and the
// [http.RoundTripper] under it.
type httpTransport struct {
	conn *conn
	url  *url.URL
	web  *http.Transport
}

func newHTTPTransport(c *conn) (sdk.Transport, error) {
	u, err := url.Parse(c.spec.URL)
	if err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
		return nil, errors.New("its URL must have the form https://host/path or http://host/path")
	}
	return &httpTransport{c, u, &http.Transport{Proxy: http.ProxyFromEnvironment}}, nil
}

// Connect returns a connection that is closed when e.conn ends, even if the
// session has yet to open.
func (e *httpTransport) Connect(ctx context.Context) (sdk.Connection, error) {
	transport := sdk.StreamableClientTransport{Endpoint: e.conn.spec.URL, HTTPClient: &http.Client{Transport: e}, MaxRetries: 2}
	connection, err := transport.Connect(ctx)
	if err != nil {
		return nil, err
	}
	e.conn.spawn(func() {
		<-e.conn.ctx.Done()
		connection.Close()
		e.web.CloseIdleConnections()
	})
	return connection, nil
}

// RoundTrip sends a request with the server's headers, to its origin alone, and
// bounds the response.
func (e *httpTransport) RoundTrip(req *http.Request) (_ *http.Response, err error) {
	defer debuglog.Recover(&err) // The SDK calls this from its own goroutines.
	if req.URL.Scheme != e.url.Scheme || !strings.EqualFold(req.URL.Host, e.url.Host) {
		if req.Body != nil {
			req.Body.Close()
		}
		return nil, fmt.Errorf("it redirects to %s://%s; configure that address if you trust it", req.URL.Scheme, req.URL.Host)
	}
	ctx, release := e.requestContext(req)
	req = req.Clone(ctx)
	for name, value := range e.conn.spec.Headers {
		if req.Header.Get(name) == "" { // the protocol's own come first
			req.Header.Set(name, value)
		}
	}
	resp, err := e.sendSignedIn(req)
	if err != nil {
		release()
		return nil, err
	}
	if err := statusError(e.conn.spec, resp); err != nil && req.Method == http.MethodPost {
		resp.Body.Close()
		release()
		return nil, err
	}
	e.conn.noteSent()

	kind, _, _ := mime.ParseMediaType(resp.Header.Get("Content-Type"))
	if kind == "text/event-stream" && resp.StatusCode == http.StatusOK {
		resp.Body = e.conn.rewriteLines(resp.Body, e.events())
	} else {
		resp.Body = http.MaxBytesReader(nil, resp.Body, maxMessage)
	}
	resp.Body = body{resp.Body, e.conn, release}
	return resp, nil
}

// statusError explains the statuses that the user can do something about.
func statusError(spec config.MCPServer, resp *http.Response) error {
	if resp.StatusCode == http.StatusMethodNotAllowed {
		return errors.New("it answers 405 Method Not Allowed; give the address of its streamable HTTP, often /mcp, as Belay does not speak SSE")
	}
	return signInError(spec, resp)
}

// requestContext cancels a request when the connection ends. The DELETE that closes
// the session is sent after that, so it gets a short timeout instead.
func (e *httpTransport) requestContext(req *http.Request) (context.Context, func()) {
	if req.Method == http.MethodDelete {
		return context.WithTimeout(req.Context(), 2*grace)
	}
	ctx, cancel := context.WithCancel(req.Context())
	stop := context.AfterFunc(e.conn.ctx, cancel)
	return ctx, func() { stop(); cancel() }
}

// events returns a rewriter for one stream of server-sent events. It holds back
// the data of each event until the filter has seen all of it.
func (e *httpTransport) events() func(line []byte) []byte {
	var data []byte
	return func(line []byte) []byte {
		if more, ok := bytes.CutPrefix(line, []byte("data:")); ok {
			data = append(data, more...)
			if len(data) > maxMessage {
				data = nil
				e.conn.fail(errTooLarge)
			}
			return nil
		}
		if len(line) > 0 || len(data) == 0 {
			return slices.Concat(line, []byte("\n"))
		}
		message := data
		data = nil
		if !e.conn.shouldPassOn(message) {
			return []byte("\n")
		}
		return slices.Concat([]byte("data:"), message, []byte("\n\n"))
	}
}

// A body fails its connection if it is too large, and frees its request's context
// when it is closed.
type body struct {
	io.ReadCloser
	conn    *conn
	release func()
}

func (b body) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	if _, ok := errors.AsType[*http.MaxBytesError](err); ok {
		b.conn.fail(errTooLarge)
	}
	return n, err
}

func (b body) Close() error {
	defer b.release()
	return b.ReadCloser.Close()
}
