package model

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"belay/internal/chat"
	"belay/internal/testkit"
)

func responding(t *testing.T, o Options, step testkit.Step) *Client {
	t.Helper()
	o.BaseURL, o.Model, o.API = serve(t, step), "m", " Responses"
	return find(t, o)
}

func TestResponsesRequestHoldsOnlyWhatIsSet(t *testing.T) {
	req := chat.Request{System: "Be brief.", Tools: []chat.Tool{{Name: "a", Schema: json.RawMessage(`{}`)}}, Messages: exchange("{}")}
	const want = `{"model":"m","stream":true,"store":false,"include":["reasoning.encrypted_content"],` +
		`"tools":[{"type":"function","name":"a","parameters":{"properties":{},"type":"object"},"strict":false}],"instructions":"Be brief.",` +
		`"input":[{"type":"message","role":"user","content":"<go>"},{"type":"function_call","call_id":"ABCDEFGH2","name":"a","arguments":"{}"},` +
		`{"type":"function_call_output","call_id":"ABCDEFGH2","output":""}]}` + "\n"
	if got, err := encode(requestFormat{model: "m", protocol: responsesAPI{}}, req); err != nil || string(got) != want {
		t.Errorf("sent %s, %v", got, err)
	}
}

func TestResponses(t *testing.T) {
	const hello = `"type":"message","content":[{"type":"output_text","text":"hello"}]`
	text := happened("output_text.delta", `"delta":"hello"`)
	for name, tt := range map[string]struct {
		step testkit.Step
		want string
		cut  bool
	}{
		"streamed":        {sse(text, itemDone(hello), completed), "hello", false},
		"only items":      {sse(itemDone(hello), completed), "hello", false},
		"only at the end": {sse(happened("completed", `"response":{"output":[{`+hello+`}]}`)), "hello", false},
		"plain JSON":      {testkit.Raw("application/json", `{"object":"response","error":null,"output":[{`+hello+`}]}`), "hello", false},
		"two messages":    {sse(text, itemDone(hello), text, itemDone(hello), completed), "hello\n\nhello", false},
		"a refusal":       {sse(happened("refusal.delta", `"delta":"no"`), completed), "no", false},
		"unknown events":  {sse(`{"type":"keepalive"}`, happened("new.delta", `"delta":{}`), text, completed), "hello", false},
		"incomplete":      {sse(text, happened("incomplete", `"response":{}`)), "hello", true},
	} {
		reply, events, err := ask(t.Context(), responding(t, Options{}, tt.step))
		if err != nil || reply.Message.Text != tt.want || reply.Cut != tt.cut || strings.Join(texts(events, chat.EventText), "") != tt.want {
			t.Errorf("%s: got %+v, %v after %v", name, reply, err, events)
		}
	}
}

func TestResponsesErrors(t *testing.T) {
	for want, step := range map[string]testkit.Step{
		"reported an error: boom": sse(`{"type":"error","code":"x","message":"boom"}`),
		"reported an error: bang": sse(happened("failed", `"response":{"error":{"message":"bang"}}`)),
		"too long":                sse(happened("failed", `"response":{"error":{"code":"context_length_exceeded"}}`)),
		"set api to chat":         testkit.Fail(404, "404 page not found"),
		"not answer like a model": testkit.Raw("application/json", `{"ok":true}`),
	} {
		_, _, err := ask(t.Context(), responding(t, Options{}, step))
		if wantError(t, err, want); errors.Is(err, ErrOverflow) != (want == "too long") {
			t.Errorf("got %v", err)
		}
	}
}

func TestResponseThatBreaksOffIsRetriedAndALongCallIsNotSilence(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		busy := events(happened("function_call_arguments.delta", `"delta":"x"`))
		c, _ := piped(t, Options{API: "responses"}, sse(happened("output_text.delta", `"delta":"void"`)),
			paced(time.Minute, busy, busy, busy, events(streamResponses("m", true)...)))
		reply, events, err := ask(t.Context(), c)
		if err != nil || reply.Message.Text != "" || len(reply.Message.Calls) != 2 || len(texts(events, chat.EventRetry)) != 1 {
			t.Errorf("got %+v, %v after %v", reply, err, events)
		}
	})
}

func TestResponsesDoWithoutWhatIsRefused(t *testing.T) {
	for field, refusal := range map[string]string{
		`"include"`:           "Encrypted content is not supported with this model.",
		`"summary":"auto"`:    "Your organization must be verified to generate reasoning summaries.",
		`"encrypted_content"`: "invalid_encrypted_content", // made under another key
		`"tool_choice"`:       "No endpoints found that support the provided 'tool_choice' value.",
	} {
		refused := make(chan string, 8)
		c := responding(t, Options{Effort: "low"}, func(w http.ResponseWriter, r *http.Request) {
			if body, _ := io.ReadAll(r.Body); bytes.Contains(body, []byte(field)) {
				refused <- field
				refuses(400, refusal)(w, r)
			} else {
				sse(streamResponses("m", false)...)(w, r)
			}
		})
		req := withGrep()
		req.TextOnly = true
		for range 3 {
			reply, err := c.Complete(t.Context(), req, func(chat.Event) {})
			if err != nil {
				t.Fatal(err)
			}
			req.Messages = append(req.Messages, reply.Message)
		}
		if len(refused) != 1 {
			t.Errorf("%s was refused %d times", field, len(refused))
		}
	}
}

func TestReasoningIsReplayedOnlyWithWhatItLedTo(t *testing.T) {
	const thought, bare = `{"type":"reasoning","id":"r","encrypted_content":"e"}`, `{"type":"reasoning","id":"r"}`
	const call, message = `{"type":"function_call","id":"f"}`, `{"type":"message","id":"m"}`
	calls := []chat.Call{{Name: "a"}}
	for name, tt := range map[string]struct {
		m        chat.Message
		outlines []string
		want     string
	}{
		"in order":           {chat.Message{Text: "t", Calls: calls}, []string{thought, message, thought, call}, "reasoning:r message:m reasoning:r function_call:f"},
		"not encrypted":      {chat.Message{Calls: calls}, []string{bare, call}, "function_call:"},
		"cut while thinking": {chat.Message{Text: "t"}, []string{thought}, "message:"},
		"its call dropped":   {chat.Message{Text: "t"}, []string{thought, call, message}, "message:"},
		"a printed call":     {chat.Message{Calls: calls}, []string{thought, message}, "function_call:"},
	} {
		tt.m.Role = chat.Assistant
		tt.m.Extra = map[string]json.RawMessage{keyOutput: []byte("[" + strings.Join(tt.outlines, ",") + "]")}
		var got []string
		for _, item := range appendItems(nil, tt.m) {
			got = append(got, item.Type+":"+item.ID)
		}
		if strings.Join(got, " ") != tt.want {
			t.Errorf("%s: got %q", name, got)
		}
	}
}
