package model

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"belay/internal/chat"
	"belay/internal/testkit"
)

func TestARootBecomesAPlainObject(t *testing.T) {
	const untouched = `{"properties":{"b":{"anyOf":[{"type":"string"}]},"a":{}},"type":"object"}`
	for schema, want := range map[string]string{
		untouched:           untouched,
		`{}`:                `{"properties":{},"type":"object"}`,
		`{"type":"object"}`: `{"properties":{},"type":"object"}`,
		`{"type":"object","properties":{"a":{},"b":{}},"anyOf":[{"required":["a"]},{"required":["b"]}]}`:                                                                               `{"properties":{"a":{},"b":{}},"type":"object"}`,
		`{"allOf":[{"properties":{"a":{}},"required":["a"]},{"$ref":"#/$defs/B"}],"$defs":{"B":{"properties":{"b":{}},"required":["b"]}}}`:                                             `{"$defs":{"B":{"properties":{"b":{}},"required":["b"]}},"properties":{"a":{},"b":{}},"required":["a","b"],"type":"object"}`,
		`{"oneOf":[{"properties":{"k":{"const":1},"a":{}},"required":["a","k"]},{"properties":{"k":{"const":2}},"required":["k"]},{"properties":{"k":{"const":3}},"required":["k"]}]}`: `{"properties":{"a":{},"k":{"anyOf":[{"const":1},{"const":2},{"const":3}]}},"required":["k"],"type":"object"}`,
		`{"anyOf":[{"properties":{"id":{"type":"string"}}},{"properties":{"to":{"$ref":"#/anyOf/0/properties/id","title":"To"}}}]}`:                                                    `{"properties":{"id":{"type":"string"},"to":{"title":"To","type":"string"}},"type":"object"}`,
		`{"anyOf":[{"$ref":"#/anyOf/0"},{"$ref":"#/anyOf/9"}]}`:                                                                                                                        `{"properties":{},"type":"object"}`,
		`{"anyOf":[{"$ref":"#"},7]}`: `{"properties":{},"type":"object"}`,
	} {
		if got := withObjectRoot(json.RawMessage(schema)); string(got) != want {
			t.Errorf("%s\n gives %s\n  want %s", schema, got, want)
		}
	}
}

func TestLargeBoundsAreDropped(t *testing.T) {
	const untouched = `{"maxLength":1999,"description":"\"maxLength\":5000,","properties":{"maxLength":{"maximum":5000}}}`
	for schema, want := range map[string]string{
		untouched:                                     untouched,
		`{"type":"string", "maxLength" : 2000}`:       `{"type":"string"}`,
		`{"maxLength":10000.0,"maxItems":3000,"a":1}`: `{"a":1}`,
		`{"minLength":2048,"maxLength":1000000}`:      `{}`,
	} {
		if got := withoutLargeBounds(json.RawMessage(schema)); string(got) != want {
			t.Errorf("%s gives %s, want %s", schema, got, want)
		}
	}
}

func TestNoGrammarGetsALargeBound(t *testing.T) {
	server := testkit.NewModel(t, testkit.Say("hi"), testkit.Say("hi"))
	server.PoseAsVLLM(8192)
	c := find(t, Options{BaseURL: server.URL})
	tools := []chat.Tool{{Name: "note", Schema: json.RawMessage(`{"type":"object","properties":{"text":{"type":"string","maxLength":2000}}}`)}}
	for _, req := range []chat.Request{{Tools: tools}, {Tools: tools, Possible: tools, TextCalls: true}} {
		say(&req, "Go.")
		if _, err := c.Complete(t.Context(), req, func(chat.Event) {}); err != nil {
			t.Fatal(err)
		}
	}
	for _, r := range server.Requests() {
		if body := r.Raw; !strings.Contains(body, `"text":{"type":"string"}`) || strings.Contains(body, "maxLength") {
			t.Errorf("sent %s", body)
		}
	}
	if !strings.Contains(string(tools[0].Schema), "maxLength") {
		t.Error("the tool's own schema was changed")
	}
}

func TestToolsPastTheLimitAreLeftOutAndNamedOnce(t *testing.T) {
	v := hosts()["OpenAI"].visit(t, Options{})
	req := &chat.Request{}
	say(req, "Go.")
	for i := range maxTools + 2 {
		req.Tools = append(req.Tools, chat.Tool{Name: fmt.Sprint("t", i), Schema: json.RawMessage(`{}`)})
	}
	var events []chat.Event
	for range 2 {
		if _, err := v.Complete(t.Context(), *req, func(e chat.Event) { events = append(events, e) }); err != nil {
			t.Fatal(err)
		}
	}
	notices := texts(events, chat.EventNotice)
	if len(notices) != 1 || !strings.Contains(notices[0], "the last 2, from t128 on") || strings.Count(v.accepted[0], `"type":"function"`) != maxTools {
		t.Errorf("said %q, and sent %s", notices, v.accepted[0])
	}
}

func TestClaudeIsToldOfOddlyNamedArgumentsInTheDescription(t *testing.T) {
	const schema = `{"type":"object","properties":{"id":{},"$top":{"type":"integer"}},"required":["id","$top"],"additionalProperties":false}`
	for name, want := range map[string]string{
		"Anthropic": `{\"properties\":{\"$top\":{\"type\":\"integer\"}},\"required\":[\"$top\"]}",` +
			`"input_schema":{"additionalProperties":true,"properties":{"id":{}},"required":["id"],"type":"object"}`,
		"OpenAI": schema,
	} {
		v := hosts()[name].visit(t, Options{})
		req := &chat.Request{Tools: []chat.Tool{{Name: "list", Schema: json.RawMessage(schema)}}}
		say(req, "Go.")
		if _, err := v.Complete(t.Context(), *req, func(chat.Event) {}); err != nil || !strings.Contains(v.accepted[0], want) {
			t.Errorf("%s accepted %s, and gave %v", name, v.accepted, err)
		}
	}
}
