package model

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"strings"
	"sync"
	"testing"

	"go.uber.org/goleak"

	"belay/internal/chat"
	"belay/internal/testkit"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

type env map[string]string

func (e env) get(name string) string { return e[name] }

// find is Find, except that the client dials nothing but the tests' own servers.
func find(t testing.TB, o Options) *Client {
	t.Helper()
	web := newHTTPClient(o)
	web.Transport.(*http.Transport).DialContext = func(ctx context.Context, network, address string) (net.Conn, error) {
		if !strings.HasPrefix(address, "127.0.0.1:") {
			return nil, errors.New("not a server of the test's")
		}
		return new(net.Dialer).DialContext(ctx, network, address)
	}
	return findBy(t, web, o)
}

func findBy(t testing.TB, web *http.Client, o Options) *Client {
	t.Helper()
	c, err := newFinder(o, web).connect(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(c.Close)
	return c
}

// scripted returns a client of a server on loopback.
func scripted(t testing.TB, script ...testkit.Step) (*Client, *testkit.Model) {
	t.Helper()
	server := testkit.NewModel(t, script...)
	return find(t, Options{BaseURL: server.URL}), server
}

// ask says hello, and returns the events as well as the reply.
func ask(ctx context.Context, c *Client) (reply chat.Reply, events []chat.Event, err error) {
	hello := chat.Request{Messages: []chat.Message{{Role: chat.User, Text: "hello"}}}
	reply, err = c.Complete(ctx, hello, func(e chat.Event) { events = append(events, e) })
	return reply, events, err
}

func encode(f requestFormat, req chat.Request) ([]byte, error) {
	encoded, err := f.encode(req, &bodyEncoder{})
	return encoded.body.join(), err
}

// texts returns the text of each event of one type.
func texts(events []chat.Event, kind chat.EventType) []string {
	var texts []string
	for _, e := range events {
		if e.Type == kind {
			texts = append(texts, e.Text)
		}
	}
	return texts
}

func wantError(t *testing.T, err error, phrases ...string) {
	t.Helper()
	for _, phrase := range phrases {
		if err == nil || !strings.Contains(err.Error(), phrase) {
			t.Fatalf("got error %v, want one that says %q", err, phrase)
		}
	}
}

const (
	stop = `{"choices":[{"delta":{},"finish_reason":"stop"}]}`
	done = "[DONE]"
)

func events(data ...string) string    { return "data: " + strings.Join(data, "\n\ndata: ") + "\n\n" }
func sse(data ...string) testkit.Step { return testkit.Raw("text/event-stream", events(data...)) }
func piece(fields string) string      { return `{"choices":[{"delta":{` + fields + `}}]}` }
func word(text string) string         { return piece(`"content":"` + text + `"`) }

// A pipeServer plays a script over connections in memory, so that it works
// under the clock of testing/synctest. Its last step repeats.
type pipeServer struct {
	conns chan net.Conn

	mu              sync.Mutex
	script          []testkit.Step
	dials, requests int
}

// piped returns a client of the model "m" that, whatever its base URL, dials only a pipeServer.
func piped(t *testing.T, o Options, script ...testkit.Step) (*Client, *pipeServer) {
	t.Helper()
	o.BaseURL, o.Model = cmp.Or(o.BaseURL, "http://model.test/v1"), "m"
	return pipedTo(t, o, script...)
}

// pipedTo is [piped] for any options. Finding the model uses none of the script.
func pipedTo(t *testing.T, o Options, script ...testkit.Step) (*Client, *pipeServer) {
	t.Helper()
	s := &pipeServer{conns: make(chan net.Conn), script: script}
	server := &http.Server{Handler: s}
	go func() { _ = server.Serve(s) }()
	t.Cleanup(func() { server.Close() })

	o.Run = printsTheKey
	c := find(t, o)
	transport := c.web.Transport.(*http.Transport)
	transport.DialContext, transport.DialTLSContext = s.dial, s.dial
	return c, s
}

func printsTheKey(context.Context, string) (string, error) { return "the-key\n", nil }

func (s *pipeServer) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body) // A pipe holds nothing, so the client waits until this is read.
	r.Body = io.NopCloser(bytes.NewReader(body))
	s.mu.Lock()
	step := s.script[min(s.requests, len(s.script)-1)]
	s.requests++
	s.mu.Unlock()
	step(w, r)
}

func (s *pipeServer) dial(context.Context, string, string) (net.Conn, error) {
	s.mu.Lock()
	s.dials++
	s.mu.Unlock()
	client, server := net.Pipe()
	s.conns <- server
	return client, nil
}

func (s *pipeServer) counts() (dials, requests int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.dials, s.requests
}

func (s *pipeServer) Accept() (net.Conn, error) {
	if conn, ok := <-s.conns; ok {
		return conn, nil
	}
	return nil, net.ErrClosed
}

func (s *pipeServer) Close() error   { close(s.conns); return nil }
func (s *pipeServer) Addr() net.Addr { return &net.UnixAddr{Name: "pipe"} }
