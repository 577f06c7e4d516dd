package testkit

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"time"
)

// patience is when a wait that would never end fails its test.
const patience = time.Minute

// A Packet is one message from the server.
type Packet struct {
	Raw    string `json:"-"`
	ID     any
	Method string
	Params json.RawMessage
	Result json.RawMessage
	Error  Fault
}

// A Fault is a response's error. Its code is zero if there is none.
type Fault struct {
	Code    int    `json:"code"`
	Message string `json:"message"`
}

// Frame puts a header before a body.
func Frame(body string) string { return fmt.Sprintf("Content-Length: %d\r\n\r\n%s", len(body), body) }

// Write sends bytes as they are.
func (e *Editor) Write(raw string) {
	e.mu.Lock()
	defer e.mu.Unlock()
	_, _ = io.WriteString(e.out, raw) // a server that has gone fails the next wait
}

func (e *Editor) send(message jsonObject) {
	message["jsonrpc"] = "2.0"
	if params, ok := message["params"]; ok && params == nil {
		delete(message, "params")
	}
	_, _ = io.WriteString(e.out, Frame(encodeJSON(message)))
}

// read takes in all that the server writes. Anything but protocol fails the test.
func (e *Editor) read(in io.Reader) {
	defer e.inbox.put(nil)
	for r := bufio.NewReader(in); ; {
		if _, err := r.Peek(1); err != nil {
			return
		}
		p, err := readPacket(r)
		if err != nil {
			e.t.Errorf("the server wrote something that is not protocol: %v", err)
			_, _ = io.Copy(io.Discard, r)
			return
		}
		e.inbox.put(&p)
	}
}

func readPacket(r *bufio.Reader) (p Packet, err error) {
	header, _ := r.ReadString('\n')
	blank, _ := r.ReadString('\n')
	var size int
	_, err = fmt.Sscanf(header, "Content-Length: %d\r\n", &size)
	if err != nil || blank != "\r\n" {
		return p, fmt.Errorf("%q is no header", header+blank)
	}
	body := make([]byte, size)
	if _, err := io.ReadFull(r, body); err != nil {
		return p, err
	}
	p.Raw = string(body)
	return p, json.Unmarshal(body, &p)
}

// An inbox keeps every packet, so the server never waits for the test.
type inbox struct {
	mu      sync.Mutex
	packets []Packet
	ended   bool
	changed chan struct{} // closed and replaced at each change
	skipped int           // the packets that no wait may return
	taken   sync.Map      // the indexes that a wait has returned
}

// put adds a packet, or with nil the end of the stream.
func (b *inbox) put(p *Packet) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.ended = p == nil; p != nil {
		b.packets = append(b.packets, *p)
	}
	close(b.changed)
	b.changed = make(chan struct{})
}

// at waits for the packet with an index.
func (b *inbox) at(i int, timeout <-chan time.Time) (Packet, bool) {
	for {
		b.mu.Lock()
		packets, ended, changed := b.packets, b.ended, b.changed
		b.mu.Unlock()
		switch {
		case i < len(packets):
			return packets[i], true
		case ended:
			return Packet{}, false
		}
		select {
		case <-changed:
		case <-timeout:
			return Packet{}, false
		}
	}
}

// take waits for the first packet that matches and was not taken before.
func (e *Editor) take(what string, matches func(Packet) bool) Packet {
	e.t.Helper()
	e.inbox.mu.Lock()
	from := e.inbox.skipped
	e.inbox.mu.Unlock()
	for i, timeout := from, time.After(patience); ; i++ {
		p, ok := e.inbox.at(i, timeout)
		if !ok {
			e.t.Fatalf("the server never sent %s. It sent:\n%s", what, e.inbox.list(from))
		}
		if matches(p) {
			_, taken := e.inbox.taken.LoadOrStore(i, true)
			if !taken {
				return p
			}
		}
	}
}

func (b *inbox) list(from int) string {
	b.mu.Lock()
	defer b.mu.Unlock()
	var all strings.Builder
	for _, p := range b.packets[from:] {
		fmt.Fprintf(&all, "%.300s\n", p.Raw)
	}
	return all.String()
}

// Skip has later waits pass over all that has come so far.
func (e *Editor) Skip() {
	e.inbox.mu.Lock()
	defer e.inbox.mu.Unlock()
	e.inbox.skipped = len(e.inbox.packets)
}

// Wait returns the response with an id, which may be nil.
func (e *Editor) Wait(id any) Packet {
	e.t.Helper()
	return e.take(fmt.Sprint("response ", id), func(p Packet) bool { return p.Method == "" && encodeJSON(p.ID) == encodeJSON(id) })
}

// Expect returns the next request or notification of a method whose JSON holds
// a text.
func (e *Editor) Expect(method, text string) Packet {
	e.t.Helper()
	return e.take(fmt.Sprintf("%s with %q", method, text), func(p Packet) bool { return p.Method == method && strings.Contains(p.Raw, text) })
}

// Received returns all that have come so far of a method.
func (e *Editor) Received(method string) []Packet {
	e.inbox.mu.Lock()
	defer e.inbox.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(e.inbox.packets), func(p Packet) bool { return p.Method != method })
}
