package model

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"io"

	"belay/internal/chat"
)

// A protocol is an API in which servers take requests. It only translates: retries,
// timeouts, costs and calls that are written as text are the same for all.
type protocol interface {
	// request returns the body of req. Its messages are normalized, and are one or more whole
	// exchanges: see [encodedRun]. A schema, if there is one, is to constrain the reply.
	request(f requestFormat, req chat.Request, schema json.RawMessage) requestBody
	// path returns where to post, below the base URL.
	path(f requestFormat) string
	// newDecoder returns a decoder for one response from e.
	newDecoder(e endpoint) decoder
	// takesSchema reports whether request can pass a schema on.
	takesSchema() bool
	// notFoundFix says what to do if nothing is served at the path, or is "" for the usual advice.
	notFoundFix() string
}

// The values of [Options.API].
const (
	chatName      = "chat"
	responsesName = "responses"
	anthropicName = "anthropic"
)

// protocolNamed returns the protocol for a value of [Options.API], or nil. A
// protocol must be comparable, as an empty struct is.
func protocolNamed(api string) protocol {
	return map[string]protocol{
		chatName:      chatCompletions{},
		responsesName: responsesAPI{},
		anthropicName: messagesAPI{},
	}[api]
}

// A decoder reads one response.
type decoder interface {
	// decode reads one event of a stream, or a whole response.
	decode(data []byte) (delta, error)
	// reasoning returns what the server wants back with the reply, or nil.
	reasoning() chat.Reasoning
}

// A delta is what one event adds to a reply, in any protocol.
type delta struct {
	text, thought string // for showing
	calls         []callDelta
	usage         chat.Usage // running totals, or zero
	cost          *float64   // in dollars, if the server reports it

	recounted bool // the usage corrects an earlier count of the input, which may have been higher
	inReply   bool // the event is part of a reply, even if an empty part
	busy      bool // the model made progress that the fields above do not show
	finished  bool // the model has stopped
	cut       bool // it was stopped early
	filtered  bool // a content filter stopped it
	last      bool // no event follows
}

// progresses reports whether d shows that the model is still at work.
func (d delta) progresses() bool {
	return d.text != "" || d.thought != "" || len(d.calls) > 0 || d.busy
}

// readResponse passes each delta of a response to add. It goes by the body and not
// by its declared type, which is often wrong. It returns nil only if the end was
// marked: by [DONE], by a last delta, or by the body being one whole reply.
func (e endpoint) readResponse(body io.Reader, dec decoder, add func(delta) error) error {
	lines := bufio.NewReader(body)
	for started := false; ; {
		line, readErr := lines.ReadBytes('\n')
		line = bytes.TrimSpace(bytes.TrimPrefix(line, []byte("\uFEFF")))
		name, value, _ := bytes.Cut(line, []byte(":"))
		value = bytes.TrimSpace(value)

		switch string(name) {
		case "data":
			if string(value) == "[DONE]" {
				return nil
			}
			if len(value) > 0 && (readErr == nil || json.Valid(value)) { // not a line that was cut short
				d, err := dec.decode(value)
				if err != nil {
					return err
				}
				err = add(d)
				if err != nil || d.last {
					return err
				}
			}
		case "error": // llama.cpp
			return e.reported(value)
		case "", "event", "id", "retry":
		default:
			if !started {
				return e.readWhole(io.MultiReader(bytes.NewReader(line), lines), dec, add)
			}
		}

		if errors.Is(readErr, io.EOF) {
			readErr = io.ErrUnexpectedEOF
		}
		if readErr != nil {
			return e.interrupted(readErr)
		}
		started = started || string(name) == "data"
	}
}

// readWhole reads a response that is not a stream, as if it were a single event.
func (e endpoint) readWhole(body io.Reader, dec decoder, add func(delta) error) error {
	data, err := io.ReadAll(body)
	if err != nil {
		return e.interrupted(err)
	}
	d, err := dec.decode(data)
	if err != nil {
		return err
	}
	if !d.inReply {
		return e.malformed(data)
	}
	return add(d)
}
