package lsp

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strconv"
	"strings"
	"sync"

	"go.lsp.dev/jsonrpc2"
)

const maxMessageSize = 64 << 20

// A stream frames messages. The library's own ends the connection at the first
// malformed one, with no reply, and allocates whatever a header asks for.
type stream struct {
	in     *bufio.Reader
	closer io.Closer
	// ended is told why no more messages can pass.
	ended func(error)

	mu  sync.Mutex
	out io.Writer
}

func newStream(in io.ReadCloser, out io.Writer, ended func(error)) *stream {
	return &stream{in: bufio.NewReader(in), closer: in, out: out, ended: ended}
}

// Read returns the next sound message, having answered those that are not.
func (s *stream) Read(ctx context.Context) (jsonrpc2.Message, int64, error) {
	for {
		body, err := s.readFrame(ctx)
		if err != nil {
			if !errors.Is(err, io.EOF) && !errors.Is(err, fs.ErrClosed) { // The second follows our own Close.
				err = fmt.Errorf("the stream from the editor has lost its framing: %w", err)
				s.refuse(ctx, nil, jsonrpc2.ParseError, err.Error())
			}
			s.ended(err)
			return nil, 0, err
		}
		if body == nil {
			continue
		}
		msg, err := jsonrpc2.DecodeMessage(body)
		switch {
		case !json.Valid(body):
			s.refuse(ctx, nil, jsonrpc2.ParseError, "the message is not JSON")
		case err != nil:
			s.refuse(ctx, body, jsonrpc2.InvalidRequest, "the message is not a JSON-RPC 2.0 request, notification or response")
		default:
			return msg, int64(len(body)), nil
		}
	}
}

// readFrame returns the next body, or nil for one that it has refused.
func (s *stream) readFrame(ctx context.Context) ([]byte, error) {
	size, err := s.readHeader()
	if err != nil {
		return nil, err
	}
	if size > maxMessageSize {
		s.refuse(ctx, nil, jsonrpc2.InvalidRequest, fmt.Sprintf("a message of %d bytes is over the limit of 64 MB", size))
		_, err := io.CopyN(io.Discard, s.in, size)
		return nil, err
	}
	body := make([]byte, size)
	if _, err = io.ReadFull(s.in, body); errors.Is(err, io.EOF) {
		err = io.ErrUnexpectedEOF
	}
	return body, err
}

func (s *stream) readHeader() (size int64, err error) {
	size = -1
	for fields := 0; ; {
		raw, err := s.in.ReadSlice('\n')
		line := strings.TrimSpace(string(raw))
		name, value, isField := strings.Cut(line, ":")
		switch {
		case errors.Is(err, bufio.ErrBufferFull), line != "" && (!isField || strings.ContainsAny(name, `{}" `)):
			return 0, fmt.Errorf("expected a header, and got %.60q", line)
		case err != nil:
			return 0, err
		case line == "" && size >= 0:
			return size, nil
		case line == "" && fields > 0:
			return 0, errors.New("a header has no Content-Length")
		case strings.EqualFold(name, "Content-Length"):
			if size, err = strconv.ParseInt(strings.TrimSpace(value), 10, 64); err != nil || size < 0 {
				return 0, fmt.Errorf("%.60q is no length", value)
			}
		case line != "":
			fields++
		}
	}
}

// refuse answers a message that cannot be handled, by its id if it shows one.
func (s *stream) refuse(ctx context.Context, body []byte, code jsonrpc2.Code, why string) {
	var sent struct{ ID any }
	_ = json.Unmarshal(body, &sent)
	var id jsonrpc2.ID
	switch v := sent.ID.(type) {
	case float64:
		id = jsonrpc2.NewNumberID(int64(v))
	case string:
		id = jsonrpc2.NewStringID(v)
	}
	_, _ = s.Write(ctx, jsonrpc2.NewResponse(id, nil, jsonrpc2.NewError(code, why)))
}

func (s *stream) Write(_ context.Context, msg jsonrpc2.Message) (int64, error) {
	body, err := jsonrpc2.EncodeMessage(msg)
	if err != nil {
		return 0, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	n, err := fmt.Fprintf(s.out, "Content-Length: %d\r\n\r\n%s", len(body), body)
	if err != nil {
		s.ended(io.EOF) // the editor has gone
	}
	return int64(n), err
}

func (s *stream) Close() error { return s.closer.Close() }
