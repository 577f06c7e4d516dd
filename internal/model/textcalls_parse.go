package model

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"belay/internal/chat"
)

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
	Arguments, Parameters, Args lenient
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
