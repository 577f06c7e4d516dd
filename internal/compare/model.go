//go:build linux

package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"
)

type object = map[string]any

// A call is the model's call of one of an agent's tools.
type call struct {
	tool      string
	arguments object
}

// An exchange is a request of the agent's own loop, with the times when it had come and was answered.
type exchange struct {
	body               []byte
	received, answered time.Time
}

// A mockModel answers at once, by the Chat Completions or the Responses protocol.
type mockModel struct {
	mu        sync.Mutex // It guards all the fields.
	script    script
	exchanges []exchange
	replies   int
}

// A script is what the model does in one turn.
type script struct {
	// prompt is in each request of the turn. A request that lacks it or has no tools is for
	// something else, such as a title, and gets a few words.
	prompt string
	calls  []call
	// atEnd is called when the request after the last call has come, before it is answered.
	atEnd func()
}

// play begins a script, and forgets the exchanges so far.
func (m *mockModel) play(s script) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.script, m.exchanges = s, nil
}

// played returns the exchanges since the script began.
func (m *mockModel) played() []exchange {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Clone(m.exchanges)
}

func (m *mockModel) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	if err != nil || r.Method != http.MethodPost {
		http.NotFound(w, r)
		return
	}
	id, next := m.answer(body, time.Now())
	stream := chatStream
	if strings.HasSuffix(r.URL.Path, "/responses") {
		stream = responsesStream
	}
	w.Header().Set("Content-Type", "text/event-stream")
	_, _ = io.WriteString(w, stream(id, next)) // It fails only if the agent has gone.
}

// answer records a request. It returns a new id for the reply, and the call to make, if any.
func (m *mockModel) answer(body []byte, received time.Time) (id string, next *call) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.replies++
	id = fmt.Sprintf("%09d", m.replies)
	if m.script.prompt == "" || !bytes.Contains(body, []byte(m.script.prompt)) || !bytes.Contains(body, []byte(`"tools":[{`)) {
		return id, nil
	}
	if step := len(m.exchanges); step < len(m.script.calls) {
		next = &m.script.calls[step]
	} else if step == len(m.script.calls) {
		m.script.atEnd()
	}
	m.exchanges = append(m.exchanges, exchange{body, received, time.Now()})
	return id, next
}

func chatStream(id string, c *call) string {
	chunk := func(delta object, finish any) object {
		return object{
			"id": id, "object": "chat.completion.chunk", "created": 1, "model": "mock-model",
			"choices": []object{{"index": 0, "delta": delta, "finish_reason": finish}},
		}
	}
	delta, finish := object{"role": "assistant", "content": "Done."}, "stop"
	if c != nil {
		function := object{"name": c.tool, "arguments": toJSON(c.arguments)}
		delta = object{"role": "assistant", "tool_calls": []object{{"index": 0, "id": "call_" + id, "type": "function", "function": function}}}
		finish = "tool_calls"
	}
	last := chunk(object{}, finish)
	last["usage"] = object{"prompt_tokens": 100, "completion_tokens": 10, "total_tokens": 110}
	return event(chunk(delta, nil)) + event(last) + "data: [DONE]\n\n"
}

func responsesStream(id string, c *call) string {
	item := object{"type": "message", "id": "msg_" + id, "role": "assistant", "content": []object{{"type": "output_text", "text": "Done."}}}
	if c != nil {
		item = object{"type": "function_call", "id": "fc_" + id, "call_id": "call_" + id, "name": c.tool, "arguments": toJSON(c.arguments)}
	}
	usage := object{"input_tokens": 100, "output_tokens": 10, "total_tokens": 110}
	return event(object{"type": "response.created", "response": object{"id": id}}) +
		event(object{"type": "response.output_item.done", "item": item}) +
		event(object{"type": "response.completed", "response": object{"id": id, "usage": usage}})
}

func event(data object) string { return "data: " + toJSON(data) + "\n\n" }

func toJSON(value any) string {
	data, _ := json.Marshal(value) // All values here are plain data.
	return string(data)
}

// toolResults returns the results of the calls that a request holds, as JSON, oldest first.
func toolResults(body []byte) (results []string, _ error) {
	var request struct {
		Messages, Input []struct {
			Role, Type      string
			Content, Output json.RawMessage
		}
	}
	err := json.Unmarshal(body, &request)
	for _, item := range append(request.Messages, request.Input...) {
		if item.Role == "tool" || item.Type == "function_call_output" {
			results = append(results, string(item.Content)+string(item.Output))
		}
	}
	return results, err
}
