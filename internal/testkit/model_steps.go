package testkit

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
)

// A Step answers one request to a [Model]. It may read the request's body.
type Step func(w http.ResponseWriter, r *http.Request)

// A ToolCall is a call for a [Model] to make. Args that are a string are sent
// as they are, and anything else as JSON.
type ToolCall struct {
	Name string
	Args any
}

// Say replies with text, a word at a time.
func Say(text string) Step {
	var deltas []jsonObject
	for word := range strings.SplitAfterSeq(text, " ") {
		deltas = append(deltas, jsonObject{"content": word})
	}
	return streamReply(deltas, "stop")
}

// Call replies with one [ToolCall].
func Call(name string, args any) Step {
	return Calls(ToolCall{name, args})
}

// Edit is a call of edit_file.
func Edit(path, old, with string) Step {
	return Call("edit_file", map[string]any{"path": path, "old_string": old, "new_string": with})
}

// Calls replies with several calls at once.
func Calls(calls ...ToolCall) Step {
	return streamReply(callDeltas(calls...), "tool_calls")
}

// Cut replies with a call, and says that the length limit cut the reply short.
func Cut(name string, args any) Step {
	return streamReply(callDeltas(ToolCall{name, args}), "length")
}

// Stopped answers with a text that ends for a reason, such as "length".
func Stopped(text, reason string) Step {
	return Raw("application/json", fmt.Sprintf(`{"choices":[{"message":{"content":%q},"finish_reason":%q}]}`, text, reason))
}

// Fail replies with an HTTP error.
func Fail(status int, body string) Step {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	}
}

// Hang closes reached, unless it is nil, and is then silent until the client
// goes away.
func Hang(reached chan<- struct{}) Step {
	return func(_ http.ResponseWriter, r *http.Request) {
		if reached != nil {
			close(reached)
		}
		<-r.Context().Done()
	}
}

// Stream sends each piece of text as it comes, and ends with the channel.
func Stream(pieces <-chan string) Step {
	return func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "text/event-stream")
		for {
			select {
			case <-r.Context().Done():
				return
			case piece, more := <-pieces:
				if !more {
					streamReply(nil, "stop")(w, r)
					return
				}
				fmt.Fprintf(w, "data: %s\n\n", encodeJSON(jsonObject{"choices": []jsonObject{{"delta": jsonObject{"content": piece}}}}))
				_ = http.NewResponseController(w).Flush()
			}
		}
	}
}

// Endless says the same thing again and again, until the client goes away.
func Endless(text string) Step {
	piece := fmt.Sprintf("data: %s\n\n", encodeJSON(jsonObject{"choices": []jsonObject{{"delta": jsonObject{"content": text}}}}))
	return func(w http.ResponseWriter, r *http.Request) {
		for r.Context().Err() == nil {
			if _, err := io.WriteString(w, piece); err != nil {
				return
			}
		}
	}
}

// After runs f and then takes the step.
func After(f func(), step Step) Step {
	return func(w http.ResponseWriter, r *http.Request) {
		f()
		step(w, r)
	}
}

// Raw replies with status 200 and exactly this body.
func Raw(contentType, body string) Step {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", contentType)
		_, _ = io.WriteString(w, body)
	}
}

// callDeltas sends each call as real servers do: its name, then its arguments.
func callDeltas(calls ...ToolCall) []jsonObject {
	var deltas []jsonObject
	for i, call := range calls {
		args, ok := call.Args.(string)
		if !ok {
			args = encodeJSON(call.Args)
		}
		head := jsonObject{"index": i, "id": fmt.Sprint("call_", i), "type": "function", "function": jsonObject{"name": call.Name}}
		tail := jsonObject{"index": i, "function": jsonObject{"arguments": args}}
		deltas = append(deltas, jsonObject{"tool_calls": []any{head}}, jsonObject{"tool_calls": []any{tail}})
	}
	return deltas
}

// streamReply sends a whole reply, which used 100 input and 10 output tokens.
func streamReply(deltas []jsonObject, finish string) Step {
	var body strings.Builder
	send := func(chunk jsonObject) { fmt.Fprintf(&body, "data: %s\n\n", encodeJSON(chunk)) }
	for _, delta := range deltas {
		send(jsonObject{"choices": []jsonObject{{"delta": delta}}})
	}
	send(jsonObject{"choices": []jsonObject{{"delta": jsonObject{}, "finish_reason": finish}}})
	send(jsonObject{"choices": []any{}, "usage": jsonObject{"prompt_tokens": 100, "completion_tokens": 10}})
	return Raw("text/event-stream", body.String()+"data: [DONE]\n\n")
}

type jsonObject = map[string]any

func encodeJSON(v any) string {
	data, err := json.Marshal(v)
	if err != nil {
		panic(fmt.Sprintf("testkit: a script holds a value that is not JSON: %v", err))
	}
	return string(data)
}
