package runner

import (
	"bytes"
	"io"
	"net"
	"sync"
)

const (
	// window is how much a stream may send that its reader has not yet taken. The
	// receiver always has room for that, so a slow stream never blocks the pipe.
	window = 512 << 10
	// maxFrame bounds what a kill or another stream has to wait behind.
	maxFrame = 64 << 10
)

// A frame is one step in the life of a stream. It means the same in both directions.
type frame struct {
	Stream int
	Open   bool
	Port   int // with Open: the port in the sandbox that it is a connection to, or one of the constants below
	Data   []byte
	Taken  int  // so many more bytes have been read, and may be sent again
	EOF    bool // the sender will write no more
	Closed bool // it will read no more either
}

// These stand for a port in the frame that opens a stream.
const (
	toProxy = -1
	toStdio = -2
)

// streams are the streams that share a runner's pipe, as one end of it sees them.
type streams struct {
	send func(frame)

	mu     sync.Mutex
	byID   map[int]*stream
	lastID int // The runner counts in odd numbers, and the client in even ones.
	ended  bool
}

// A stream is a two-way flow of bytes between the runner and its client.
type stream struct {
	streams *streams
	id      int

	mu         sync.Mutex
	changed    sync.Cond
	received   bytes.Buffer
	taken      int // read, and not yet reported to the other end
	room       int // what may still be sent
	eof        bool
	peerClosed bool
	closed     bool
}

// add makes a stream: the one that the other end has just opened or, if id is 0, a new
// one of which the caller must tell it.
func (ss *streams) add(id int) *stream {
	ss.mu.Lock()
	defer ss.mu.Unlock()
	if id == 0 {
		ss.lastID += 2
		id = ss.lastID
	}
	s := &stream{streams: ss, id: id, room: window, peerClosed: ss.ended}
	s.changed.L = &s.mu
	if ss.byID == nil {
		ss.byID = map[int]*stream{}
	}
	ss.byID[id] = s
	return s
}

func (ss *streams) find(id int) *stream {
	ss.mu.Lock()
	defer ss.mu.Unlock()
	return ss.byID[id]
}

// receive hands a frame to its stream. It never waits, and sends nothing.
func (ss *streams) receive(f frame) {
	if s := ss.find(f.Stream); s != nil {
		s.receive(f)
	}
}

// end fails every stream, as the pipe has gone.
func (ss *streams) end() {
	ss.mu.Lock()
	defer ss.mu.Unlock()
	ss.ended = true
	for _, s := range ss.byID {
		s.receive(frame{Closed: true})
	}
}

func (s *stream) receive(f frame) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.received.Write(f.Data)
	s.room += f.Taken
	s.eof = s.eof || f.EOF
	s.peerClosed = s.peerClosed || f.Closed
	s.changed.Broadcast()
}

// Read gives all that the other end sent, even after that end has closed.
func (s *stream) Read(p []byte) (int, error) {
	n, report, err := s.take(p)
	if report > 0 {
		s.streams.send(frame{Stream: s.id, Taken: report})
	}
	return n, err
}

func (s *stream) take(p []byte) (n, report int, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for s.received.Len() == 0 && !s.eof && !s.peerClosed && !s.closed {
		s.changed.Wait()
	}
	if s.closed || s.received.Len() == 0 && !s.eof {
		return 0, 0, net.ErrClosed
	}
	if s.received.Len() == 0 {
		return 0, 0, io.EOF
	}
	n, _ = s.received.Read(p)
	if s.taken += n; s.taken >= window/4 {
		report, s.taken = s.taken, 0
	}
	return n, report, nil
}

func (s *stream) Write(p []byte) (written int, err error) {
	for written < len(p) {
		n, err := s.reserve(min(len(p)-written, maxFrame))
		if err != nil {
			return written, err
		}
		s.streams.send(frame{Stream: s.id, Data: p[written : written+n]})
		written += n
	}
	return written, nil
}

// reserve waits until some bytes may be sent, and returns how many.
func (s *stream) reserve(most int) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for s.room == 0 && !s.peerClosed && !s.closed {
		s.changed.Wait()
	}
	if s.peerClosed || s.closed {
		return 0, net.ErrClosed
	}
	n := min(most, s.room)
	s.room -= n
	return n, nil
}

// CloseWrite ends the other end's input, and leaves the way back open.
func (s *stream) CloseWrite() error {
	s.streams.send(frame{Stream: s.id, EOF: true})
	return nil
}

// Close ends both directions, and unblocks Read and Write. It is safe to repeat.
func (s *stream) Close() error {
	s.mu.Lock()
	tell := !s.closed && !s.peerClosed
	s.closed = true
	s.changed.Broadcast()
	s.mu.Unlock()

	s.streams.mu.Lock()
	delete(s.streams.byID, s.id)
	s.streams.mu.Unlock()
	if tell {
		s.streams.send(frame{Stream: s.id, Closed: true})
	}
	return nil
}
