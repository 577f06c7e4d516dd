package model

import (
	"context"
	"encoding/json"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	"belay/internal/chat"
	"belay/internal/testkit"
)

// hosted returns a client whose every https request goes, in the clear, to step.
func hosted(t *testing.T, o Options, step testkit.Step) *Client {
	t.Helper()
	server := httptest.NewServer(http.HandlerFunc(step))
	t.Cleanup(server.Close)
	o.Getenv = func(name string) string { return map[bool]string{true: "the-key"}[strings.HasSuffix(name, "_API_KEY")] }
	web := newHTTPClient(o)
	web.Transport.(*http.Transport).DialTLSContext = func(ctx context.Context, network, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, network, server.Listener.Addr().String())
	}
	return findBy(t, web, o)
}

// A visit is a client's time with a host, which keeps what it was sent.
type visit struct {
	*Client
	host host

	mu                sync.Mutex
	accepted, refused []string
}

// ServeHTTP has the model make calls unless it is forbidden to.
func (v *visit) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.URL.Path != v.host.path {
		http.NotFound(w, r)
		return
	}
	body, _ := io.ReadAll(r.Body)
	var req object
	err := json.Unmarshal(body, &req)
	if err == nil {
		err = v.host.check(req)
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	if err != nil {
		v.refused = append(v.refused, err.Error())
		testkit.Fail(http.StatusBadRequest, object{"error": object{"message": err.Error()}}.String())(w, r)
		return
	}
	v.accepted = append(v.accepted, string(body))
	sse(v.host.stream(req.text("model"), req["tool_choice"] == nil)...)(w, r)
}

func (h host) visit(t *testing.T, o Options) *visit {
	t.Helper()
	v := &visit{host: h}
	o.Provider, o.API, o.Effort = h.provider, h.api, " High"
	v.Client = hosted(t, o, v.ServeHTTP)
	return v
}

// step takes a conversation one reply further, with the results of any calls.
func (v *visit) step(t *testing.T, req *chat.Request, textOnly bool) {
	t.Helper()
	req.TextOnly = textOnly
	reply, err := v.Complete(t.Context(), *req, func(chat.Event) {})
	if err != nil {
		t.Fatal(err)
	}
	got, want := reply.Message.Text, "I am "+v.Name()
	if !textOnly {
		want = strings.Repeat("read_file"+argsBy(v.Name()), 2)
	}
	var stored chat.Message // as a resumed session has it
	if data, _ := json.Marshal(reply.Message); json.Unmarshal(data, &stored) != nil {
		t.Fatalf("cannot store %+v", reply.Message)
	}
	req.Messages = append(req.Messages, stored)
	for _, call := range stored.Calls {
		got += call.Name + call.Args
		req.Messages = append(req.Messages, chat.Message{Role: chat.Result, CallID: call.ID, Text: "its content"})
	}
	if u := reply.Usage; got != want || !reply.Counted || u.In != 100 || u.Cached != 60 || u.Out != 10 {
		t.Fatalf("%s gave %+v, want %s", v, reply, want)
	}
}

// roughStart is a session as a small model left it, with schemas as MCP servers write them.
func roughStart() *chat.Request {
	bad := newCall("read file!", `{"path":`)
	return &chat.Request{
		System: "Be brief.",
		Tools: []chat.Tool{
			{Name: "read_file", Schema: json.RawMessage(`{"$schema":"s","type":"object","additionalProperties":false,"required":["path"],"properties":{
				"path":{"type":"string","format":"relative-path"},"lines":{"type":["array","null"],"uniqueItems":true},"next":{"$ref":"#"}}}`)},
			{Name: "list_todos", Schema: json.RawMessage(`{"type":"object","properties":{}}`)},
		},
		Messages: []chat.Message{
			{Role: chat.User, Text: "Look.", Images: []chat.Image{{Type: "image/png", Data: []byte("png")}}},
			{Role: chat.Assistant, Model: "small", Text: "\n\n", Calls: []chat.Call{bad}},
			{Role: chat.Result, CallID: bad.ID},
		},
	}
}

