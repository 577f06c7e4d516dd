package runner

import (
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"os/signal"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"belay/internal/plain"
)

// drainTime is how long a finished command's output may stay open. Only a
// process that could not be killed holds it for that long.
const drainTime = time.Second

// Serve runs the commands that arrive on in until it ends, and then kills
// those that remain. It takes over the process: its signals, its environment
// and its children.
func Serve(in io.Reader, out io.Writer) error {
	// A careless pkill must not end the runner. These are caught rather than
	// ignored, because commands would inherit the ignoring.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGHUP, syscall.SIGINT, syscall.SIGQUIT, syscall.SIGPIPE, syscall.SIGTERM)

	requests := gob.NewDecoder(in)
	var setup Setup
	if err := requests.Decode(&setup); err != nil {
		return fmt.Errorf("read the runner's setup: %w", err)
	}
	for _, pair := range setup.Env {
		name, value, _ := strings.Cut(pair, "=")
		_ = os.Setenv(name, value) // it refuses only names that no program could read
	}
	supervisor, err := newSupervisor(setup.Limits)
	if err != nil {
		return err
	}
	defer supervisor.close()

	s := &server{dir: setup.Dir, shell: sync.OnceValues(findShell), supervisor: supervisor, tracer: newTracer(setup), replies: gob.NewEncoder(out)}
	s.ctx, s.cancel = context.WithCancel(context.Background())
	s.streams = streams{lastID: -1, send: func(f frame) { s.send(reply{Frame: &f}) }}
	s.loopback = loopback{server: s, slots: make(chan struct{}, maxConnections), listeners: map[int][]net.Listener{}}
	s.send(reply{})
	for {
		var req request
		if requests.Decode(&req) != nil {
			s.stop()
			return nil // however the input ends, Belay has gone
		}
		s.handle(req)
	}
}

func (s *server) handle(req request) {
	switch {
	case req.Frame != nil && req.Frame.Open:
		opened := s.streams.add(req.Frame.Stream)
		s.wg.Go(func() { s.loopback.connect(opened, req.Frame.Port) })
	case req.Frame != nil:
		s.streams.receive(*req.Frame)
	case req.Kill:
		s.kill(req.ID)
	case req.Trace:
		taken := s.tracer.take(s.runsOnly(0))
		s.tracer.prepare(req.Hints)
		s.wg.Go(func() { s.send(reply{ID: req.ID, Done: true, Trace: taken}) })
	case req.Resolve != "" || req.Read != "":
		// A slow disk must not hold up a kill.
		s.wg.Go(func() { s.send(answerAboutFile(req)) })
	default:
		err := s.start(req)
		if err != nil {
			s.wg.Go(func() { s.send(reply{ID: req.ID, Done: true, Err: err.Error()}) })
		}
	}
}

type server struct {
	dir        string
	shell      func() (string, error)
	supervisor *supervisor
	tracer     *tracer
	running    sync.Map   // request ID -> *job
	starting   sync.Mutex // held from a command's start until it is in running
	streams    streams
	loopback   loopback

	ctx    context.Context // ends when Belay has gone
	cancel context.CancelFunc
	wg     sync.WaitGroup

	sending sync.Mutex
	replies *gob.Encoder
}

func (s *server) send(r reply) {
	s.sending.Lock()
	defer s.sending.Unlock()
	_ = s.replies.Encode(r) // if Belay has gone, the input ends too
}

// runsOnly reports whether no command runs but the one with this ID. No command has ID 0.
func (s *server) runsOnly(id int) bool {
	for other := range s.running.Range {
		if other != id {
			return false
		}
	}
	return true
}

// openStream opens a stream to the client, on behalf of a command.
func (s *server) openStream(id, port int) *stream {
	opened := s.streams.add(0)
	s.send(reply{ID: id, Frame: &frame{Stream: opened.id, Open: true, Port: port}})
	return opened
}

func (s *server) start(req request) error {
	shell, err := s.shell()
	if err != nil {
		return err
	}
	r, w, err := os.Pipe()
	if err != nil {
		return err
	}
	cmd := exec.Command(shell, ShellArgs(req.Script)...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = s.dir, w, w
	var own *stdio
	if req.Stdio {
		if own, err = newStdio(cmd); err != nil {
			closeAll(r, w)
			return err
		}
	}
	s.starting.Lock()
	defer s.starting.Unlock()
	proxyVars, unlink := s.loopback.join(req)
	cmd.Env = slices.Concat(cmd.Environ(), proxyVars, req.Env)
	var job *job
	s.tracer.prepare(req.Hints)
	s.tracer.onFilteredThread(func() { job, err = s.supervisor.start(cmd) })
	w.Close()
	if err != nil {
		r.Close()
		own.discard()
		unlink()
		return err
	}
	s.running.Store(req.ID, job)

	s.wg.Go(func() {
		defer r.Close()
		var forwarding sync.WaitGroup
		forwarding.Go(func() { drain(r, func(data []byte) { s.send(reply{ID: req.ID, Output: data}) }) })
		finishStdio := func() {}
		if own != nil {
			finishStdio = own.carry(s.openStream(req.ID, toStdio))
		}
		exit, note := job.wait()
		s.running.Delete(req.ID)
		unlink()
		_ = r.SetReadDeadline(time.Now().Add(drainTime))
		finishStdio()
		forwarding.Wait()
		s.send(reply{ID: req.ID, Output: []byte(note), Done: true, Exit: exit})
	})
	return nil
}

// drain sends what a command writes. It buffers nothing, so a command that
// writes faster than Belay reads has to wait.
func drain(output *os.File, send func([]byte)) {
	buf := make([]byte, 64<<10) // all that a pipe holds
	pass := func() error {
		n, err := output.Read(buf)
		if n > 0 {
			send(buf[:n])
		}
		return err
	}
	var err error
	for err == nil {
		err = pass()
	}
	if errors.Is(err, os.ErrDeadlineExceeded) {
		// The time may have gone in waiting for Belay, with the pipe still full.
		_ = output.SetReadDeadline(time.Now().Add(drainTime))
		_ = pass()
	}
}

func (s *server) kill(id int) {
	if j, ok := s.running.Load(id); ok {
		j.(*job).kill()
	}
}

func (s *server) stop() {
	for _, j := range s.running.Range {
		j.(*job).kill()
	}
	s.cancel()
	s.streams.end()
	s.loopback.close()
	s.wg.Wait()
}

// exitCode reports a status as a shell would.
func exitCode(status syscall.WaitStatus) int {
	if status.Signaled() {
		return 128 + int(status.Signal())
	}
	return status.ExitStatus()
}

// maxArgument stays below the 128 KB that Linux allows for one argument. All of
// them together may take a quarter of the stack's limit, which is usually 2 MB.
const maxArgument = 120 << 10

// ShellArgs returns the arguments that make a shell run script. A long script goes
// in pieces that the shell joins, so it needs no file and no standard input.
func ShellArgs(script string) []string {
	if len(script) <= maxArgument {
		return []string{"-c", script}
	}
	var pieces []string
	var joined strings.Builder
	for script != "" {
		// The engine takes arguments as JSON, which would spoil half a character.
		piece := plain.Head(script, maxArgument)
		if piece == "" {
			piece = script[:maxArgument] // It is not UTF-8.
		}
		pieces, script = append(pieces, piece), script[len(piece):]
		fmt.Fprintf(&joined, "${%d}", len(pieces))
	}
	// The script must not find its own pieces in "$@".
	return append([]string{"-c", `eval "set --; ` + joined.String() + `"`, "sh"}, pieces...)
}
