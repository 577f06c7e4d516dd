package model

import (
	"bytes"
	"cmp"
	"encoding/json"
	"reflect"
	"sync"
)

// A requestBody is what a request posts. Each step of a session sends all the messages of the step
// before, so they are kept apart from the rest, and need not be encoded again.
type requestBody struct {
	// head is a struct whose last field is for the messages, and is nil.
	head     any
	messages []any
	// tail is a struct of the fields that change from step to step. They come last, so that one
	// request is a prefix of the next.
	tail any
}

// bodyOf returns the body for a struct whose last field is messages, and empties that.
func bodyOf[M any](head any, messages *[]M, tail any) requestBody {
	b := requestBody{head: head, messages: make([]any, len(*messages)), tail: tail}
	for i := range *messages {
		b.messages[i] = &(*messages)[i]
	}
	*messages = nil
	return b
}

// A bodyEncoder remembers the JSON of the messages in the last body. It is safe for concurrent use.
type bodyEncoder struct {
	mu       sync.Mutex
	messages []any
	encoded  [][]byte
}

func (e *bodyEncoder) encode(b requestBody) ([]byte, error) {
	head, err := marshal(b.head)
	tail, tailErr := marshal(b.tail)
	if err := cmp.Or(err, tailErr); err != nil {
		return nil, err
	}
	end := []byte("]}")
	if string(tail) != "{}" {
		end = append([]byte("],"), tail[1:]...)
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	encoded := make([][]byte, len(b.messages))
	parts := append(make([][]byte, 0, 2*len(encoded)+4), bytes.TrimSuffix(head, []byte("null}")), []byte("["))
	comma := []byte(",")
	for i, m := range b.messages {
		if i < len(e.messages) && reflect.DeepEqual(m, e.messages[i]) {
			encoded[i] = e.encoded[i]
		} else if encoded[i], err = marshal(m); err != nil {
			return nil, err
		}
		if i > 0 {
			parts = append(parts, comma)
		}
		parts = append(parts, encoded[i])
	}
	e.messages, e.encoded = b.messages, encoded
	return bytes.Join(append(parts, end, []byte("\n")), nil), nil
}

// marshal is [json.Marshal] without the escapes that only HTML needs.
func marshal(v any) ([]byte, error) {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(v)
	return bytes.TrimSuffix(out.Bytes(), []byte("\n")), err
}
