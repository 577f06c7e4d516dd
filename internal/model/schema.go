package model

import (
	"bytes"
	"encoding/json"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"sync"

	"belay/internal/chat"
)

// maxTools is the most that OpenAI takes, and several others.
const maxTools = 128

// dropsTools reports whether some of a request's tools cannot be sent.
func (f requestFormat) dropsTools(req chat.Request) bool {
	return len(req.Tools) > maxTools && !req.TextCalls && f.protocol != (messagesAPI{})
}

// fitSchemas returns tools with schemas that the server takes. What a schema loses
// still holds, as each call is checked against the tool's own.
func (f requestFormat) fitSchemas(tools []chat.Tool) []chat.Tool {
	tools = slices.Clone(tools)
	forAnthropic := familyOf(f.model).maker == anthropic || f.provider.api == anthropicName
	for i, t := range tools {
		schema := withObjectRoot(t.Schema)
		if f.provider.id == "" { // It may be llama.cpp, or have that behind it.
			schema = withoutLargeBounds(schema)
		}
		tools[i].Schema = schema
		if forAnthropic {
			tools[i] = withOddNamesDescribed(tools[i])
		}
	}
	return tools
}

// usualName matches the names that Anthropic allows for a tool's arguments.
var usualName = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[\w.-]{1,64}$`) })

// withOddNamesDescribed moves arguments with names such as "$top" or "page[size]" from a tool's
// schema to its description. Anthropic refuses a whole request that has one in a schema, but
// lets the model write it in a call.
func withOddNamesDescribed(t chat.Tool) chat.Tool {
	var root map[string]any
	if json.Unmarshal(t.Schema, &root) != nil {
		return t
	}
	usual, _ := root["properties"].(map[string]any)
	odd := maps.Clone(usual)
	maps.DeleteFunc(odd, func(name string, _ any) bool { return usualName().MatchString(name) })
	if len(odd) == 0 {
		return t
	}
	usualRequired, oddRequired := []string{}, []string{}
	for _, name := range requiredBy(root) {
		if odd[name] != nil {
			oddRequired = append(oddRequired, name)
		} else {
			usualRequired = append(usualRequired, name)
		}
	}
	maps.DeleteFunc(usual, func(name string, _ any) bool { return odd[name] != nil })
	root["required"], root["additionalProperties"] = usualRequired, true

	// Both came from JSON.
	rest, _ := json.Marshal(map[string]any{"properties": odd, "required": oddRequired})
	t.Schema, _ = json.Marshal(root)
	t.Description += "\n\nIt also takes these arguments, beside those in its schema: " + string(rest)
	return t
}

// largeBound matches a length of 2,000 or more, with one of the commas beside it.
var largeBound = sync.OnceValue(func() *regexp.Regexp {
	const bound = `"(?:max|min)(?:Length|Items)"\s*:\s*(?:[1-9]\d{4}|[2-9]\d{3})[\d.eE+]*`
	return regexp.MustCompile(`,\s*` + bound + `|` + bound + `\s*,?`)
})

// withoutLargeBounds drops the bounds from which llama.cpp could make no grammar before
// September 2026. It edits the text, as the order of properties is that in which a model writes them.
func withoutLargeBounds(schema json.RawMessage) json.RawMessage {
	if !bytes.Contains(schema, []byte(`Length"`)) && !bytes.Contains(schema, []byte(`Items"`)) {
		return schema
	}
	return largeBound().ReplaceAll(schema, nil)
}

// withObjectRoot returns a schema whose root is a plain object. OpenAI and Anthropic
// refuse a whole request for one that offers choices there, or has no type.
func withObjectRoot(schema json.RawMessage) json.RawMessage {
	if schema == nil {
		schema = json.RawMessage("{}")
	}
	isUsual := bytes.HasPrefix(schema, []byte(`{"type":"object","properties":`)) && !bytes.Contains(schema, []byte(`Of"`)) && !bytes.Contains(schema, []byte(`"not"`))
	var root map[string]any
	if isUsual || json.Unmarshal(schema, &root) != nil || root == nil {
		return schema
	}
	root, _ = withChoicesInlined(root, root, maxRefs).(map[string]any)
	size := len(root)
	properties, required := propertiesOf(root, root, maxRefs)
	hadProperties := root["properties"] != nil
	for key := range strings.FieldsSeq("anyOf oneOf allOf not enum const $ref") {
		delete(root, key)
	}
	if len(root) == size && root["type"] == "object" && hadProperties {
		return schema
	}
	root["type"], root["properties"] = "object", properties
	if len(required) > 0 {
		root["required"] = required
	}
	schema, _ = json.Marshal(root) // It came from JSON.
	return schema
}

