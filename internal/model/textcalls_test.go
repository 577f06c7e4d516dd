package model

import (
	"encoding/json"
	"net/http"
	"slices"
	"strings"
	"testing"

	"belay/internal/chat"
	"belay/internal/testkit"
)

func textRequest() chat.Request {
	return chat.Request{
		System: "Work.", TextCalls: true, Steady: true,
		Tools: []chat.Tool{{Name: "grep", Description: "Search.", Schema: json.RawMessage(`{"type":"object","properties":{"q":{"type":"string"},"n":{"type":"integer"}},"required":["q"]}`)}},
		Messages: []chat.Message{
			{Role: chat.User, Text: "Find x."},
			{Role: chat.Assistant, Calls: []chat.Call{{ID: "1", Name: "grep", Args: `{"q":"x"}`}}},
			{Role: chat.Result, CallID: "1", Text: "a:1:x"},
			{Role: chat.Assistant, Text: "In a."},
			{Role: chat.User, Text: "And y?"},
		},
	}
}

func runner(t *testing.T, script ...testkit.Step) (*Client, *testkit.Model) {
	server := testkit.NewModel(t, script...)
	server.PoseAsVLLM(8192)
	return find(t, Options{BaseURL: server.URL}), server
}

func ignore(chat.Event) {}

func TestCallsAsTextOnAnyServer(t *testing.T) {
	c, server := scripted(t, testkit.Say(grepX))
	reply, err := c.Complete(t.Context(), textRequest(), ignore)
	if err != nil || len(reply.Message.Calls) != 1 || reply.Message.Text != "" {
		t.Fatalf("got %+v, %v", reply, err)
	}
	sent := server.Requests()[0]
	if sent.Tools != nil || sent.ResponseFormat != "" || strings.Contains(sent.Raw, "temperature") || strings.Contains(sent.Raw, `"role":"tool"`) ||
		!strings.HasSuffix(sent.Messages[0].Content, "\n- grep(q, n?): Search.") ||
		sent.Messages[2].Content != `{"name": "grep", "arguments": {"q":"x"}}` || sent.Messages[4].Content != "In a." {
		t.Errorf("sent %s", sent.Raw)
	}
}

func TestAReplyIsHeldToASchemaWhereTheServerCan(t *testing.T) {
	answer := testkit.Say(`{ "name": "answer", "arguments": {"text": "In \"b\"."} }`)
	c, server := runner(t, answer, testkit.Say(grepX), answer)
	var shown string
	reply, err := c.Complete(t.Context(), textRequest(), func(e chat.Event) { shown += e.Text })
	if err != nil || reply.Message.Text != `In "b".` || shown != reply.Message.Text || reply.Message.Calls != nil {
		t.Fatalf("got %+v, %v, and showed %q", reply, err, shown)
	}
	must, last := textRequest(), textRequest()
	must.MustCall, must.Possible, last.TextOnly = true, []chat.Tool{{Name: "grep", Schema: json.RawMessage(`{"properties":{"a":{"const":"narrow"}}}`)}}, true
	for _, req := range []chat.Request{must, last} {
		if _, err := c.Complete(t.Context(), req, ignore); err != nil {
			t.Fatal(err)
		}
	}

	sent := server.Requests()
	for i, want := range []string{"grep answer", "grep narrow", "answer"} {
		got := strings.Join(slices.DeleteFunc([]string{"grep", "answer", "narrow"}, func(name string) bool {
			return !strings.Contains(sent[i].ResponseFormat, `"const":"`+name)
		}), " ")
		if got != want || sent[i].Messages[0].Content != sent[0].Messages[0].Content || !strings.Contains(sent[i].Raw, `"temperature":0.2`) {
			t.Errorf("request %d allows %q: %s", i+1, got, sent[i].Raw)
		}
	}
	if got := sent[0].Messages[4].Content; got != `{"name": "answer", "arguments": {"text": "In a."}}` {
		t.Errorf("an earlier answer went back as %s", got)
	}
}

func TestAServerThatRefusesTheSchemaGetsNone(t *testing.T) {
	c, server := runner(t, testkit.Fail(http.StatusBadRequest, "Failed to parse grammar"), testkit.Say("In b."))
	reply, err := c.Complete(t.Context(), textRequest(), ignore)
	if err != nil || reply.Message.Text != "In b." || server.Requests()[1].ResponseFormat != "" || c.Abilities().Schema {
		t.Errorf("got %+v, %v", reply, err)
	}
}

func TestAReplyLongerThanTheWindowIsCut(t *testing.T) {
	c, _ := runner(t, testkit.Endless("again and "))
	reply, _, err := ask(t.Context(), c)
	if tokens := reply.Usage.Out; err != nil || !reply.Cut || tokens < 8192 || tokens > 8200 {
		t.Errorf("got %d tokens, cut = %v, and %v", tokens, reply.Cut, err)
	}
}

func TestAnImageThatIsRefusedWithNoReasonIsLeftOut(t *testing.T) {
	bare := testkit.Fail(http.StatusBadRequest, "Bad Request")
	req := chat.Request{Messages: []chat.Message{{Role: chat.User, Text: "Look.", Images: []chat.Image{{Type: "image/png", Data: []byte("x")}}}}}
	c, server := scripted(t, bare, bare, bare, testkit.Say("Blind."), testkit.Say("Still."))
	if _, err := c.Complete(t.Context(), req, ignore); err == nil {
		t.Fatal("a refusal for another reason was lost")
	}
	for range 2 {
		if _, err := c.Complete(t.Context(), req, ignore); err != nil {
			t.Fatal(err)
		}
	}
	for i, want := range []int{1, 0, 1, 0, 0} {
		if got := len(server.Requests()[i].Messages[0].Images); got != want {
			t.Errorf("request %d has %d images", i+1, got)
		}
	}
}

func TestWhichModelsKnowPatches(t *testing.T) {
	for name, want := range map[string]bool{
		"gpt-5.2": true, "openai/gpt-oss-120b": true, "gpt-4.1-mini": true, "o4-mini": true, "codex-mini": true, "gpt-6": true,
		"gpt-4o": false, "claude-opus-4": false, "qwen3:8b": false, "olmo3": false, "gpt2": false,
	} {
		if patchModels().MatchString(name) != want {
			t.Errorf("%s: want %v", name, want)
		}
	}
}
