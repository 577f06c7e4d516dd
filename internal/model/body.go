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
// of the request before.
type bodyEncoder struct {
	mu     sync.Mutex // [requestFormat.encode] holds it
	format requestFormat
	known  []encodedRun
	// previous has the messages of the request before. The next request's go in the room of spare, as
	// a new slice at each step would keep the collector busy.
	previous, spare []chat.Message
}

// An encodedRun is some exchanges in a row. An exchange is a reply and all that follows it until
// the next. No protocol joins the messages of two exchanges, so each run can be translated alone.
type encodedRun struct {
	end  int // the index of the message that follows it
	json []byte
}

// maxRun is the most exchanges that are encoded together. That is faster than one at a time, but a
// change to one of them has the whole run encoded again.
const maxRun = 16

// liveExchanges is how many of the last exchanges are always encoded, as the marks for caching move through them.
const liveExchanges = 2

// encode returns the body for a normalized request, whose messages it keeps.
func (e *bodyEncoder) encode(f requestFormat, req chat.Request, schema json.RawMessage) (payload, error) {
	all := req.Messages
	liveFrom := len(all)
	for n := 0; n < liveExchanges && liveFrom > 0; {
		liveFrom--
		if beginsExchange(all, liveFrom) {
			n++
		}
	}
	e.forgetChanged(f, all, liveFrom)
	if err := e.encodeOlder(all[:liveFrom]); err != nil {
		return nil, err
	}

	req.Messages = all[liveFrom:]
	body := f.translate(req, schema)
	head, err1 := marshal(body.head)
	lead, err2 := marshalElements(body.lead)
	live, err3 := marshalElements(body.messages)
	tail, err4 := marshalElements(body.tail)

	parts := append(make(payload, 0, len(e.known)+8), bytes.TrimSuffix(head, []byte("null}")), []byte("["), withComma(lead))
	for _, run := range e.known {
		parts = append(parts, run.json)
	}
	parts = append(parts, withComma(live)).withoutLastComma()
	parts = append(parts, []byte("],"), withComma(tail)).withoutLastComma()
	return append(parts, []byte("}\n")), cmp.Or(err1, err2, err3, err4)
}

func beginsExchange(messages []chat.Message, i int) bool {
	return i == 0 || messages[i].Role == chat.Assistant && messages[i-1].Role != chat.Assistant
}

// forgetChanged keeps only the runs that still hold for some messages, and that end by liveFrom.
func (e *bodyEncoder) forgetChanged(f requestFormat, messages []chat.Message, liveFrom int) {
	same := 0
	for e.format == f && same < min(len(messages), len(e.previous)) && messages[same].Equal(e.previous[same]) {
		same++
	}
	// The message after a run must be the same too, or the run might no longer end with an exchange.
	e.known = slices.DeleteFunc(e.known, func(run encodedRun) bool { return run.end >= same || run.end > liveFrom })
	e.format, e.previous, e.spare = f, messages, e.previous
}

// encodeOlder adds runs for the messages that have none yet.
func (e *bodyEncoder) encodeOlder(messages []chat.Message) error {
	from, exchanges := 0, 0
	if len(e.known) > 0 {
		from = e.known[len(e.known)-1].end
	}
	for end := from + 1; end <= len(messages); end++ {
		if end < len(messages) && !beginsExchange(messages, end) {
			continue
		}
		exchanges++
		if exchanges < maxRun && end < len(messages) {
			continue
		}
		data, err := marshalElements(e.format.translate(chat.Request{Messages: messages[from:end]}, nil).messages)
		if err != nil {
			return err
		}
		e.known = append(e.known, encodedRun{end, withComma(data)})
		from, exchanges = end, 0
	}
	return nil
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
