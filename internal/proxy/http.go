package proxy

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"sync"

	"belay/internal/debuglog"
	"belay/internal/policy"
	"belay/internal/splice"
)

// serveHTTP answers one request. The connection carries no second, which might be for another host.
func (p *Proxy) serveHTTP(ctx context.Context, client *bufferedConn) {
	req, err := http.ReadRequest(client.reader)
	if err != nil {
		respond(client, http.StatusBadRequest, "this is a proxy for HTTP and SOCKS5, and the request is neither")
		return
	}
	client.headerRead()

	address, how := req.URL.Host, tunnel
	if req.Method != http.MethodConnect {
		address, how = net.JoinHostPort(req.URL.Hostname(), cmp.Or(req.URL.Port(), "80")), plainHTTP
	}
	to, err := policy.ParseTarget(address)
	switch {
	case how == plainHTTP && req.URL.Scheme != "http":
		respond(client, http.StatusBadRequest, "a request must be for a whole http:// address: use CONNECT for any other")
		return
	case req.Method == http.MethodTrace: // The user's own proxy could echo its credentials.
		respond(client, http.StatusMethodNotAllowed, "TRACE is not passed on")
		return
	case err != nil:
		respond(client, http.StatusBadRequest, err.Error())
		return
	}

	server, err := p.open(ctx, to, how)
	switch {
	case isRefusal(err):
		respond(client, http.StatusForbidden, fmt.Sprintf("the connection to %s was refused: %v", to, err))
	case err != nil:
		respond(client, http.StatusBadGateway, fmt.Sprintf("%s could not be reached: %v", to, err))
	case how == plainHTTP:
		relay(ctx, req, client, server)
	default:
		_, _ = io.WriteString(client, "HTTP/1.1 200 Connection established\r\n\r\n") // If the client has gone, Join finds out.
		splice.Join(ctx, client, server)
	}
}

// respond gives an answer of the proxy's own.
func respond(client *bufferedConn, status int, reason string) {
	body := "Belay's proxy: " + reason + "\n"
	fmt.Fprintf(client, "HTTP/1.1 %d %s\r\nContent-Type: text/plain; charset=utf-8\r\nContent-Length: %d\r\nConnection: close\r\n\r\n%s",
		status, http.StatusText(status), len(body), body)
	_ = client.CloseWrite() // The client may have gone.
}

// relay passes a request to a server, and its response back.
func relay(ctx context.Context, req *http.Request, client *bufferedConn, server io.ReadWriteCloser) {
	var sending sync.WaitGroup
	defer sending.Wait()
	defer client.Close()
	defer server.Close()
	defer context.AfterFunc(ctx, func() { server.Close() })()

	for _, name := range []string{"Proxy-Authorization", "Proxy-Connection", "Connection", "Keep-Alive", "Upgrade"} {
		req.Header.Del(name)
	}
	if _, ok := req.Header["User-Agent"]; !ok {
		req.Header.Set("User-Agent", "") // or Go would add its own
	}
	req.Close = true
	write := req.Write
	parent, viaParent := server.(parentConn)
	if viaParent {
		parent.authorize(req)
		write = req.WriteProxy
	}
	// A server may answer before it has the whole body, or before the client will send it.
	sending.Go(func() {
		var panicked error
		defer func() {
			if panicked != nil {
				server.Close() // It would wait for the rest of the request.
			}
		}()
		defer debuglog.Recover(&panicked)
		_ = write(server)
	})

	responses := newBuffered(server)
	for {
		resp, err := http.ReadResponse(responses.reader, req) //nolint:bodyclose // Closing the server does that, without reading on.
		switch {
		case err != nil:
			respond(client, http.StatusBadGateway, "the server gave no valid response")
		case viaParent && (resp.StatusCode == http.StatusProxyAuthRequired || resp.Header.Get("X-Squid-Error") != ""):
			// Such a page may quote the request, with the credentials in it.
			respond(client, http.StatusBadGateway, parentRefused(resp).Error())
		case resp.StatusCode == http.StatusContinue:
			_, _ = io.WriteString(client, "HTTP/1.1 100 Continue\r\n\r\n")
			continue
		case resp.StatusCode < http.StatusOK:
			continue
		default:
			responses.headerRead()
			writeResponse(client, resp)
		}
		return
	}
}

// writeResponse sends a response as it comes. One that is cut short is not given a clean end.
func writeResponse(client *bufferedConn, resp *http.Response) {
	resp.Close = true
	resp.Header.Del("Connection")
	resp.Header.Del("Keep-Alive")
	out := bufio.NewWriterSize(client, 64<<10)
	resp.Body = io.NopCloser(flushBeforeRead{resp.Body, out})
	if resp.Write(struct{ io.Writer }{out}) == nil && out.Flush() == nil {
		_ = client.CloseWrite() // The client may have gone.
	}
}

// flushBeforeRead keeps a buffer from holding back what a slow server has sent so far.
type flushBeforeRead struct {
	io.Reader
	out *bufio.Writer
}

func (f flushBeforeRead) Read(p []byte) (int, error) {
	if err := f.out.Flush(); err != nil {
		return 0, err
	}
	return f.Reader.Read(p)
}
