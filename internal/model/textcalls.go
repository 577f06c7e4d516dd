package model

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"belay/internal/chat"
)

// A model that has no tool calling, or is poor at it, is told of its tools in the
// prompt and writes its calls as JSON. Where the server can constrain a reply to a
// schema, every reply is one call, and the last is a call of answerTool.

const answerName = "answer"

func answerTool() chat.Tool {
	return chat.Tool{
		Name: answerName, Description: "Tell the user the answer, or what you did. This ends your turn.",
		Schema: json.RawMessage(`{"type":"object","properties":{"text":{"type":"string"}},"required":["text"]}`),
	}
}

// constrains reports whether the server is to constrain its reply to req with a schema.
func (f requestFormat) constrains(req chat.Request) bool {
	return req.TextCalls && len(req.Tools) > 0 && f.canConstrain()
}

func (f requestFormat) canConstrain() bool {
	return f.runner && f.protocol.takesSchema() && !f.has(noReplySchema)
}

// callable returns the tools whose calls may be read in the text of a reply.
func (f requestFormat) callable(req chat.Request) (tools []chat.Tool) {
	if !req.TextOnly {
		tools = req.Tools
	}
	if f.constrains(req) {
		tools = append(slices.Clip(tools), answerTool())
	}
	return tools
}

// asText returns a request with its tools, calls and results as plain text.
func (f requestFormat) asText(req chat.Request) chat.Request {
	constrained := f.constrains(req)
	if len(req.Tools) > 0 {
		req.System += describeTools(req.Tools, constrained)
	}
	req.Tools, req.Messages = nil, slices.Clone(req.Messages)
	for i := range req.Messages {
		m := &req.Messages[i]
		switch {
		case m.Role == chat.Result:
			m.Role, m.CallID = chat.User, ""
		case m.Role == chat.Assistant && constrained && len(m.Calls) == 0:
			text, _ := json.Marshal(m.Text) // a string always encodes
			m.Text = formatCall(chat.Call{Name: answerName, Args: `{"text": ` + string(text) + "}"})
		case m.Role == chat.Assistant:
			for _, call := range m.Calls {
				m.Text = strings.TrimSpace(m.Text + "\n" + formatCall(call))
			}
			m.Calls = nil
		}
	}
	return req
}

func formatCall(call chat.Call) string {
	return fmt.Sprintf(`{"name": "%s", "arguments": %s}`, legalName(call.Name), call.Args)
}

// describeTools lists tools as functions are written. A small model copies any
// example of JSON, with its placeholders.
func describeTools(tools []chat.Tool, constrained bool) string {
	var b strings.Builder
	if constrained {
		b.WriteString("\n\nEach of your replies is one call, as JSON with a name and arguments. The tools are:")
		tools = append(slices.Clip(tools), answerTool())
	} else {
		b.WriteString("\n\nTo call a tool, reply with only a JSON object that has its \"name\" and \"arguments\". " +
			"The result comes in the next message. Any other reply ends your turn. The tools are:")
	}
	for _, t := range tools {
		fmt.Fprintf(&b, "\n- %s(%s): %s", t.Name, describeArguments(t.Schema), t.Description)
	}
	return b.String()
}

// describeArguments names the required arguments, and then the others with a
// question mark. One that has parts or choices is followed by its schema.
func describeArguments(schema json.RawMessage) string {
	var object struct {
		Properties map[string]json.RawMessage
		Required   []string
	}
	_ = json.Unmarshal(schema, &object) // a call reports a schema that is broken
	names := slices.Clone(object.Required)
	for _, name := range slices.Sorted(maps.Keys(object.Properties)) {
		if !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	for i, name := range names {
		if i >= len(object.Required) {
			names[i] += "?"
		}
		if property := object.Properties[name]; containsAny(string(property), `"properties"`, `"items"`, `"enum"`) {
			names[i] += ": " + string(property)
		}
	}
	return strings.Join(names, ", ")
}

// replySchema returns the JSON schema that constrains a reply to the calls that are possible.
func (f requestFormat) replySchema(req chat.Request) json.RawMessage {
	if !f.constrains(req) {
		return nil
	}
	if req.Possible != nil {
		req.Tools = req.Possible
	}
	var calls []string
	for _, t := range f.callable(req) {
		if t.Name == answerName && req.MustCall && len(calls) > 0 {
			continue
		}
		if bytes.Contains(t.Schema, []byte(`"$ref"`)) { // it would lead nowhere from within ours
			t.Schema = plainSchema(t.Schema)
		}
		if t.Schema == nil {
			t.Schema = json.RawMessage(`{"type":"object"}`)
		}
		calls = append(calls, fmt.Sprintf(
			`{"type":"object","properties":{"name":{"const":"%s"},"arguments":%s},"required":["name","arguments"],"additionalProperties":false}`, t.Name, t.Schema))
	}
	return json.RawMessage(`{"anyOf":[` + strings.Join(calls, ",") + `]}`)
}

// answerIn returns the text of a reply that is a call of answerTool.
func answerIn(calls []chat.Call) (text string, ok bool) {
	if len(calls) != 1 || calls[0].Name != answerName {
		return "", false
	}
	var args struct{ Text string }
	_ = json.Unmarshal([]byte(calls[0].Args), &args) // without a text, the reply is an empty one
	return args.Text, true
}
