package tools

import (
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"belay/internal/chat"
)

// Repair returns a call as its tool wants it, and what it had to change. Models
// bring the habits of other agents' tools, and are loose with types. Only what has
// one meaning is changed: the rest is left for validation to refuse.
func (s Set) Repair(call chat.Call) (chat.Call, []string) {
	var r repair
	args := decodeJSON(call.Args)
	if text, ok := args.(string); ok {
		if inner, ok := decodeJSON(text).(map[string]any); ok {
			args = inner
			r.note("the arguments were decoded from a string")
		}
	}
	fields, _ := args.(map[string]any)
	t, err := s.find(s.meantBy(call.Name, fields))
	if err != nil {
		return call, nil
	}
	if t.Name == callTool {
		if inner, ok := s.unwrap(call, fields); ok {
			return s.Repair(inner)
		}
	}
	if t.Name != call.Name {
		r.note("%s was taken for %s", call.Name, t.Name)
		call.Name = t.Name
	}
	if fields == nil || t.remote && r.notes == nil && t.validate(call.Args) == nil {
		return call, r.notes
	}

	r.own = !t.remote && t.Name != callTool // only its server knows what another tool's names mean
	r.object(fields, t.shape())
	if r.notes != nil {
		call.Args = encodeJSON(fields)
	}
	return call, r.notes
}

// meantBy returns the name of the tool that a call is for.
func (s Set) meantBy(name string, args map[string]any) string {
	if !s.Has(name) {
		name = plainName(strings.TrimPrefix(name, "functions."))
		for _, t := range s {
			if plainName(t.Name) == name || slices.Contains(strings.Fields(toolAliases()[t.Name]), name) {
				name = t.Name
				break
			}
		}
	}
	if name == "edit_file" && args["edits"] != nil && s.Has("edit_files") {
		return "edit_files"
	}
	return name
}

// toolAliases lists what other agents call each tool, as by [plainName].
func toolAliases() map[string]string {
	return map[string]string{
		"read_file": "read", "write_file": "write createfile", "edit_file": "edit strreplace", "edit_files": "multiedit",
		"run_bash": "bash shell runcommand runshellcommand", "glob_files": "glob",
	}
}

// fieldAliases lists what other agents call each argument, as by [plainName]. Of two
// arguments with the same alias, a tool's first here is meant.
func fieldAliases() [][2]string {
	return [][2]string{
		{"path", "filepath filename file targetfile absolutepath directory dir folder"},
		{"old_string", "oldstr oldtext"},
		{"new_string", "newstr newtext"},
		{"content", "contents text filetext"},
		{"move_to", "newpath"},
		{"input", "patch patchtext"},
		{"offset", "startline"},
		{"command", "cmd"},
		{"background", "runinbackground isbackground"},
		{"include", "glob"},
		{"pattern", "glob regex query"},
		{"context", "c a b contextlines"},
		{"ignore_case", "i caseinsensitive"},
		{"task", "prompt"},
	}
}

// spareFields are those that only explain a call, or ask for what is done anyway.
const spareFields = "description explanation reason justification thought activeform priority n"

// plainName gives one spelling to filePath, file_path and -file-path.
func plainName(name string) string {
	return strings.ToLower(strings.NewReplacer("_", "", "-", "", " ", "").Replace(name))
}

// A repair is the changes to one call.
type repair struct {
	own   bool // the tool is one of Belay's
	notes []string
}

func (r *repair) note(format string, args ...any) {
	r.notes = append(r.notes, fmt.Sprintf(format, args...))
}

func (r *repair) object(fields map[string]any, want shape) {
	for _, key := range slices.Sorted(maps.Keys(fields)) {
		if _, known := want.Properties[key]; !known && r.own {
			r.rename(fields, key, want)
		}
	}
	for _, key := range slices.Sorted(maps.Keys(fields)) {
		field, known := want.Properties[key]
		if !known {
			continue
		}
		was := fields[key]
		fields[key] = r.value(key, was, field)
		zeroForUnset := r.own && fields[key] == json.Number("0") && field.Minimum > 0
		if (was == nil || zeroForUnset) && !slices.Contains(want.Required, key) {
			delete(fields, key)
			r.note("%s was left out, as it was %s", key, encodeJSON(was))
		}
	}
	if r.own {
		r.translate(fields, want)
	}
}

