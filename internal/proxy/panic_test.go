package proxy

import (
	"io"
	"net"
	"strings"
	"sync"
	"testing"
)

// A brokenClient sends the start of a request, and panics when it is asked for more.
type brokenClient struct {
	start  *strings.Reader
	answer strings.Builder
}

func (c *brokenClient) Read(p []byte) (int, error) {
	if c.start.Len() == 0 {
		panic("boom")
	}
	return c.start.Read(p)
}

func (c *brokenClient) Write(p []byte) (int, error) { return c.answer.Write(p) }
func (c *brokenClient) Close() error                { return nil }

func TestAPanicWhileARequestIsSentFailsThatRequest(t *testing.T) {
	client := &brokenClient{start: strings.NewReader("POST http://example.com/ HTTP/1.1\r\nHost: example.com\r\nContent-Length: 5\r\n\r\n")}
	newRig(t, nil).Serve(t.Context(), client)
	if got := client.answer.String(); !strings.HasPrefix(got, "HTTP/1.1 502") {
		t.Errorf("the answer is %q", got)
	}
}

func TestAPanicWhileDiallingClosesOneConnectionToAPublishedPort(t *testing.T) {
	published, err := Publish(0, nil)
	if err != nil {
		t.Fatal(err)
	}
	var serving sync.WaitGroup
	t.Cleanup(serving.Wait)
	serving.Go(func() { published.Serve(t.Context(), func() io.ReadWriteCloser { panic("boom") }) })

	for range 2 { // The port stays open after the first.
		conn, err := net.Dial("tcp", published.listeners[0].Addr().String())
		if err != nil {
			t.Fatal(err)
		}
		if _, err := io.ReadAll(conn); err != nil {
			t.Error(err)
		}
		conn.Close()
	}
}

// A brokenListener panics when it is to accept a connection.
type brokenListener struct {
	net.Listener
	close func()
}

func (brokenListener) Accept() (net.Conn, error) { panic("boom") }

func (l brokenListener) Close() error {
	l.close()
	return nil
}

func TestAPanicWhileAcceptingClosesTheListener(t *testing.T) {
	closed := make(chan struct{})
	published := &PublishedPort{listeners: []net.Listener{brokenListener{close: sync.OnceFunc(func() { close(closed) })}}}
	var serving sync.WaitGroup
	t.Cleanup(serving.Wait)
	serving.Go(func() { published.Serve(t.Context(), nil) })
	<-closed
}
