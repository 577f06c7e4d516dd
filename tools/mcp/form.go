package mcp

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

const maxFields = 50

// A Form is what a server wants from the user: consent, some values, or a visit to a page.
// All of it comes from the server.
type Form struct {
	Message string
	URL     string
	Fields  []Field // the required ones first
}

// A Field is one value in a form.
type Field struct {
	Name, Title, Description string
	Required                 bool
	// Default is the value that an empty answer stands for, if there is one.
	Default any
	// Choices are the only answers that it takes, if those are few. With Several, it takes any number of them.
	Choices []Choice
	Several bool

	schema *jsonschema.Schema
}

// A Choice is a value, and what the user knows it by.
type Choice struct {
	Label string
	Value any
}

func formOf(params *sdk.ElicitParams) (Form, error) {
	var schema jsonschema.Schema
	if params.RequestedSchema != nil {
		encoded, _ := json.Marshal(params.RequestedSchema) // It came from JSON.
		if err := json.Unmarshal(encoded, &schema); err != nil {
			return Form{}, err
		}
	}
	if len(schema.Properties) > maxFields {
		return Form{}, fmt.Errorf("a form may have %d fields", maxFields)
	}
	form := Form{Message: params.Message, URL: params.URL}
	for _, name := range slices.Concat(schema.Required, slices.Sorted(maps.Keys(schema.Properties))) {
		if property := schema.Properties[name]; property != nil {
			form.Fields = append(form.Fields, fieldOf(name, property, slices.Contains(schema.Required, name)))
			delete(schema.Properties, name)
		}
	}
	return form, nil
}

func fieldOf(name string, s *jsonschema.Schema, required bool) Field {
	f := Field{Name: name, Title: cmp.Or(s.Title, name), Description: s.Description, Required: required, schema: s}
	_ = json.Unmarshal(s.Default, &f.Default) // Most have none.
	if s.Type == "array" && s.Items != nil {
		f.Several, s = true, s.Items
	}
	if s.Type == "boolean" {
		f.Choices = []Choice{{"Yes", true}, {"No", false}}
	}
	labels, _ := s.Extra["enumNames"].([]any)
	for i, value := range s.Enum {
		label := value
		if i < len(labels) {
			label = labels[i]
		}
		f.addChoice(fmt.Sprint(label), value)
	}
	for _, option := range slices.Concat(s.OneOf, s.AnyOf) {
		if option != nil && option.Const != nil {
			f.addChoice(cmp.Or(option.Title, fmt.Sprint(*option.Const)), *option.Const)
		}
	}
	return f
}

// addChoice tells choices with the same label apart by their values.
func (f *Field) addChoice(label string, value any) {
	if slices.ContainsFunc(f.Choices, func(c Choice) bool { return strings.EqualFold(c.Label, label) }) {
		label = fmt.Sprintf("%s (%v)", label, value)
	}
	f.Choices = append(f.Choices, Choice{label, value})
}

// Parse returns the value that an answer stands for, or says what is wrong with it. The field's
// type decides, so the answer 007 to a field for text stays as it is.
func (f Field) Parse(answer string) (value any, err error) {
	switch {
	case f.Several:
		values := []any{}
		for part := range strings.SplitSeq(answer, ",") {
			one, err := f.choose(strings.TrimSpace(part))
			if err != nil {
				return nil, err
			}
			values = append(values, one)
		}
		value = values
	case f.schema.Type == "integer" && f.Choices == nil:
		if value, err = strconv.ParseInt(answer, 10, 64); err != nil {
			return nil, errors.New("it must be a whole number")
		}
	case f.schema.Type == "number" && f.Choices == nil:
		var number *float64
		if json.Unmarshal([]byte(answer), &number) != nil || number == nil {
			return nil, errors.New("it must be a number")
		}
		value = *number
	default:
		if value, err = f.choose(answer); err != nil {
			return nil, err
		}
	}
	resolved, err := f.schema.Resolve(nil)
	if err == nil {
		err = resolved.Validate(value)
	}
	if err != nil {
		return nil, errors.New(strings.TrimPrefix(err.Error(), "validating root: "))
	}
	return value, nil
}

// choose returns the choice that an answer names by its label or else its value, or the
// answer itself if the field takes any.
func (f Field) choose(answer string) (any, error) {
	if f.Choices == nil {
		return answer, nil
	}
	i := slices.IndexFunc(f.Choices, func(c Choice) bool { return strings.EqualFold(c.Label, answer) })
	if i < 0 {
		i = slices.IndexFunc(f.Choices, func(c Choice) bool { return fmt.Sprint(c.Value) == answer })
	}
	if i < 0 {
		return nil, fmt.Errorf("%q is not among the choices", answer)
	}
	return f.Choices[i].Value, nil
}
