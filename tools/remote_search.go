package tools

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strings"
	"unicode"

	"belay/internal/chat"
	"belay/internal/plain"
)

const (
	searchTool = "search_mcp_tools"
	callTool   = "call_mcp_tool"

	maxDescribed = 5  // the tools that a search describes in full
	maxNamed     = 20 // the further ones that it names
)

// RemoteSize returns how many of the tools reach MCP servers, and the bytes that describe those.
func (s Set) RemoteSize() (count, size int) {
	for _, t := range s {
		if t.server != "" {
			spec := t.spec(Offer{}, t.shape)
			count, size = count+1, size+len(spec.Name)+len(spec.Description)+len(spec.Schema)
		}
	}
	return count, size
}

// BehindSearch returns the set with its MCP tools no longer described to the model. Two tools
// stand in for them, whose descriptions never change, so that requests stay in a server's cache.
func (s Set) BehindSearch() Set {
	s = slices.Clone(s)
	var hidden Set
	for i, t := range s {
		if t.server != "" {
			s[i].hidden, hidden = true, append(hidden, t)
		}
	}
	return append(s, readOnly(searchRemote(hidden)), callRemote())
}

// Searches reports whether the model has to search for MCP tools.
func (s Set) Searches() bool { return s.Has(searchTool) }

func searchRemote(among Set) tool {
	type args struct{ Query string }
	return define(searchTool, "Find tools of the user's MCP servers, and learn their arguments. Then use "+callTool+".",
		"query", `{"query": {"type": "string", "minLength": 1, "maxLength": 1000, "description": "Keywords, or a tool's name"}}`,
		func(env *Env, a args) (Action, error) {
			return Action{Title: "Search the MCP tools for " + plain.Brief(a.Query, 100), Run: func(context.Context) (Result, error) {
				return Result{Text: among.matching(a.Query).describe(env.Budget)}, nil
			}}, nil
		})
}

// callRemote is only a wrapper, which [Set.Repair] takes off. So the gate checks, judges and
// audits the call that it holds. A call that is still wrapped names no tool.
func callRemote() tool {
	type args struct{ Name string }
	const properties = `{"name":{"type":"string"},"arguments":{"type":"object","additionalProperties":true}}`
	t := define(callTool, "Call a tool that "+searchTool+" has described, with arguments that fit its schema.", "name", properties,
		func(_ *Env, a args) (Action, error) {
			return Action{}, fmt.Errorf("%w: there is no MCP tool %q: find one with %s", errInvalid, a.Name, searchTool)
		})
	t.Schema = json.RawMessage(`{"type":"object","properties":` + properties + `,"required":["name","arguments"]}`)
	return t
}

// unwrap returns the call that one to the wrapper holds, if that names a hidden tool and nothing else is amiss.
func (s Set) unwrap(call chat.Call, fields map[string]any) (_ chat.Call, ok bool) {
	name, _ := fields["name"].(string)
	t, err := s.find(s.meantBy(name, nil))
	arguments, given := fields["arguments"]
	if err != nil || !t.hidden || len(fields) > 2 || len(fields) == 2 && !given {
		return call, false
	}
	call.Name, call.Args = t.Name, "{}"
	if arguments != nil {
		call.Args = encodeJSON(arguments)
	}
	return call, true
}

// matching returns the tools that a query names, or else those that have its words, the best
// first. A word counts for more in a name, and the fewer tools have it.
func (s Set) matching(query string) Set {
	names := strings.FieldsFunc(query, func(r rune) bool { return r == ',' || unicode.IsSpace(r) })
	if named := s.where(func(t tool) bool { return slices.Contains(names, t.Name) }); len(named) > 0 {
		return named
	}
	scores := map[string]float64{}
	for _, word := range strings.FieldsFunc(strings.ToLower(query), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }) {
		if len(word) > 3 {
			word = strings.TrimSuffix(word, "s")
		}
		weights := map[string]float64{}
		for _, t := range s {
			if strings.Contains(strings.ToLower(t.Name), word) {
				weights[t.Name] = 3
			} else if strings.Contains(strings.ToLower(t.Description), word) {
				weights[t.Name] = 1
			}
		}
		for name, weight := range weights {
			scores[name] += weight * math.Log(1+float64(len(s))/float64(len(weights)))
		}
	}
	found := s.where(func(t tool) bool { return scores[t.Name] > 0 })
	slices.SortStableFunc(found, func(a, b tool) int {
		return cmp.Or(cmp.Compare(scores[b.Name], scores[a.Name]), cmp.Compare(len(a.Name), len(b.Name)))
	})
	return found
}

// describe writes out the first tools, as far as a budget of bytes allows, and names the next.
func (s Set) describe(budget int) string {
	if len(s) == 0 {
		return "No MCP tool has any of those words. Try others, or a server's name."
	}
	var described, named []string
	for _, t := range s[:min(len(s), maxDescribed+maxNamed)] {
		spec := t.spec(Offer{}, t.shape)
		text := fmt.Sprintf("%s: %s\nArguments: %s", spec.Name, spec.Description, spec.Schema)
		budget -= len(text)
		if described == nil || len(described) < maxDescribed && budget > maxNamed*maxName {
			described = append(described, text)
		} else {
			named = append(named, t.Name)
		}
	}
	if named != nil {
		described = append(described, "These match too. Search for one by name to see its arguments: "+strings.Join(named, ", "))
	}
	return strings.Join(described, "\n\n")
}
