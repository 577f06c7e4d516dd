package model

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"belay/internal/chat"
	"belay/internal/testkit"
)

// send makes a request of the named model, and returns it as the server saw it.
func send(t *testing.T, model string, req chat.Request) testkit.Request {
	t.Helper()
	server := testkit.NewModel(t, testkit.Say("hi"))
	c := find(t, Options{BaseURL: server.URL, Model: model})
	if _, err := c.Complete(t.Context(), req, func(chat.Event) {}); err != nil {
		t.Fatal(err)
	}
	return server.Requests()[0]
}

func exchange(args string) []chat.Message {
	return []chat.Message{
		{Role: chat.User, Text: "<go>"},
		{Role: chat.Assistant, Calls: []chat.Call{{ID: "ABCDEFGH2", Name: "a", Args: args}}},
		{Role: chat.Result, CallID: "ABCDEFGH2"},
	}
}

func TestRequestHoldsOnlyWhatIsSet(t *testing.T) {
	req := chat.Request{
		System:   "Be brief.",
		Tools:    []chat.Tool{{Name: "a", Description: "Does a.", Schema: json.RawMessage(`{"type": "object"}`)}},
		Messages: exchange(`{"k": 1}`),
	}
	const prefix = `{"model":"m","stream":true,"stream_options":{"include_usage":true},` +
		`"tools":[{"type":"function","function":{"name":"a","description":"Does a.","parameters":{"properties":{},"type":"object"}}}],` +
		`"messages":[{"role":"system","content":"Be brief."},{"role":"user","content":"<go>"},` +
		`{"role":"assistant","tool_calls":[{"id":"ABCDEFGH2","type":"function","function":{"name":"a","arguments":"{\"k\": 1}"}}]},` +
		`{"role":"tool","content":"","tool_call_id":"ABCDEFGH2"}`
	if got := send(t, "m", req).Raw; got != prefix+"]}\n" {
		t.Errorf("sent %s", got)
	}

	req.Messages = append(req.Messages, chat.Message{Role: chat.User, Text: "Sum up."})
	req.TextOnly = true
	if got := send(t, "m", req); !strings.HasPrefix(got.Raw, prefix) || got.ToolChoice != "none" || got.Last() != "Sum up." {
		t.Errorf("then sent %s", got.Raw)
	}

	req.Tools = nil
	if got := send(t, "m", req); got.ToolChoice != "" {
		t.Errorf("sent a tool choice without tools: %s", got.Raw)
	}
}

func TestBadArgumentsAreReplayedAsEmpty(t *testing.T) {
	for _, args := range []string{"", `{"k`, "{oops}", "[1]", "null"} {
		got := send(t, "m", chat.Request{Messages: exchange(args)})
		if sent := got.Messages[1].ToolCalls[0].Function.Arguments; sent != "{}" {
			t.Errorf("replayed %q as %q", args, sent)
		}
	}
}

func TestAssistantIsNeverEmptyOrMissing(t *testing.T) {
	empty := []chat.Message{{Role: chat.User, Text: "go"}, {Role: chat.Assistant}, {Role: chat.User, Text: "well?"}}
	if got := send(t, "m", chat.Request{Messages: empty}); got.Messages[1].Content == "" {
		t.Errorf("sent %s", got.Raw)
	}
	steered := append(exchange("{}"), chat.Message{Role: chat.User, Text: "stop"})
	for model, want := range map[string]string{"m": "user", "Devstral-Small": "assistant"} {
		if got := send(t, model, chat.Request{Messages: steered}).Messages[3].Role; got != want {
			t.Errorf("for %s a result is followed by %q, want %q", model, got, want)
		}
	}
}