func say(req *chat.Request, text string) {
	req.Messages = append(req.Messages, chat.Message{Role: chat.User, Text: text})
}

func TestConversationMovesBetweenHosts(t *testing.T) {
	for from, a := range hosts() {
		for to, b := range hosts() {
			t.Run(from+" to "+to, func(t *testing.T) {
				req := roughStart()
				first, second := a.visit(t, Options{Model: a.models[0]}), b.visit(t, Options{Model: b.models[1]})
				first.step(t, req, false)
				first.step(t, req, true)
				say(req, "Go on.")
				first.step(t, req, false)
				second.step(t, req, false) // in mid-turn
				say(req, "Stop there.")
				second.step(t, req, true)
				say(req, "And you?")
				first.step(t, req, true)

				for _, v := range []*visit{first, second} {
					if v.refused != nil || !strings.Contains(v.accepted[0], v.host.effort) {
						t.Errorf("%s refused %q, and took %s", v, v.refused, v.accepted[0])
					}
					for i, body := range v.accepted[1:] {
						if before := v.accepted[i]; !strings.HasPrefix(body, before[:strings.LastIndex(before, "]")]) {
							t.Errorf("%s was sent\n%s after\n%s", v, body, before)
						}
					}
				}
			})
		}
	}
}

func TestOwnReasoningGoesBackToOpenAI(t *testing.T) {
	v := hosts()["OpenAI"].visit(t, Options{})
	req := &chat.Request{Tools: roughStart().Tools, Messages: []chat.Message{{Role: chat.User, Text: "Go."}}}
	v.step(t, req, false)
	v.step(t, req, true)
	say(req, "Again.")
	v.step(t, req, true)
	if last := v.accepted[2]; strings.Count(last, `"encrypted_content":"by `) != 2 || !strings.Contains(last, `"phase":"final_answer"`) {
		t.Errorf("sent %s", last)
	}
}

// Behind a gateway, a provider's rules are known only from its refusals.
func TestRulesAreLearntAtAGateway(t *testing.T) {
	for name, refusals := range map[string]int{"Gemini": 2, "DeepSeek": 1, "Mistral": 1} {
		t.Run(name, func(t *testing.T) {
			h := hosts()[name]
			v := h.visit(t, Options{BaseURL: "https://gateway.test" + h.path, Model: h.models[0]})
			req := roughStart()
			v.step(t, req, false)
			v.step(t, req, true)
			if len(v.refused) != refusals {
				t.Errorf("refused %q", v.refused)
			}
		})
	}
}

func TestStartUpAsksAProviderOnlyForWhatTheCatalogueLacks(t *testing.T) {
	for model, want := range map[string][]string{"claude-sonnet-4-6": nil, "claude-new": {"/v1/models the-key 2023-06-01"}} {
		asked := make(chan string, 2)
		c := hosted(t, Options{Provider: "anthropic", Model: model, Effort: "low"}, func(w http.ResponseWriter, r *http.Request) {
			asked <- r.URL.Path + " " + r.Header.Get("X-Api-Key") + " " + r.Header.Get("Anthropic-Version")
			testkit.Raw("application/json", `{"data":[{"id":"claude-new","max_input_tokens":200000}]}`)(w, r)
		})
		if got := drain(asked); !slices.Equal(got, want) || c.Window() != 200_000 {
			t.Errorf("for %s asked %q, and got a window of %d", model, got, c.Window())
		}
		if got := c.Warnings(); len(got) != 1 || !strings.Contains(got[0], "ignores reasoning-effort") {
			t.Errorf("warned %q", got)
		}
	}
}

func TestDeepSeekIsToldNotToThinkInItsOwnWay(t *testing.T) {
	f := find(t, Options{BaseURL: "api.deepseek.com", Effort: "none"}).format
	if body, _ := f.encode(chat.Request{}); !strings.Contains(string(body), `"thinking":{"type":"disabled"}`) || strings.Contains(string(body), "effort") {
		t.Errorf("sent %s", body)
	}
}

func drain(c chan string) (values []string) {
	for len(c) > 0 {
		values = append(values, <-c)
	}
	return values
}
