package model

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"belay/internal/chat"
	"belay/internal/testkit"
)

// hosted returns a client whose every https request goes, in the clear, to step.
func hosted(t *testing.T, o Options, step testkit.Step) *Client {
	t.Helper()
	server := httptest.NewServer(http.HandlerFunc(step))
	t.Cleanup(server.Close)
	if o.Getenv == nil {
		o.Getenv = account
	}
	if o.Run == nil {
		o.Run = printsTheKey
	}
	web := newHTTPClient(o)
	web.Transport.(*http.Transport).DialTLSContext = func(ctx context.Context, network, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, network, server.Listener.Addr().String())
	}
	return findBy(t, web, o)
}

// account is the environment of a user who has an account everywhere.
func account(name string) string {
	if strings.HasSuffix(name, "_API_KEY") || name == "AWS_BEARER_TOKEN_BEDROCK" {
		return "the-key"
	}
	return env{"AZURE_OPENAI_ENDPOINT": "https://acme.openai.azure.com/", "GOOGLE_CLOUD_PROJECT": "acme"}[name]
}

// A visit is a client's time with a host, which keeps what it was sent.
type visit struct {
	*Client
	host  host
	model string

	mu                sync.Mutex
	accepted, refused []string
	faults            []testkit.Step // for the next requests
}

// ServeHTTP has the model make calls unless it is forbidden to.
func (v *visit) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.URL.Path != strings.Replace(v.host.path, "MODEL", v.model, 1) {
		http.NotFound(w, r)
		return
	}
	body, _ := io.ReadAll(r.Body)
	var req object
	err := json.Unmarshal(body, &req)
	if err == nil {
		name, value, _ := strings.Cut(v.host.keyHeader, ": ")
		err = errors.Join(v.host.check(req), must(r.Header.Get(name) == value, "%s is %q", name, r.Header.Get(name)))
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	if err != nil {
		v.refused = append(v.refused, err.Error())
		testkit.Fail(http.StatusBadRequest, object{"error": object{"message": err.Error()}}.String())(w, r)
		return
	}
	if len(v.faults) > 0 {
		v.faults[0](w, r)
		v.faults = v.faults[1:]
		return
	}
	v.accepted = append(v.accepted, string(body))
	sse(v.host.events(body, cmp.Or(req.text("model"), v.model), req["tool_choice"] == nil)...)(w, r)
}

func (h host) visit(t *testing.T, o Options) *visit {
	t.Helper()
	v := &visit{host: h, model: o.Model}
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
		System: "Be brief.", CacheKey: "session",
		Tools: []chat.Tool{
			{Name: "read_file", Schema: json.RawMessage(`{"$schema":"s","type":"object","additionalProperties":false,"required":["path"],"properties":{
				"path":{"type":"string","format":"relative-path"},"lines":{"type":["array","null"],"uniqueItems":true},"next":{"$ref":"#"}}}`)},
			{Name: "find_event", Schema: json.RawMessage(`{"anyOf":[{"properties":{"id":{"type":"string"}}},{"properties":{"day":{"type":"string"}}}]}`)},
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

func unmarked(body string) string {
	return strings.ReplaceAll(body, `,"cache_control":{"type":"ephemeral"}}`, "}")
}

func TestEveryProviderHasAMock(t *testing.T) {
	for _, name := range Providers() {
		if !slices.ContainsFunc(slices.Collect(maps.Values(hosts())), func(h host) bool { return h.provider == name }) {
			t.Errorf("%s has none", name)
		}
	}
}

// In the middle, the conversation is compacted and gains a tool.
func TestALongConversationWithFaults(t *testing.T) {
	testkit.Slow(t)
	for name, h := range hosts() {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				v := &visit{host: h, model: h.models[1]}
				v.Client, _ = pipedTo(t, Options{Provider: h.provider, API: h.api, Model: v.model, Getenv: account}, v.ServeHTTP)
				req, began := roughStart(), time.Now()
				for i := range 40 {
					if i%7 == 3 {
						v.faults = slices.Concat(h.faults, []testkit.Step{sse(`{"type":"ping"}`)}) // The last breaks off.
					}
					if i == 21 {
						req.Messages[2].Text = "[dropped]"
						req.Tools = append(req.Tools, chat.Tool{Name: "late"})
					}
					v.step(t, req, i%10 == 9)
					if i%10 == 9 {
						say(req, "Go on.")
					}
				}
				if v.refused != nil || len(v.accepted) != 40 || len(v.faults) > 0 || time.Since(began) == 0 {
					t.Errorf("took %d requests, and refused %q", len(v.accepted), v.refused)
				}
				if last, _ := testkit.ReadClaudeRequest([]byte(v.accepted[39])); h.stream == nil && last.Thoughts() != 39-21 {
					t.Errorf("sent back %d thoughts, want all those since the compaction", last.Thoughts())
				}
			})
		})
	}
}

func TestTheCacheKeyGoesToThoseThatTakeIt(t *testing.T) {
	var got []string
	for _, name := range slices.Sorted(maps.Keys(hosts())) {
		h := hosts()[name]
		v := h.visit(t, Options{Model: h.models[0]})
		v.step(t, roughStart(), false)
		if strings.Contains(v.accepted[0], `"prompt_cache_key":"session"`) {
			got = append(got, name)
		}
	}
	if want := []string{"Azure", "Mistral", "OpenAI", "OpenAI chat", "OpenRouter"}; !slices.Equal(got, want) {
		t.Errorf("it went to %q, want %q", got, want)
	}
}

func TestAGatewayIsAskedInResponsesOnceItRefusesToolsInChat(t *testing.T) {
	for api, wantRefusal := range map[string]bool{"auto": false, "chat": true} {
		inChat, inResponses := &visit{host: hosts()["OpenAI chat"]}, &visit{host: hosts()["OpenAI"]}
		inResponses.Client = hosted(t, Options{BaseURL: gateway, Model: "gpt-6-astra", API: api}, func(w http.ResponseWriter, r *http.Request) {
			map[bool]*visit{true: inResponses, false: inChat}[r.URL.Path == "/v1/responses"].ServeHTTP(w, r)
		})
		for range 2 {
			if _, err := inResponses.Complete(t.Context(), *roughStart(), ignore); (err != nil) != wantRefusal {
				t.Errorf("with api = %s, got %v", api, err)
			}
		}
		if !wantRefusal && len(inChat.refused) != 1 {
			t.Errorf("refused %q", inChat.refused)
		}
	}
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
						if before := unmarked(v.accepted[i]); !strings.HasPrefix(unmarked(body), before[:strings.LastIndex(before, "]")]) {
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
			v := h.visit(t, Options{BaseURL: "https://gateway.test" + h.path, KeyEnv: ownKeyEnv, Model: h.models[0]})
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
		c := hosted(t, Options{Provider: "anthropic", API: "chat", Model: model, Effort: "low"}, func(w http.ResponseWriter, r *http.Request) {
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
	if body, _ := encode(f, chat.Request{}); !strings.Contains(string(body), `"thinking":{"type":"disabled"}`) || strings.Contains(string(body), "effort") {
		t.Errorf("sent %s", body)
	}
}

func drain(c chan string) (values []string) {
	for len(c) > 0 {
		values = append(values, <-c)
	}
	return values
}
