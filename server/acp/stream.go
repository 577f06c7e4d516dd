package acp

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"sync"

	sdk "github.com/coder/acp-go-sdk"

	"belay/internal/debuglog"
)

// maxMessageSize is the longest line that the library reads, with its newline.
const maxMessageSize = 10<<20 - 1

// A stream stands between the client and the library, which on its own answers no
// malformed message, takes a long one for the end of the connection, and does not
// tell when it has answered all requests.
type stream struct {
	*io.PipeReader // the sound messages, for the library
	pass           *io.PipeWriter
	// unanswered counts the requests that are owed a response.
	unanswered sync.WaitGroup

	mu   sync.Mutex
	out  io.Writer
	gone chan struct{} // holds a value once a write has failed
}

func newStream(out io.Writer) *stream {
	r, w := io.Pipe()
	return &stream{PipeReader: r, pass: w, out: out, gone: make(chan struct{}, 1)}
}

// run passes messages on until they end, or ctx does. That cancels the requests
// under way, and it returns when they have been answered.
func (s *stream) run(ctx context.Context, in io.ReadCloser) error {
	ctx, stop := context.WithCancel(ctx)
	defer s.unanswered.Wait()
	defer s.pass.Close()
	defer in.Close()
	defer stop()

	lines, ended := make(chan []byte), make(chan error, 1)
	go func() { // It is not waited for, as no Close ends a read of standard input.
		var err error
		defer func() { ended <- err }()
		defer debuglog.Recover(&err)
		err = readLines(ctx, in, lines)
	}()
	for {
		select {
		case line := <-lines:
			if s.passOn(line) != nil {
				return errors.New("the client sent notifications faster than they could be handled")
			}
		case err := <-ended:
			return err
		case <-s.gone:
			return nil
		case <-ctx.Done():
			return nil
		}
	}
}

// readLines sends each line that is not blank. Of one that is too long, it keeps
// only enough to tell so.
func readLines(ctx context.Context, in io.Reader, lines chan<- []byte) error {
	r := bufio.NewReaderSize(in, 64<<10)
	for line := []byte(nil); ; {
		part, more, err := r.ReadLine()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if len(line) < maxMessageSize {
			line = append(line, part...)
		}
		if more {
			continue
		}
		if len(bytes.TrimSpace(line)) > 0 {
			select {
			case lines <- line:
			case <-ctx.Done():
				return nil
			}
		}
		line = nil
	}
}

// An envelope is a message without its content. What decodes as one, the library
// can read.
type envelope struct {
	JSONRPC string            `json:"jsonrpc"`
	ID      *json.RawMessage  `json:"id"`
	Method  string            `json:"method,omitempty"`
	Error   *sdk.RequestError `json:"error,omitempty"`
}

// passOn passes a message on, or refuses it. It fails if the library has stopped reading.
func (s *stream) passOn(line []byte) (err error) {
	var e envelope
	switch {
	case len(line) >= maxMessageSize:
		s.refuse(line, codeInvalidRequest, "the message is over the limit of 10 MB")
	case !json.Valid(line):
		s.refuse(line, codeParseError, "the message is not JSON")
	case json.Unmarshal(line, &e) != nil, e.Method == "" && e.ID == nil && e.Error == nil:
		s.refuse(line, codeInvalidRequest, "the message is not a JSON-RPC 2.0 request, notification or response")
	case e.Method != "" && e.ID != nil:
		s.unanswered.Add(1)
		if _, err = s.pass.Write(append(line, '\n')); err != nil {
			s.unanswered.Done()
		}
	default:
		_, err = s.pass.Write(append(line, '\n'))
	}
	return err
}

// refuse answers a message with an error. If the message is itself a response, the
// error takes its place.
func (s *stream) refuse(line []byte, code int, why string) {
	id, response := peek(line)
	refusal, _ := json.Marshal(envelope{JSONRPC: "2.0", ID: id, Error: sdk.NewRequestError(code, why, nil)}) // it is plain data
	refusal = append(refusal, '\n')
	if response {
		_, _ = s.pass.Write(refusal)
	} else {
		_, _ = s.write(refusal)
	}
}

// peek reads a message only as far as it must to tell its id, and whether it is a
// response. So the message may be cut short.
func peek(line []byte) (id *json.RawMessage, response bool) {
	d := json.NewDecoder(bytes.NewReader(line))
	if open, _ := d.Token(); open != json.Delim('{') {
		return nil, false
	}
	for request := false; id == nil || !request && !response; {
		key, err := d.Token()
		request, response = request || key == "method", response || key == "result" || key == "error"
		var value json.RawMessage
		if cmp.Or(err, d.Decode(&value)) != nil {
			break
		}
		if key == "id" {
			id = &value
		}
	}
	return id, response
}

// Write sends a message of the library's, which writes each in one piece.
func (s *stream) Write(line []byte) (int, error) {
	if _, response := peek(line); response {
		defer s.unanswered.Done()
	}
	return s.write(line)
}

func (s *stream) write(line []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	n, err := s.out.Write(line)
	if err != nil && len(s.gone) == 0 {
		s.gone <- struct{}{}
	}
	return n, err
}
