package tools

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v5"
)

// compile reads a schema, which can refer to nothing but itself. It is of the draft
// that it names, or else of the one given.
func compile(schema []byte, draft *jsonschema.Draft) (*jsonschema.Schema, error) {
	c := jsonschema.NewCompiler()
	c.LoadURL = func(url string) (io.ReadCloser, error) { return nil, fmt.Errorf("it refers to %s", url) }
	c.Draft, c.AssertFormat = draft, true
	const url = "belay:arguments"
	if err := c.AddResource(url, bytes.NewReader(schema)); err != nil {
		return nil, err
	}
	return c.Compile(url)
}

func (t tool) validate(args string) error {
	var v any
	if err := json.Unmarshal([]byte(args), &v); err != nil {
		return fmt.Errorf("the arguments are not valid JSON: %w", err)
	}
	schema, err := t.schema()
	if err != nil {
		return fmt.Errorf("%s cannot be used, as its schema is not valid: %w", t.Name, err)
	}
	err = schema.Validate(v)
	if invalid, ok := errors.AsType[*jsonschema.ValidationError](err); ok {
		return errors.New(strings.Join(validationMessages(invalid), "; "))
	}
	return err
}

// validationMessages returns the leaves of a validation error, which say what is wrong.
func validationMessages(e *jsonschema.ValidationError) (all []string) {
	for _, cause := range e.Causes {
		all = append(all, validationMessages(cause)...)
	}
	if all == nil {
		return []string{strings.TrimLeft(e.InstanceLocation+": ", "/: ") + e.Message}
	}
	slices.Sort(all)
	return all
}

// compileForeign reads a server's schema. Many are of an older draft, and do not say so.
func compileForeign(schema []byte) (compiled *jsonschema.Schema, err error) {
	schema = withoutKeywords(schema, isUncheckable)
	for _, draft := range []*jsonschema.Draft{jsonschema.Draft2020, jsonschema.Draft7, jsonschema.Draft4} {
		if compiled, err = compile(schema, draft); err == nil {
			break
		}
	}
	return compiled, err
}

// isUncheckable picks what a server has to check itself: formats, on whose meaning
// servers differ, and patterns that only JavaScript can read.
func isUncheckable(keyword string, v any) bool {
	text, ok := v.(string)
	if ok && keyword == "pattern" {
		_, err := regexp.Compile(text)
		return err != nil
	}
	return ok && keyword == "format"
}

// isNullKeyword picks the keywords that a server wrote as null where it had nothing to say.
func isNullKeyword(keyword string, v any) bool {
	return v == nil && slices.Contains([]string{"properties", "required", "items", "enum", "description"}, keyword)
}

// withoutKeywords returns a schema without some keywords, at any depth.
func withoutKeywords(schema []byte, unwanted func(keyword string, v any) bool) []byte {
	var prune func(any)
	prune = func(v any) {
		switch v := v.(type) {
		case []any:
			for _, item := range v {
				prune(item)
			}
		case map[string]any:
			maps.DeleteFunc(v, unwanted)
			for _, field := range v {
				prune(field)
			}
		}
	}
	var v any
	if json.Unmarshal(schema, &v) == nil {
		prune(v)
		schema, _ = json.Marshal(v)
	}
	return schema
}

// schemaForProviders returns a server's schema in the form that providers insist on.
func schemaForProviders(schema string) json.RawMessage {
	fields := map[string]json.RawMessage{"properties": json.RawMessage("{}")}
	_ = json.Unmarshal([]byte(schema), &fields) // a call reports a schema that is broken
	delete(fields, "$schema")
	fields["type"] = json.RawMessage(`"object"`)
	whole, _ := json.Marshal(fields)
	return whole
}