func TestReasoningGoesBackOnlyToItsMaker(t *testing.T) {
	details := func(fields string) string { return piece(`"reasoning_details":[{` + fields + `}]`) }
	for name, tt := range map[string]struct {
		pieces        []string
		shown, replay string
	}{
		"reasoning_content": {[]string{piece(`"reasoning_content":"h"`), piece(`"reasoning_content":"m"`)}, "hm", `"reasoning_content":"hm"`},
		"reasoning":         {[]string{piece(`"reasoning":"hm"`)}, "hm", `"reasoning":"hm"`},
		"under both names":  {[]string{piece(`"reasoning":"hm","reasoning_content":"hm"`)}, "hm", `"reasoning_content":"hm","reasoning":"hm"`},
		"empty":             {[]string{piece(`"reasoning_content":""`)}, "", `"reasoning_content":""`},
		"reasoning_details": {
			[]string{
				details(`"type":"reasoning.text","index":0,"text":"h","signature":""`),
				details(`"type":"reasoning.text","index":0,"text":"m"`),
				details(`"type":"reasoning.text","index":0,"signature":"sig"`),
				details(`"type":"reasoning.encrypted","data":"x"`),
			},
			"", `"reasoning_details":[{"index":0,"signature":"sig","text":"hm","type":"reasoning.text"},{"data":"x","type":"reasoning.encrypted"}]`,
		},
		"extra_content": {[]string{piece(`"tool_calls":[{"extra_content":{"google":"sig"}}]`)}, "", `"extra_content":{"google":"sig"}`},
		"in parts":      {[]string{piece(`"content":[{"type":"thinking","thinking":[{"text":"hm"}]}]`)}, "hm", `"content":[{"thinking":[{"text":"hm","type":"text"}],"type":"thinking"}]`},
	} {
		t.Run(name, func(t *testing.T) {
			c, _ := scripted(t, sse(append(tt.pieces, piece(`"tool_calls":[{"function":{"name":"a"}}]`), done)...))
			reply, events, err := ask(t.Context(), c)
			if shown := strings.Join(texts(events, chat.EventReasoning), ""); err != nil || shown != tt.shown {
				t.Fatalf("showed %q, %v; want %q", shown, err, tt.shown)
			}
			req := chat.Request{Messages: []chat.Message{reply.Message, {Role: chat.Result, CallID: reply.Message.Calls[0].ID}}}
			if got := send(t, c.Name(), req).Raw; !strings.Contains(got, tt.replay) {
				t.Errorf("sent its maker %s, which lacks %s", got, tt.replay)
			}
			if got := send(t, "other", req).Raw; containsAny(got, "reasoning", "thinking", "extra_content") {
				t.Errorf("sent another model %s", got)
			}
		})
	}
}

func TestReasoningIsDroppedOnceItsMakerRefusesIt(t *testing.T) {
	groq := refuses(400, "'messages.1' : property 'reasoning' is unsupported, did you mean 'role'?")
	c, server := scripted(t, sse(piece(`"reasoning":"hm"`), word("hi"), done), groq, testkit.Say("hi"))
	reply, _, _ := ask(t.Context(), c)
	req := chat.Request{Messages: []chat.Message{reply.Message, {Role: chat.User, Text: "go on"}}}
	if _, err := c.Complete(t.Context(), req, func(chat.Event) {}); err != nil {
		t.Fatal(err)
	}
	if sent := server.Requests(); !strings.Contains(sent[1].Raw, "reasoning") || strings.Contains(sent[2].Raw, "reasoning") {
		t.Errorf("sent %s, and then %s", sent[1].Raw, sent[2].Raw)
	}
}

func TestStreamOptionsAreDroppedOnceRefused(t *testing.T) {
	refusal := testkit.Fail(422, `{"message":{"detail":[{"type":"extra_forbidden","loc":["body","stream_options"]}]}}`)
	c, server := scripted(t, refusal, testkit.Say("hi"), testkit.Say("hi"))
	for range 2 {
		if _, _, err := ask(t.Context(), c); err != nil {
			t.Fatal(err)
		}
	}
	var asked []bool
	for _, r := range server.Requests() {
		asked = append(asked, strings.Contains(r.Raw, "stream_options"))
	}
	if want := []bool{true, false, false}; !slices.Equal(asked, want) {
		t.Errorf("sent stream_options %v, want %v", asked, want)
	}
}

// BenchmarkEncodeRequest encodes 1,000 messages, about 150,000 tokens.
func BenchmarkEncodeRequest(b *testing.B) {
	var req chat.Request
	for i := range 500 {
		id := fmt.Sprintf("%09d", i)
		req.Messages = append(req.Messages,
			chat.Message{Role: chat.Assistant, Calls: []chat.Call{{ID: id, Name: "read_file", Args: `{"path":"internal/model/request.go"}`}}},
			chat.Message{Role: chat.Result, CallID: id, Text: strings.Repeat("\tfmt.Println(\"a line of the file\", 1234)\n", 25)})
	}
	for _, name := range []string{"first", "next"} {
		b.Run(name, func(b *testing.B) {
			encoder := new(bodyEncoder)
			for b.Loop() {
				encoder.known = encoder.known[:max(0, len(encoder.known)-1)]
				if name == "first" {
					encoder = new(bodyEncoder)
				}
				encoded, err := requestFormat{model: "m", protocol: chatCompletions{}}.encode(req, encoder)
				if err != nil {
					b.Fatal(err)
				}
				b.SetBytes(int64(encoded.body.size()))
			}
		})
	}
}
