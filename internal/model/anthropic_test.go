package model

import (
	"encoding/json"
	"io"
	"net/http"
	"strings"
	"testing"

	"belay/internal/chat"
	"belay/internal/testkit"
)

func TestMessagesRequestHoldsOnlyWhatIsSet(t *testing.T) {
	req := chat.Request{System: "Be brief.", Tools: []chat.Tool{{Name: "a"}}, Messages: exchange("{}"), TextOnly: true}
	req.Messages[2].Images = []chat.Image{{Type: "image/png", Data: []byte("png")}}
	const mark = `,"cache_control":{"type":"ephemeral"}`
	const want = `{"model":"m","stream":true,"max_tokens":9,"tools":[{"name":"a","input_schema":{"properties":{},"type":"object"}}],` +
		`"system":[{"type":"text","text":"Be brief."` + mark + `}],"messages":[{"role":"user","content":[{"type":"text","text":"<go>"` + mark + `}]},` +
		`{"role":"assistant","content":[{"type":"tool_use","id":"ABCDEFGH2","name":"a","input":{}}]},` +
		`{"role":"user","content":[{"type":"tool_result","tool_use_id":"ABCDEFGH2","content":""},` +
		`{"type":"image","source":{"data":"cG5n","media_type":"image/png","type":"base64"}},{"type":"text","text":"` + imagesRead + `"` + mark + `}]}],` +
		`"tool_choice":{"type":"none"}}` + "\n"
	if got, err := encode(requestFormat{model: "m", protocol: messagesAPI{}, maxOutput: 9}, req); err != nil || string(got) != want {
		t.Errorf("sent %s, %v", got, err)
	}
}

// claude returns a client of Anthropic's API, and the bodies that it posts.
func claude(t *testing.T, o Options, script ...testkit.Step) (*Client, chan string) {
	t.Helper()
	steps, sent := make(chan testkit.Step, len(script)), make(chan string, len(script))
	for _, step := range script {
		steps <- step
	}
	o.Provider = "anthropic"
	return hosted(t, o, func(w http.ResponseWriter, r *http.Request) {
		if body, _ := io.ReadAll(r.Body); len(body) > 0 {
			sent <- string(body)
			(<-steps)(w, r)
		}
	}), sent
}

func claudeSays(reply testkit.ClaudeReply) testkit.Step {
	return sse(testkit.ClaudeRequest{}.Events(reply, testkit.ClaudeUsage{Uncached: 10, Read: 60, Written: 30})...)
}

func TestClaudesStopReasons(t *testing.T) {
	for reason, want := range map[string]struct{ cut, filtered bool }{
		"end_turn": {}, "max_tokens": {true, false}, "model_context_window_exceeded": {true, false}, "refusal": {true, true},
	} {
		c, _ := claude(t, Options{}, claudeSays(testkit.ClaudeReply{Thought: "Hm, so.", Text: "Once upon", StopReason: reason}))
		reply, events, err := ask(t.Context(), c)
		if err != nil || reply.Cut != want.cut || reply.Filtered != want.filtered || reply.Message.Text != "Once upon" ||
			strings.Join(texts(events, chat.EventReasoning), "") != "Hm, so." {
			t.Errorf("%s gives %+v, %v", reason, reply, err)
		}
		if u := reply.Usage; u.In != 100 || u.Cached != 60 || u.Written != 30 || !near(u.CostUSD, (10*3+60*.3+30*3.75+10*15)/1e6) {
			t.Errorf("used %+v", u)
		}
	}
}

func TestThinkingGoesBackUnchangedAndInItsPlace(t *testing.T) {
	const content = `{"type":"redacted_thinking","data":"x"},{"type":"text","text":"Looking."},{"type":"tool_use","id":"ID","name":"a","input":{"k":1}},` +
		`{"type":"thinking","thinking":"","signature":"s"},{"type":"tool_use","id":"ID","name":"b","input":{}}`
	whole := testkit.Raw("application/json", `{"type":"message","stop_reason":"tool_use","content":[`+content+`,{"type":"thinking","thinking":"cut o"}]}`)
	c, sent := claude(t, Options{}, whole, whole)
	req := &chat.Request{}
	say(req, "Go.")
	reply, err := c.Complete(t.Context(), *req, ignore)
	if err != nil || len(reply.Message.Calls) != 2 {
		t.Fatalf("got %+v, %v", reply, err)
	}
	reply.Message.Calls[0].ID, reply.Message.Calls[1].ID = "ID", "ID"
	req.Messages = append(req.Messages, reply.Message)
	if _, err := c.Complete(t.Context(), *req, ignore); err != nil {
		t.Fatal(err)
	}
	if got := drain(sent)[1]; !strings.Contains(got, `{"role":"assistant","content":[`+content+`]}`) {
		t.Errorf("sent %s", got)
	}
}

func TestAnOlderClaudesRulesAreLearnt(t *testing.T) {
	c, sent := claude(t, Options{Model: "claude-3-7", Effort: "high"},
		refuses(400, "max_tokens: 32000 > 8192, which is the maximum allowed number of output tokens"),
		refuses(400, "adaptive thinking is not supported on this model"),
		claudeSays(testkit.ClaudeReply{Text: "hi"}))
	if _, _, err := ask(t.Context(), c); err != nil {
		t.Fatal(err)
	}
	if got := drain(sent)[2]; !strings.Contains(got, `"max_tokens":8192,"thinking":{"budget_tokens":4096,"type":"enabled"},"messages"`) {
		t.Errorf("sent %s", got)
	}
}

func TestThinkingIsDroppedOnceItsSignatureIsRefused(t *testing.T) {
	hi := claudeSays(testkit.ClaudeReply{Text: "hi"})
	c, sent := claude(t, Options{}, hi, refuses(400, "Invalid `signature` in `thinking` block"), hi)
	first, _, _ := ask(t.Context(), c)
	req := &chat.Request{Messages: []chat.Message{{Role: chat.User, Text: "hello"}, first.Message}}
	say(req, "Again.")
	_, err := c.Complete(t.Context(), *req, ignore)
	if bodies := drain(sent); err != nil || !strings.Contains(bodies[1], "signature") || strings.Contains(bodies[2], "thinking") {
		t.Errorf("got %v after %q", err, bodies)
	}
}

func TestAStepOfManyCallsStillFindsTheCache(t *testing.T) {
	reply := testkit.ClaudeReply{}
	for range 15 {
		reply.Calls = append(reply.Calls, [2]string{"a", "{}"})
	}
	server := testkit.NewClaude(t, "k", func(testkit.ClaudeRequest) testkit.ClaudeReply { return reply })
	c := find(t, Options{BaseURL: server.URL, API: "anthropic", Model: "claude-opus-5", Getenv: env{ownKeyEnv: "k"}.get})
	req := &chat.Request{Tools: []chat.Tool{{Name: "a", Schema: json.RawMessage(`{}`)}}}
	say(req, strings.Repeat("word ", 2000))
	before := 0
	for range 3 {
		got, err := c.Complete(t.Context(), *req, ignore)
		if err != nil || got.Usage.Cached != before {
			t.Fatalf("got %+v and %v, want %d tokens from the cache", got.Usage, err, before)
		}
		before, req.Messages = got.Usage.In, append(req.Messages, got.Message)
		for _, call := range got.Message.Calls {
			req.Messages = append(req.Messages, chat.Message{Role: chat.Result, CallID: call.ID, Text: "done"})
		}
	}
}
