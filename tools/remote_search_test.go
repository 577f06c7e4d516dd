package tools

import (
	"strings"
	"testing"

	"belay/internal/chat"
	"belay/tools/mcp"
)

func searchable(t *testing.T) Set {
	t.Helper()
	offer := mcp.Offer{Server: "hub"}
	for _, line := range []string{
		"add_issue_comment Add a comment to an issue.", "create_issue Open a ticket.", "createBranch Make a branch.",
		"list_issues List the issues of a repository.", "merge Merge a pull request into a branch.", "star Star a repository.",
	} {
		name, description, _ := strings.Cut(line, " ")
		offer.Tools = append(offer.Tools, mcp.Tool{Server: "hub", Name: name, Description: description, Schema: []byte(`{"properties":{"id":{"type":"integer"}}}`)})
	}
	set, err := New(nil, Remote(nil, []mcp.Offer{offer}, func(text string) string { return text }))
	if err != nil {
		t.Fatal(err)
	}
	return set.BehindSearch()
}

func TestASearchPutsTheBestMCPToolFirst(t *testing.T) {
	set := searchable(t)
	for query, want := range map[string]string{
		"create an issue":       "mcp__hub__create_issue: Open a ticket.\nArguments: {",
		"create branches, soon": "mcp__hub__create",
		"pull requests":         "mcp__hub__merge:",
		"mcp__hub__list_issues": "mcp__hub__list_issues:",
		"weather":               "No MCP tool",
		"read_file":             "No MCP tool",
	} {
		action, err := set.Prepare(&Env{Budget: 8000}, chat.Call{Name: searchTool, Args: encodeJSON(map[string]string{"query": query})})
		if err != nil {
			t.Fatal(err)
		}
		if result, _ := action.Run(t.Context()); !strings.HasPrefix(result.Text, want) {
			t.Errorf("%s finds %q, want %q first", query, result.Text, want)
		}
	}
	if text := set.matching("hub").describe(400); strings.Count(text, "Arguments:") != 1 || strings.Count(text, "mcp__hub__") != 6 {
		t.Errorf("with little room, a search gives %q", text)
	}
}

func TestOnlyACallToAnMCPToolIsUnwrapped(t *testing.T) {
	set := searchable(t)
	for args, want := range map[string]string{
		`{"name":"mcp__hub__star","arguments":{"id":9007199254740993}}`: `mcp__hub__star {"id":9007199254740993}`,
		`{"name":"mcp__hub__star","arguments":"{\"id\":\"1\"}"}`:        `mcp__hub__star {"id":1}`,
		`{"name":"mcp__hub__star"}`:                                     `mcp__hub__star {}`,
		`{"name":"mcp__hub__star","id":1}`:                              "'id' not allowed",
		`{"name":"run_bash","arguments":{"command":"true"}}`:            `there is no MCP tool "run_bash"`,
	} {
		call, _ := set.Repair(chat.Call{Name: callTool, Args: args})
		got := call.Name + " " + call.Args
		if _, err := set.Prepare(&Env{}, call); err != nil {
			got = err.Error()
		}
		if !strings.Contains(got, want) {
			t.Errorf("%s comes to %s, want %s", args, got, want)
		}
	}
}
