package model

import (
	"bytes"
	"cmp"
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

// tags are the marks that models are trained to put before a call.
func tags() []string {
	return []string{"<tool_call>", "<tool_calls>", "<tools>", "<function_call>", "<function=", "<|tool_call|>", "<|python_tag|>", "[TOOL_CALLS]"}
}

// fences are the marks that may come before any JSON, a call too. Each is listed
// before those that it begins with.
func fences() []string {
	return []string{"```json", "```tool_call", "```xml", "```", "["}
}

// mayBeTextCalls reports whether a reply that begins with text may prove to be
// calls. It reads only the opening, so a long call costs no more for each piece.
func mayBeTextCalls(text string, tools []chat.Tool) bool {
	if len(tools) == 0 {
		return false
	}
	heads := append(tags(), `{"type":"function"`, `{"function":`, `{"tool_calls":`, `{"arguments":`, `{"parameters":`, `{"args":`)
	for _, t := range tools {
		heads = append(heads, `{"name":"`+t.Name+`"`, `{"tool":"`+t.Name+`"`)
	}
	for start := strings.Join(strings.Fields(clip(text)), ""); ; {
		if _, ok := cutAny(start, heads); ok {
			return true
		}
		unfinished := func(mark string) bool { return strings.HasPrefix(mark, start) }
		if len(text) < maxOpening && slices.ContainsFunc(slices.Concat(heads, fences()), unfinished) {
			return true
		}
		var fenced bool
		if start, fenced = cutAny(start, fences()); !fenced {
			return false
		}
	}
}

// parseTextCalls returns the calls that text spells out, or nil if it holds
// anything else, or a call of some other tool.
func parseTextCalls(text string, tools []chat.Tool) (calls []chat.Call) {
	marks := slices.Concat(tags(), fences(),
		[]string{"</tool_call>", "</tool_calls>", "</tools>", "</function_call>", "</function>", "<|/tool_call|>", "]", ",", ";"})
	for {
		if text = strings.TrimLeft(text, blanks); text == "" {
			return calls
		}
		if found, rest := readCalls(text, tools); found != nil {
			calls, text = append(calls, found...), rest
		} else if rest, ok := cutAny(text, marks); ok {
			text = rest
		} else {
			return nil
		}
	}
}

// readCalls reads the calls at the very start of text, and returns what follows.
func readCalls(text string, tools []chat.Tool) ([]chat.Call, string) {
	var p textCall
	if rest, ok := readObject(text, &p); ok {
		return p.calls(tools), rest
	}
	for _, t := range tools {
		// These are the ways of Llama and Qwen's coders, and of Mistral.
		body, ok := cutAny(text, []string{"<function=" + t.Name + ">", t.Name + "[ARGS]"})
		if !ok {
			continue
		}
		var args json.RawMessage
		rest, ok := readObject(strings.TrimLeft(body, blanks), &args)
		if !ok {
			args, rest, ok = readParameters(body, t)
		}
		if ok {
			return []chat.Call{newCall(t.Name, string(args))}, rest
		}
	}
	return nil, text
}

// A textCall is a call that the model wrote as JSON. It has no field for a description, so that a
// tool's definition is not taken for a call.
type textCall struct {
	Name, Tool, Type, ID        string
	Arguments, Parameters, Args lenientString
	Function                    *textCall
	ToolCalls                   []textCall `json:"tool_calls"`
}

func (p textCall) calls(tools []chat.Tool) (calls []chat.Call) {
	if p.Function != nil {
		return p.Function.calls(tools)
	}
	for _, inner := range p.ToolCalls {
		found := inner.calls(tools)
		if found == nil {
			return nil
		}
		calls = append(calls, found...)
	}
	name, args := cmp.Or(p.Name, p.Tool), string(cmp.Or(p.Arguments, p.Parameters, p.Args))
	if isObject(args) && slices.ContainsFunc(tools, func(t chat.Tool) bool { return t.Name == name }) {
		calls = append(calls, newCall(name, args))
	}
	return calls
}

// readObject decodes the JSON object at the very start of text.
func readObject(text string, into any) (rest string, ok bool) {
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.DisallowUnknownFields()
	if !strings.HasPrefix(text, "{") || decoder.Decode(into) != nil {
		return text, false
	}
	return text[decoder.InputOffset():], true
}

// readParameters reads <parameter=name>value</parameter> up to </function>. Only
// the tool's schema can say whether a value such as 1 is a string.
func readParameters(text string, tool chat.Tool) (args json.RawMessage, rest string, ok bool) {
	var schema struct{ Properties map[string]struct{ Type any } }
	_ = json.Unmarshal(tool.Schema, &schema) // without it, values are taken as they look
	values := map[string]any{}
	for {
		text = strings.TrimLeft(text, blanks)
		if rest, ok = strings.CutPrefix(text, "</function>"); ok {
			args, _ = json.Marshal(values) // they are strings and valid JSON
			return args, rest, true
		}
		field, opened := strings.CutPrefix(text, "<parameter=")
		field, after, closed := strings.Cut(field, "</parameter>")
		name, value, named := strings.Cut(field, ">")
		if !opened || !closed || !named {
			return nil, text, false
		}
		value = strings.TrimSuffix(strings.TrimPrefix(value, "\n"), "\n")
		values[name] = value
		if schema.Properties[name].Type != "string" && json.Valid([]byte(value)) {
			values[name] = json.RawMessage(value)
		}
		text = after
	}
}

// cutAny removes the first of the prefixes that text has.
func cutAny(text string, prefixes []string) (string, bool) {
	prefix, ok := first(prefixes, func(prefix string) bool { return strings.HasPrefix(text, prefix) })
	return text[len(prefix):], ok
}
