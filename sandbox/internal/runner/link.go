package runner

import (
	"context"
	"io"
	"slices"
	"sync"

	"belay/internal/debuglog"
)

// A Link is a command's only way out of its private network, and the only way in. Each of
// its functions runs on a goroutine of its own, and must return once ctx ends, which it
// does with the command.
type Link struct {
	// Proxy serves a connection to the proxy that the command's environment names.
	Proxy func(ctx context.Context, conn io.ReadWriteCloser)
	// Ports are the ports of the sandbox's loopback that lead out, and Port serves a
	// connection to one. Those that are in use are left as they are.
	Ports []int
	Port  func(ctx context.Context, port int, conn io.ReadWriteCloser)
	// Server, if set, is called once for each port on which the command comes to
	// listen. dial makes a connection to it.
	Server func(ctx context.Context, port int, dial func() io.ReadWriteCloser)
}

// callbacks runs what one command's replies call for, on the client's side.
type callbacks struct {
	client *Client
	cmd    Command
	wg     sync.WaitGroup
}

// handle acts on a reply. whileRunning ends with the command, and ctx only when its caller gives up.
func (cb *callbacks) handle(ctx, whileRunning context.Context, r reply) {
	link := cb.cmd.Link
	if r.Listening != 0 && link != nil && link.Server != nil {
		cb.start(func() {
			link.Server(whileRunning, r.Listening, func() io.ReadWriteCloser { return cb.client.dial(r.Listening) })
		})
	}
	if r.Frame == nil {
		return
	}
	s, port := cb.client.streams.find(r.Frame.Stream), r.Frame.Port
	switch {
	case port == toStdio && cb.cmd.Stdio != nil:
		cb.serve(ctx, s, func() { carryStdio(ctx, s, cb.cmd.Stdio) }) // Its last output may be read after its end.
	case port == toProxy && link != nil:
		cb.serve(whileRunning, s, func() { link.Proxy(whileRunning, s) })
	case link != nil && slices.Contains(link.Ports, port):
		cb.serve(whileRunning, s, func() { link.Port(whileRunning, port, s) })
	default:
		cb.start(func() { s.Close() })
	}
}

func (cb *callbacks) serve(ctx context.Context, s *stream, work func()) {
	cb.start(func() {
		defer s.Close()
		defer context.AfterFunc(ctx, func() { s.Close() })()
		work()
	})
}

func (cb *callbacks) start(work func()) {
	cb.wg.Go(func() {
		defer debuglog.Recover(nil)
		work()
	})
}

// carryStdio joins a command's input and output to the caller's, until the output ends.
func carryStdio(ctx context.Context, s *stream, stdio io.ReadWriteCloser) {
	defer context.AfterFunc(ctx, func() { stdio.Close() })()
	var input sync.WaitGroup
	input.Go(func() {
		defer debuglog.Recover(nil)
		defer func() { _ = s.CloseWrite() }() // However the input ends, the command sees its end.
		_, _ = io.Copy(s, stdio)
	})
	_, _ = io.Copy(stdio, s)
	stdio.Close()
	s.Close()
	input.Wait()
}

// dial connects to a port of the sandbox's loopback. If nothing listens there, the stream closes.
func (c *Client) dial(port int) *stream {
	s := c.streams.add(0)
	c.streams.send(frame{Stream: s.id, Open: true, Port: port})
	return s
}
