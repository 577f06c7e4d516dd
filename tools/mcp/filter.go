package mcp

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"

	"belay/internal/debuglog"
)

const (
	maxMessage    = 8 << 20 // bytes
	maxUnanswered = 16      // requests from a server
	maxReceived   = 100_000 // messages and stray lines, between two messages to the server
)

var (
	errTooLarge = fmt.Errorf("it sent a message of more than %d MB", maxMessage>>20)
	errFlood    = fmt.Errorf("it sent more than %d messages that nothing asked for", maxReceived)
)

// An inboundFilter limits what a server sends unasked. The SDK queues notifications
// and requests without bound, and gives up at the first stray line, so it is shown
// only what admit lets through.
type inboundFilter struct {
	mu                   sync.Mutex
	unanswered, received int
}

// noteSent records that a message was delivered to the server.
func (s *inboundFilter) noteSent() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.unanswered, s.received = max(s.unanswered-1, 0), 0
}

// shouldPassOn reports whether the SDK should see data. Text that is not JSON-RPC is
// kept with the server's stderr.
func (c *conn) shouldPassOn(data []byte) bool {
	var msg jsonrpc.Message
	if json.Valid(data) { // the decoder would overlook words after a message
		msg, _ = jsonrpc.DecodeMessage(data)
	}
	if msg == nil {
		fmt.Fprintf(&c.stderr, "%s\n", data)
	}

	c.mu.Lock()
	defer c.mu.Unlock()
	c.received++
	if c.received > maxReceived {
		c.fail(errFlood)
	}
	switch msg := msg.(type) {
	case *jsonrpc.Response:
		return true
	case *jsonrpc.Request:
		switch {
		case msg.IsCall() && c.unanswered < maxUnanswered:
			c.unanswered++
			return true
		case msg.IsCall():
		case msg.Method == "notifications/tools/list_changed":
			return c.noteChange() // once is enough for the SDK to forget the list
		case msg.Method == "notifications/cancelled" && c.unanswered > 0: // It closes a form.
			return true
		case msg.Method == "notifications/prompts/list_changed",
			msg.Method == "notifications/resources/list_changed" && !c.knownResources.Load():
			c.noteChange()
		case msg.Method == "notifications/subscriptions/acknowledged":
			c.noteChange() // a change before the subscription was not announced
		}
	}
	return false
}

// noteChange records that the server's lists have changed, and reports whether that is news.
func (c *conn) noteChange() bool {
	c.stale.Store(true)
	return !c.changed.Swap(true)
}

// fail ends the connection to a server that broke a limit, or after a panic.
func (c *conn) fail(err error) {
	c.stale.Store(true)
	c.end(err)
}

// A lineRewriter reads a stream, and rewrites it line by line.
type lineRewriter struct {
	io.Closer
	conn    *conn
	lines   *bufio.Scanner
	rewrite func(line []byte) []byte
	pending []byte
	ended   bool
}

// rewriteLines passes each line of r through rewrite, without the space around it. A
// last, empty line marks the end.
func (c *conn) rewriteLines(r io.ReadCloser, rewrite func(line []byte) []byte) io.ReadCloser {
	lines := bufio.NewScanner(r)
	lines.Buffer(nil, maxMessage)
	return &lineRewriter{Closer: r, conn: c, lines: lines, rewrite: rewrite}
}

func (s *lineRewriter) Read(p []byte) (_ int, err error) {
	defer debuglog.Recover(&err) // The SDK calls this from its own goroutines.
	for len(s.pending) == 0 {
		switch {
		case s.lines.Scan() && !errors.Is(s.lines.Err(), bufio.ErrTooLong):
			s.pending = s.rewrite(bytes.Trim(s.lines.Bytes(), " \t\r\uFEFF"))
		case errors.Is(s.lines.Err(), bufio.ErrTooLong):
			s.conn.fail(errTooLarge)
			return 0, errTooLarge
		case s.lines.Err() != nil:
			return 0, s.lines.Err()
		case s.ended:
			return 0, io.EOF
		default:
			s.pending, s.ended = s.rewrite(nil), true
		}
	}
	n := copy(p, s.pending)
	s.pending = s.pending[n:]
	return n, nil
}
