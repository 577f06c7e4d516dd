package runner

import (
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"sync"
	"time"

	"belay/internal/debuglog"
	"belay/internal/trace"
)

// Grace is how long a sandbox may take to kill a command before it is taken
// for stuck, and ended as a whole.
const Grace = 3 * time.Second

// ErrDied reports a command that lost its sandbox.
var ErrDied = errors.New("the sandbox stopped during the command; the next command gets a new one")

// A Client drives one runner. Its methods may be called concurrently.
type Client struct {
	conn    io.ReadWriteCloser
	dead    chan struct{} // closed once nothing more can be read
	streams streams

	mu       sync.Mutex
	requests *gob.Encoder
	lastID   int
	inboxes  sync.Map // request ID -> chan reply
}

// Connect sets up the runner at the other end of conn. Closing conn must end
// the runner and unblock reads, and be safe to repeat. If Connect fails, it has
// closed conn.
func Connect(ctx context.Context, conn io.ReadWriteCloser, setup Setup) (*Client, error) {
	c := &Client{conn: conn, dead: make(chan struct{}), requests: gob.NewEncoder(conn)}
	c.streams.send = func(f frame) { c.send(request{Frame: &f}) }
	replies := gob.NewDecoder(conn)

	stop := context.AfterFunc(ctx, func() { conn.Close() })
	err := c.requests.Encode(setup)
	if err == nil {
		err = replies.Decode(new(reply))
	}
	if !stop() {
		err = context.Cause(ctx)
	}
	if err != nil {
		conn.Close()
		return nil, fmt.Errorf("the runner did not start: %w", err)
	}
	go c.deliver(replies)
	return c, nil
}

func (c *Client) deliver(replies *gob.Decoder) {
	defer close(c.dead) // Every caller then gets an error.
	defer c.streams.end()
	defer debuglog.Recover(nil)
	for {
		var r reply
		if replies.Decode(&r) != nil {
			return
		}
		if r.Frame != nil && !r.Frame.Open {
			c.streams.receive(*r.Frame)
		} else if inbox, ok := c.inboxes.Load(r.ID); ok {
			if r.Frame != nil {
				c.streams.add(r.Frame.Stream) // now, as its data may come next
			}
			inbox.(chan reply) <- r // Run listens until it is Done
		}
		if r.Done {
			c.inboxes.Delete(r.ID)
		}
	}
}

// A Command is a script, and what it is connected to.
type Command struct {
	Script string
	Hints  Hints
	// Env is added to the environment of this command alone.
	Env []string
	// Stdio, if set, is read for the command's input and is written its standard output,
	// which leaves only standard error as its output. Run closes it.
	Stdio io.ReadWriteCloser
	// Link, if set, is its way to and from the world beyond the sandbox's loopback.
	Link *Link
}

func (cmd Command) request(id int) request {
	req := request{ID: id, Script: cmd.Script, Hints: cmd.Hints, Env: cmd.Env, Stdio: cmd.Stdio != nil}
	if link := cmd.Link; link != nil {
		req.Linked, req.Ports, req.FindServers = true, link.Ports, link.Server != nil
	}
	return req
}

// Run runs cmd, copies its output to out and returns its exit code. If ctx
// ends or out fails, Run kills the command and returns the cause. Either way,
// every process that the command started is gone when it returns.
func (c *Client) Run(ctx context.Context, cmd Command, out io.Writer) (int, error) {
	if cmd.Stdio != nil {
		defer cmd.Stdio.Close()
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	callbacks := callbacks{client: c, cmd: cmd}
	defer callbacks.wg.Wait()
	whileRunning, ended := context.WithCancel(ctx)
	defer ended()

	inbox := make(chan reply)
	id := c.register(inbox)
	c.send(cmd.request(id))

	cancelled := ctx.Done()
	var stuck <-chan time.Time
	for {
		select {
		case r := <-inbox:
			callbacks.handle(ctx, whileRunning, r)
			if len(r.Output) > 0 && ctx.Err() == nil {
				if _, err := out.Write(r.Output); err != nil {
					cancel(err)
				}
			}
			switch {
			case !r.Done:
			case ctx.Err() != nil:
				return -1, context.Cause(ctx)
			case r.Err != "":
				return -1, fmt.Errorf("start the command: %s", r.Err)
			default:
				return r.Exit, nil
			}
		case <-cancelled:
			cancelled, stuck = nil, time.After(Grace)
			callbacks.start(func() { c.send(request{ID: id, Kill: true}) }) // Streams may have filled a stuck runner's pipe.
		case <-stuck:
			c.conn.Close()
		case <-c.dead:
			if ctx.Err() != nil {
				return -1, context.Cause(ctx)
			}
			return -1, ErrDied
		}
	}
}

// Resolve returns path free of links, as the runner's commands would follow them.
func (c *Client) Resolve(ctx context.Context, path string) (string, error) {
	r, err := c.ask(ctx, request{Resolve: path})
	return r.Path, err
}

// Read reads a file or folder with the rights of the runner's commands. It
// follows no link, so what it reads is at the path that the caller judged.
func (c *Client) Read(ctx context.Context, path string) (File, error) {
	r, err := c.ask(ctx, request{Read: path})
	return r.File, err
}

// Trace returns what commands have written since the last call.
func (c *Client) Trace(ctx context.Context, hints Hints) (trace.Trace, error) {
	r, err := c.ask(ctx, request{Trace: true, Hints: hints})
	return r.Trace, err
}

// ask sends a request that has a single reply, and waits for that.
func (c *Client) ask(ctx context.Context, req request) (reply, error) {
	inbox := make(chan reply, 1) // The reply may come when no one waits any more.
	req.ID = c.register(inbox)
	c.send(req)
	select {
	case r := <-inbox:
		switch {
		case r.Missing:
			return reply{}, fs.ErrNotExist
		case r.Err != "":
			return reply{}, errors.New(r.Err)
		}
		return r, nil
	case <-ctx.Done():
		return reply{}, context.Cause(ctx)
	case <-c.dead:
		return reply{}, errors.New("the sandbox stopped before it answered: try again")
	}
}

// register returns a new request ID, whose replies will go to inbox.
func (c *Client) register(inbox chan reply) int {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.lastID++
	c.inboxes.Store(c.lastID, inbox)
	return c.lastID
}

func (c *Client) send(req request) {
	c.mu.Lock()
	defer c.mu.Unlock()
	_ = c.requests.Encode(req) // If this fails the runner has died, which deliver sees.
}

// Alive reports whether the runner can take another command.
func (c *Client) Alive() bool {
	select {
	case <-c.dead:
		return false
	default:
		return true
	}
}

// Close ends the runner and its commands.
func (c *Client) Close() error {
	err := c.conn.Close()
	<-c.dead
	return err
}