// rename gives an unknown field the name that it stands for, or drops a spare one.
func (r *repair) rename(fields map[string]any, key string, want shape) {
	name := want.fieldFor(plainName(key))
	_, taken := fields[name]
	switch {
	case name != "" && (!taken || fields[name] == nil || reflect.DeepEqual(fields[name], fields[key])):
		fields[name] = fields[key]
		r.note("%s was taken for %s", key, name)
	case name == "context": // -A and -B
		one, _ := integer(fields[key])
		other, _ := integer(fields[name])
		fields[name] = json.Number(strconv.FormatInt(max(one, other), 10))
		r.note("%s was taken for %s", key, name)
	case fields[key] == nil || slices.Contains(strings.Fields(spareFields), plainName(key)):
		r.note("%s was left out", key)
	default:
		return
	}
	delete(fields, key)
}

func (s shape) fieldFor(alias string) string {
	for name := range s.Properties {
		if plainName(name) == alias {
			return name
		}
	}
	for _, row := range fieldAliases() {
		if _, has := s.Properties[row[0]]; has && slices.Contains(strings.Fields(row[1]), alias) {
			return row[0]
		}
	}
	return ""
}

// translate rewrites the arguments that other agents give in other terms.
func (r *repair) translate(fields map[string]any, want shape) {
	put := func(from, to string, value any) {
		if _, has := want.Properties[to]; has && fields[to] == nil {
			delete(fields, from)
			fields[to] = value
			r.note("%s became %s", from, to)
		}
	}
	first, _ := integer(fields["offset"])
	if last, ok := integer(fields["end_line"]); ok && last >= max(first, 1) {
		put("end_line", "limit", last-max(first, 1)+1)
	}
	if ms, ok := integer(fields["timeout_ms"]); ok {
		put("timeout_ms", "timeout", min((ms+999)/1000, 3600))
	}
	if mode := fields["output_mode"]; mode == "content" || mode == "files_with_matches" {
		put("output_mode", "files_only", mode != "content")
	}
}

// value returns v in the type that is wanted, if it is plain what that would be.
func (r *repair) value(key string, v any, want shape) any {
	converted := v
	text, _ := v.(string)
	switch want.Type {
	case "integer":
		if n, ok := integer(v); ok {
			converted = json.Number(strconv.FormatInt(n, 10))
		}
	case "number":
		if n, ok := decodeJSON(text).(json.Number); ok {
			converted = n
		}
	case "boolean":
		if b, ok := decodeJSON(strings.ToLower(text)).(bool); ok {
			converted = b
		}
	case "string":
		converted = r.text(key, v, want)
	case "array":
		if items, ok := decodeJSON(text).([]any); ok {
			converted = items
		}
	case "object":
		if fields, ok := decodeJSON(text).(map[string]any); ok {
			converted = fields
		}
	}
	if !reflect.DeepEqual(converted, v) {
		r.note("%s was converted from %s", key, shorten(encodeJSON(v), 60))
	}

	switch inner := converted.(type) {
	case map[string]any:
		r.object(inner, want)
	case []any:
		for i := 0; want.Items != nil && i < len(inner); i++ {
			inner[i] = r.value(key, inner[i], *want.Items)
		}
	}
	return converted
}

func (r *repair) text(key string, v any, want shape) any {
	switch v := v.(type) {
	case json.Number:
		if key == "id" {
			return v.String()
		}
	case []any:
		if r.own && key == "include" {
			var patterns []string
			for _, pattern := range v {
				patterns = append(patterns, fmt.Sprint(pattern))
			}
			return strings.Join(patterns, ",")
		}
	case string:
		for _, choice := range want.Enum {
			if word, _ := choice.(string); plainName(word) == plainName(v) || r.own && word == "done" && v == "completed" {
				return choice
			}
		}
	}
	return v
}

// integer reads 2, 2.0 and "2".
func integer(v any) (int64, bool) {
	if text, ok := v.(string); ok {
		v = decodeJSON(text)
	}
	number, _ := v.(json.Number)
	if n, err := number.Int64(); err == nil {
		return n, true
	}
	f, err := number.Float64()
	return int64(f), err == nil && f == math.Trunc(f) && math.Abs(f) < 1<<53
}

// decodeJSON returns the value that text is, with its numbers as written, or nil.
func decodeJSON(text string) (v any) {
	if !json.Valid([]byte(text)) {
		return nil
	}
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	_ = decoder.Decode(&v) // it is valid
	return v
}

func encodeJSON(v any) string {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(v) // it is plain data
	return strings.TrimSpace(text.String())
}