// intoChoices matches a reference to a part of one of the root's choices.
var intoChoices = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^#/(any|one|all)Of/`) })

// withChoicesInlined returns a copy of node with each reference into the root's choices written
// out, as it would lead nowhere once they are merged. Zod makes one for a field that they share.
func withChoicesInlined(node any, root map[string]any, refs int) any {
	switch node := node.(type) {
	case []any:
		list := make([]any, len(node))
		for i, item := range node {
			list[i] = withChoicesInlined(item, root, refs)
		}
		return list
	case map[string]any:
		schema := map[string]any{}
		for key, value := range node {
			schema[key] = withChoicesInlined(value, root, refs)
		}
		ref, _ := node["$ref"].(string)
		if !intoChoices().MatchString(ref) {
			return schema
		}
		delete(schema, "$ref")
		if target, ok := resolve(ref, root).(map[string]any); ok && refs > 0 {
			inlined, _ := withChoicesInlined(target, root, refs-1).(map[string]any)
			maps.Copy(inlined, schema)
			return inlined
		}
		return schema
	}
	return node
}

// propertiesOf returns every property that an object may have under a schema, and those that it must have.
func propertiesOf(node any, root map[string]any, refs int) (properties map[string]any, required []string) {
	schema, _ := node.(map[string]any)
	own, _ := schema["properties"].(map[string]any)
	properties, required = map[string]any{}, requiredBy(schema)

	parts := listAt(schema, "allOf")
	if ref, ok := schema["$ref"].(string); ok && refs > 0 {
		parts, refs = append(slices.Clip(parts), resolve(ref, root)), refs-1
	}
	for _, part := range parts {
		more, needed := propertiesOf(part, root, refs)
		maps.Copy(properties, more)
		required = append(required, needed...)
	}

	var common []string // required by every choice so far
	for i, choice := range slices.Concat(listAt(schema, "anyOf"), listAt(schema, "oneOf")) {
		more, needed := propertiesOf(choice, root, refs)
		for name, property := range more {
			properties[name] = unionSchema(properties[name], property)
		}
		if i == 0 {
			common = needed
		}
		common = slices.DeleteFunc(common, func(name string) bool { return !slices.Contains(needed, name) })
	}
	maps.Copy(properties, own)
	return properties, slices.Compact(slices.Sorted(slices.Values(append(required, common...))))
}

// unionSchema returns a schema that allows what a or b does. A nil a allows nothing.
func unionSchema(a, b any) any {
	if a == nil || reflect.DeepEqual(a, b) {
		return b
	}
	choices := []any{a}
	if schema, _ := a.(map[string]any); len(schema) == 1 && schema["anyOf"] != nil {
		choices = slices.Clip(listAt(schema, "anyOf"))
	}
	return map[string]any{"anyOf": append(choices, b)}
}

func requiredBy(schema map[string]any) (names []string) {
	for _, name := range listAt(schema, "required") {
		if name, ok := name.(string); ok {
			names = append(names, name)
		}
	}
	return names
}

func listAt(schema map[string]any, key string) []any {
	list, _ := schema[key].([]any)
	return list
}
