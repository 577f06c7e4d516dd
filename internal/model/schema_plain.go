package model

import (
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// maxRefs is how many references deep a schema is written out.
const maxRefs = 3

// plainSchema rewrites a tool's schema in the part of JSON Schema that Gemini
// knows. What is lost still holds, as the tool checks its own arguments.
func plainSchema(schema json.RawMessage) json.RawMessage {
	var root map[string]any
	if json.Unmarshal(schema, &root) != nil {
		return schema
	}
	plain := simplify(root, root, maxRefs)
	if plain["properties"] == nil {
		return nil // it refuses parameters that have no properties
	}
	schema, _ = json.Marshal(plain) // it came from JSON
	return schema
}

func simplify(node any, root map[string]any, refs int) map[string]any {
	schema, _ := node.(map[string]any)
	plain := map[string]any{}
	if ref, ok := schema["$ref"].(string); ok && refs > 0 {
		plain = simplify(resolve(ref, root), root, refs-1)
	} else if ok {
		plain["type"] = "object"
	}
	for _, key := range slices.Sorted(maps.Keys(schema)) {
		value := schema[key]
		list, _ := value.([]any)
		switch key {
		case "description", "pattern", "minimum", "maximum", "minLength", "maxLength", "minItems", "maxItems":
			plain[key] = value
		case "type":
			kind, ok := first(append(list, value), func(kind any) bool { return kind != "null" && isString(kind) })
			if ok {
				plain[key] = kind
			}
		case "const":
			list = []any{value}
			fallthrough
		case "enum":
			words := slices.DeleteFunc(slices.Clone(list), func(v any) bool { return !isString(v) })
			if len(words) > 0 {
				plain["type"], plain["enum"] = "string", words
			}
		case "anyOf", "oneOf":
			var choices []any
			for _, choice := range list {
				if choice := simplify(choice, root, refs); choice["type"] != nil {
					choices = append(choices, choice)
				}
			}
			if choices != nil {
				plain["anyOf"] = choices
			}
		case "properties":
			fields, _ := value.(map[string]any)
			properties := map[string]any{}
			for name, field := range fields {
				properties[name] = simplify(field, root, refs)
			}
			if len(properties) > 0 {
				plain[key] = properties
			}
		case "required":
			fields, _ := schema["properties"].(map[string]any)
			plain[key] = slices.DeleteFunc(append([]any{}, list...), func(v any) bool { name, _ := v.(string); return fields[name] == nil })
		}
	}
	if plain["type"] == "array" && plain["items"] == nil {
		plain["items"] = simplify(schema["items"], root, refs)
	}
	return plain
}

// resolve follows a reference such as "#/$defs/Point" or "#/anyOf/0".
func resolve(ref string, root map[string]any) any {
	var node any = root
	for _, name := range strings.Split(ref, "/")[1:] {
		list, _ := node.([]any)
		parent, _ := node.(map[string]any)
		node = parent[name]
		if i, err := strconv.Atoi(name); err == nil && 0 <= i && i < len(list) {
			node = list[i]
		}
	}
	return node
}

func isString(v any) bool {
	_, ok := v.(string)
	return ok
}
