package tools

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
)

// A shape is the part of a schema that says what arguments look like.
type shape struct {
	Type        any // a string, except in some servers' schemas
	Description string
	Enum        []any
	Minimum     float64
	Items       *shape
	Required    []string
	Properties  map[string]shape
	// WriteOnly marks an argument that is taken, but is not worth describing.
	WriteOnly bool

	order []string // of the properties
}

// shapeOf returns a function that reads a schema when it is first needed.
func shapeOf(schema []byte) func() shape {
	return sync.OnceValue(func() (s shape) {
		_ = json.Unmarshal(schema, &s) // a call reports a schema that is broken
		return s
	})
}

// UnmarshalJSON reads what it can, and keeps the order of the properties: models
// write arguments in that order, and some servers make them.
func (s *shape) UnmarshalJSON(data []byte) error {
	type fields shape
	var raw struct{ Properties json.RawMessage }
	_, _ = json.Unmarshal(data, (*fields)(s)), json.Unmarshal(data, &raw) // validation has the last word on a schema
	decoder := json.NewDecoder(bytes.NewReader(raw.Properties))
	if open, _ := decoder.Token(); open != json.Delim('{') {
		return nil
	}
	for decoder.More() {
		name, _ := decoder.Token()
		s.order = append(s.order, fmt.Sprint(name))
		if err := decoder.Decode(new(json.RawMessage)); err != nil {
			return err
		}
	}
	return nil
}

// schema writes the shape out for the model. Bounds are left out, as they cost
// tokens in every request and a call that breaks one is told so.
func (s shape) schema() json.RawMessage {
	parts := []string{`"type":` + encodeJSON(s.Type)}
	if s.Description != "" {
		parts = append(parts, `"description":`+encodeJSON(s.Description))
	}
	if s.Enum != nil {
		parts = append(parts, `"enum":`+encodeJSON(s.Enum))
	}
	if s.Items != nil {
		parts = append(parts, `"items":`+string(s.Items.schema()))
	}
	if s.Type == "object" {
		var properties []string
		for _, name := range s.described() {
			properties = append(properties, encodeJSON(name)+":"+string(s.Properties[name].schema()))
		}
		parts = append(parts, `"properties":{`+strings.Join(properties, ",")+"}")
	}
	if len(s.Required) > 0 {
		parts = append(parts, `"required":`+encodeJSON(s.Required))
	}
	return json.RawMessage("{" + strings.Join(parts, ",") + "}")
}

func (s shape) described() []string {
	return slices.DeleteFunc(slices.Clone(s.order), func(name string) bool { return s.Properties[name].WriteOnly })
}

// only returns the shape with no optional properties but those named.
func (s shape) only(optional ...string) shape {
	s.order = slices.DeleteFunc(slices.Clone(s.order), func(name string) bool {
		return !slices.Contains(s.Required, name) && !slices.Contains(optional, name)
	})
	return s
}

// withChoices returns the shape with a property held to some values.
func (s shape) withChoices(name string, values []string) shape {
	property := s.Properties[name]
	for _, value := range values {
		property.Enum = append(property.Enum, value)
	}
	s.Properties = maps.Clone(s.Properties)
	s.Properties[name] = property
	return s
}

// example returns a value of the shape, with the properties that are required, or
// else its first three.
func (s shape) example() string {
	switch {
	case len(s.Enum) > 0:
		return encodeJSON(s.Enum[0])
	case s.Type == "integer", s.Type == "number":
		return "1"
	case s.Type == "boolean":
		return "true"
	case s.Type == "array" && s.Items != nil:
		return "[" + s.Items.example() + "]"
	case s.Type == "array":
		return "[]"
	case s.Type != "object" && s.Properties == nil:
		return `"text"`
	}
	names := s.Required
	if all := s.described(); names == nil {
		names = all[:min(len(all), 3)]
	}
	var fields []string
	for _, name := range names {
		fields = append(fields, encodeJSON(name)+": "+s.Properties[name].example())
	}
	return "{" + strings.Join(fields, ", ") + "}"
}

// usage shows a right call, and names the arguments that may be added.
func (s shape) usage() string {
	var optional []string
	for _, name := range s.described() {
		if s.Required != nil && !slices.Contains(s.Required, name) {
			optional = append(optional, encodeJSON(name)+": "+s.Properties[name].example())
		}
	}
	if optional == nil {
		return "A right call is " + s.example()
	}
	return "A right call is " + s.example() + ", to which you may add " + strings.Join(optional, ", ")
}
