package model

import (
	"bytes"
	"cmp"
	"encoding/json"
	"io"
	"net"
	"net/http"
	"slices"
	"sync"

	"belay/internal/chat"
)

// A requestBody is what a request posts, in the parts that are encoded apart.
type requestBody struct {
	// head is a struct whose last field is for the messages, and is nil.
	head any
	// lead and messages are slices. The first holds what comes before the conversation.
	lead, messages any
	// tail is a struct of the fields that change from step to step. They come last, so that one
	// request is a prefix of the next.
	tail any
}

// A payload is the JSON of a body, in pieces. Most are those of the request before, and to
// join them would copy the whole conversation at each step.
type payload [][]byte

func (p payload) size() (n int) {
	for _, piece := range p {
		n += len(piece)
	}
	return n
}

func (p payload) join() []byte { return bytes.Join(p, nil) }

// attachTo makes p the body of a request.
func (p payload) attachTo(req *http.Request) {
	open := func() io.ReadCloser { return io.NopCloser(new(net.Buffers(slices.Clone(p)))) }
	req.Body, req.ContentLength = open(), int64(p.size())
	req.GetBody = func() (io.ReadCloser, error) { return open(), nil }
	req.Header.Set("Content-Type", "application/json")
}

// A bodyEncoder remembers the JSON of a conversation's exchanges, as each request repeats those
// of the request before. It is safe for concurrent use.
type bodyEncoder struct {
	mu     sync.Mutex
	format requestFormat
	known  []encodedRun
}

// An encodedRun is some exchanges in a row. An exchange is a reply and all that follows it until
// the next. No protocol joins the messages of two exchanges, so each run can be translated alone.
type encodedRun struct {
	exchanges int
	messages  []chat.Message
	json      []byte
}

// maxRun is the most exchanges that are encoded together. That is faster than one at a time, but a
// change to one of them has the whole run encoded again.
const maxRun = 16

// liveExchanges is how many of the last exchanges are always encoded, as the marks for caching move through them.
const liveExchanges = 2

// encode returns the body for a normalized request.
func (e *bodyEncoder) encode(f requestFormat, req chat.Request, schema json.RawMessage) (payload, error) {
	starts := make([]int, 0, len(req.Messages)/2+1)
	for i := range req.Messages {
		if i == 0 || req.Messages[i].Role == chat.Assistant && req.Messages[i-1].Role != chat.Assistant {
			starts = append(starts, i)
		}
	}
	all, older := req.Messages, max(0, len(starts)-liveExchanges)
	if older > 0 {
		req.Messages = all[starts[older]:]
	}
	body := f.translate(req, schema)
	head, err1 := marshal(body.head)
	lead, err2 := marshalElements(body.lead)
	live, err3 := marshalElements(body.messages)
	tail, err4 := marshalElements(body.tail)

	parts := append(make(payload, 0, older+8), bytes.TrimSuffix(head, []byte("null}")), []byte("["), withComma(lead))
	var err5 error
	if older > 0 {
		parts, err5 = e.appendOlder(parts, f, all, starts[:older+1])
	}
	parts = append(parts, withComma(live)).withoutLastComma()
	parts = append(parts, []byte("],"), withComma(tail)).withoutLastComma()
	return append(parts, []byte("}\n")), cmp.Or(err1, err2, err3, err4, err5)
}

// appendOlder appends the JSON of the exchanges that lie between some offsets.
func (e *bodyEncoder) appendOlder(parts payload, f requestFormat, messages []chat.Message, offsets []int) (payload, error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.format != f {
		e.format, e.known = f, nil
	}
	for i := 0; len(offsets) > 1; i++ {
		if i == len(e.known) || !e.known[i].begins(messages, offsets) {
			n := min(maxRun, len(offsets)-1)
			data, err := marshalElements(f.translate(chat.Request{Messages: messages[offsets[0]:offsets[n]]}, nil).messages)
			if err != nil {
				return parts, err
			}
			e.known = append(slices.Delete(e.known, i, len(e.known)), encodedRun{exchanges: n, json: withComma(data)})
		}
		run := &e.known[i]
		// A known run takes this request's messages too, so that those of an old one can be freed.
		run.messages = messages[offsets[0]:offsets[run.exchanges]]
		parts, offsets = append(parts, run.json), offsets[run.exchanges:]
	}
	return parts, nil
}

// begins reports whether r holds the first of the exchanges that lie between some offsets.
func (r *encodedRun) begins(messages []chat.Message, offsets []int) bool {
	return r.exchanges < len(offsets) && slices.EqualFunc(r.messages, messages[offsets[0]:offsets[r.exchanges]], chat.Message.Equal)
}

// withComma ends the elements of a list with a comma, if there are any.
func withComma(elements []byte) []byte {
	if len(elements) == 0 {
		return nil
	}
	return append(elements, ',')
}

// withoutLastComma drops the comma that p ends in, if any.
func (p payload) withoutLastComma() payload {
	for len(p[len(p)-1]) == 0 {
		p = p[:len(p)-1]
	}
	p[len(p)-1] = bytes.TrimSuffix(p[len(p)-1], []byte(","))
	return p
}

// marshal is [json.Marshal] without the escapes that only HTML needs.
func marshal(v any) ([]byte, error) {
	var out appender
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(v)
	return bytes.TrimSuffix(out, []byte("\n")), err
}

// An appender collects what is written. Unlike a [bytes.Buffer], it does not zero its memory first.
type appender []byte

func (a *appender) Write(p []byte) (int, error) {
	*a = append(*a, p...)
	return len(p), nil
}

// marshalElements returns what stands between the brackets in the JSON of a slice or a struct.
func marshalElements(v any) ([]byte, error) {
	data, err := marshal(v)
	if err != nil || string(data) == "null" {
		return nil, err
	}
	return data[1 : len(data)-1], nil
}
