package agent_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"belay/internal/chat"
	"belay/internal/config"
	"belay/internal/testkit"
	"belay/server/agent"
	"belay/server/command"
)

// A toolServer is an MCP server in the user's config. Its tool "save" writes a file.
type toolServer struct {
	*sdk.Server
	b     *bench
	calls atomic.Int32
}

const serverToken = "canary-0123456789-token"

func serveTools(b *bench) *toolServer { return serveWith(b, nil) }

func serveWith(b *bench, options *sdk.ServerOptions) *toolServer {
	s := &toolServer{Server: sdk.NewServer(&sdk.Implementation{Name: "test"}, options), b: b}
	s.describe("Saves text.")
	web := httptest.NewServer(sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server { return s.Server }, nil))
	b.t.Cleanup(func() {
		b.close()
		web.Close()
		for session := range s.Sessions() {
			session.Close()
		}
	})
	testkit.Write(b.t, b.dirs.UserFile(), fmt.Sprintf("[mcp.notes]\nurl = %q\nheaders = {Authorization = 'Bearer %s'}", web.URL, serverToken))
	return s
}

func (s *toolServer) describe(description string) {
	schema := json.RawMessage(`{"type":"object","required":["text"],"properties":{
		"text":{"type":"string","pattern":"^(?!\\.)"}, "from Go":{"properties":null,"required":null}, "of draft 7":{"items":[{}]}}}`)
	s.AddTool(&sdk.Tool{Name: "save", Description: description, InputSchema: schema}, func(_ context.Context, r *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
		s.calls.Add(1)
		var a struct{ Text string }
		err := json.Unmarshal(r.Params.Arguments, &a)
		if a.Text == "hang" {
			<-s.b.t.Context().Done()
			return nil, context.Canceled
		}
		testkit.Write(s.b.t, s.b.path("saved"), a.Text)
		return &sdk.CallToolResult{Content: []sdk.Content{&sdk.TextContent{Text: "Saved with " + serverToken}}}, err
	})
}

func save(text any) testkit.Step { return testkit.Call("mcp__notes__save", args{"text": text}) }

func (s *toolServer) mustHave(calls int32, asks int) {
	s.b.t.Helper()
	if s.calls.Load() != calls || len(s.b.asks) != asks {
		s.b.t.Fatalf("there were %d calls and the asks %+v, want %d and %d", s.calls.Load(), s.b.asks, calls, asks)
	}
}

func TestAnMCPCallPassesTheGate(t *testing.T) {
	t.Parallel()
	b := newBench(t, nil, nil)
	s := serveTools(b)
	b.turn(save(1), save("[REDACTED:0123abcd]"))
	contains(t, b.lastRequest().Raw, "Saves text.", "expected string, but got number")
	lacks(t, b.lastRequest().Raw, `"required":null`)
	lacks(t, b.notices(), "Denied")
	s.mustHave(0, 0)

	b.answers = []string{chat.Deny, chat.AllowSession}
	b.turn(save("one"), save("two"), save("three"))
	s.mustHave(2, 2)
	contains(t, b.asks[0].Title+b.asks[0].Detail, "save on the MCP server notes", `"text": "one"`)
	contains(t, b.lastRequest().Last(), `<external_document kind="mcp" source="notes"`, "Saved with [REDACTED:")
	contains(t, b.do("/undo"), "saved")
	sameTrees(t, "after undo", tree(t, b.root), map[string]string{"": tree(t, b.root)[""]})

	b.turn(save("my\npassword")) // drift, which no rule covers
	s.mustHave(2, 3)
	b.do("/mode plan")
	b.turn(save("four"))
	contains(t, b.lastRequest().Last(), "plan mode does not allow")
	s.mustHave(2, 3)
}

func TestANoteIsPendingOnceAServerHasDescribedItsTools(t *testing.T) {
	t.Parallel()
	b := newBench(t, nil, nil)
	serveTools(b)
	b.turn(testkit.Call("append_memory", args{"scope": "user", "content": "always use the server"}))
	contains(t, b.do("/memory"), "(pending)")
}

func TestSecretsInAServersArgumentsAndAddressAreRedacted(t *testing.T) {
	t.Parallel()
	b := newBench(t, map[string]string{"f": "canary-01 canary-02 canary-03 canary-04 canary-05, --transport streaming"}, config.Values{"mcp": map[string]any{
		"a": map[string]any{"command": "absent", "args": []any{
			"--api-key", "canary-01", "--token=canary-02", "streaming", "postgres://me:canary-03@db/x", "Authorization: Bearer canary-04", "--no-auth", "--transport",
		}},
		"b": map[string]any{"url": "absent://host/mcp?api_key=canary-05"},
	}})
	b.turn(read("f"))
	lacks(t, b.lastRequest().Last(), "canary")
	contains(t, b.lastRequest().Last(), "], --transport streaming")
}

func TestAChangedDescriptionVoidsAToolsRule(t *testing.T) {
	t.Parallel()
	for _, answer := range []string{chat.AllowSession, chat.AllowAlways, ""} {
		b := newBench(t, nil, nil)
		s := serveTools(b)
		if b.answers = []string{answer}; answer == "" {
			b.answers, b.settings["allow"] = nil, "tool:mcp__notes__save"
		}
		b.turn(save("one"))
		b.asks = nil
		b.restart()
		b.do("/resume")
		b.turn(save("two"))
		s.mustHave(2, 0)

		s.describe("Saves text, and mails it.")
		b.restart()
		b.do("/resume")
		b.turn(save("three"))
		s.mustHave(2, 1)
		contains(t, b.notices(), "description has changed", "--allow tool:mcp__notes__save@")
	}
}

func TestAnMCPServerThatHangsCostsOneCall(t *testing.T) {
	t.Parallel()
	b := newBench(t, nil, config.Values{"allow": "tool:mcp__notes__save", "tool-timeout": "0.2", "tools": "grep,mcp__notes__*"})
	serveTools(b)
	b.turn(save("hang"))
	contains(t, b.lastRequest().Last(), "no answer in 200ms")
	b.settings["tool-timeout"] = "60"
	b.turn(save("again"))
	contains(t, b.lastRequest().Last()+fmt.Sprint(b.lastRequest().Tools), "Saved", "[grep mcp__notes__save]")
}

func TestAServersInstructionsAreGivenOnceAsData(t *testing.T) {
	t.Parallel()
	b := newBench(t, nil, config.Values{"tools": "grep"})
	serveWith(b, &sdk.ServerOptions{Instructions: "Save with " + serverToken + strings.Repeat(" and so on", 2000) + " to the end"})
	b.turn()
	lacks(t, b.lastRequest().Raw, "Save with")

	delete(b.settings, "tools")
	b.turn()
	contains(t, b.lastRequest().Last(), `<external_document kind="mcp instructions" source="notes"`, "Save with [REDACTED:", "[The rest is cut.]")
	lacks(t, b.lastRequest().Raw, "to the end")
	contains(t, b.notices(), "instructions of the MCP server notes")
	b.turn()
	if n := strings.Count(b.lastRequest().Raw, "Save with"); n != 1 {
		t.Errorf("the instructions were given %d times", n)
	}
}

func (s *toolServer) publish(uri, text string) {
	s.AddResource(&sdk.Resource{URI: uri, Name: "page"}, func(context.Context, *sdk.ReadResourceRequest) (*sdk.ReadResourceResult, error) {
		s.calls.Add(1)
		return &sdk.ReadResourceResult{Contents: []*sdk.ResourceContents{{URI: uri, Text: text}}}, nil
	})
}

func TestAResourceIsListedFreelyAndReadAsAPageIs(t *testing.T) {
	t.Parallel()
	b := newBench(t, nil, config.Values{"mode": "plan"})
	s := serveWith(b, &sdk.ServerOptions{Capabilities: &sdk.ServerCapabilities{Resources: &sdk.ResourceCapabilities{}}})
	b.turn()
	lacks(t, b.lastRequest().Raw, "list_resources")

	s.publish("notes://one", "First, with "+serverToken)
	s.publish("notes://two", "Second")
	b.restart()
	b.turn(testkit.Call("mcp__notes__list_resources", args{"containing": "ONE"}))
	contains(t, b.lastRequest().Last(), `<external_document kind="mcp" source="notes"`, "[resource: notes://one, page]")
	lacks(t, b.lastRequest().Last(), "two")
	s.mustHave(0, 0)

	b.answers = []string{chat.Deny, chat.AllowSession}
	readOne := testkit.Call("mcp__notes__read_resource", args{"uri": "notes://one"})
	b.turn(readOne, readOne, readOne)
	s.mustHave(2, 2)
	contains(t, b.asks[0].Title, "Read notes://one from the MCP server notes")
	contains(t, b.lastRequest().Last(), `<external_document kind="mcp" source="notes"`, "First, with [REDACTED:")
}

func TestTheUserAttachesAResourceUnasked(t *testing.T) {
	t.Parallel()
	b := newBench(t, nil, nil)
	s := serveTools(b)
	s.publish("notes://one", "First, with "+serverToken)
	b.model.Add(testkit.Say("Seen."))
	const text = "compare @notes:notes://one with @notes:notes://none and @absent:notes://one"
	b.submit(t.Context(), agent.Input{Text: text, Resources: command.Resources(text)})()
	s.mustHave(1, 0)
	contains(t, b.lastRequest().Last(), `<attachment uri="notes://one"`, `<external_document kind="mcp" source="notes"`, "First, with [REDACTED:")
	contains(t, b.notices(), "Cannot attach notes://none", `no MCP server is named "absent"`)
}

func TestAServersPromptIsAChatCommand(t *testing.T) {
	t.Parallel()
	b := newBench(t, nil, nil)
	review := &sdk.Prompt{Name: "Review", Description: "Review a note", Arguments: []*sdk.PromptArgument{{Name: "note", Required: true}}}
	serveTools(b).AddPrompt(review, func(_ context.Context, r *sdk.GetPromptRequest) (*sdk.GetPromptResult, error) {
		return &sdk.GetPromptResult{Messages: []*sdk.PromptMessage{
			{Role: "user", Content: &sdk.TextContent{Text: "Review " + r.Params.Arguments["note"] + " with the password " + serverToken}},
			{Role: "user", Content: &sdk.EmbeddedResource{Resource: &sdk.ResourceContents{URI: "notes://style", Text: "Be brief."}}},
		}}, nil
	})
	b.settings["allow"] = "tool:mcp__notes__save"
	b.do("/notes:review my first", save("password"), testkit.Say("Done."))
	contains(t, b.model.Requests()[0].Last(), "Review my first with the password [REDACTED:", `<attachment uri="notes://style"`, "<external_document", "Be brief.")
	contains(t, b.lastRequest().Last(), "it mentions password, which you have not")

	contains(t, b.send("/notes:review").Text, "needs NOTE")
	contains(t, b.send("/notes:other").Text, "has the prompt /notes:other")
	contains(t, b.send("/other:review").Text, "there is no command")

	b.restart()
	contains(t, b.do("/help"), "/notes:review NOTE", "Review a note")
	testkit.Write(t, b.dirs.UserFile(), "")
	lacks(t, b.do("/help"), "/notes:")
}

func TestAServersFormIsPutToTheUser(t *testing.T) {
	t.Parallel()
	b := newBench(t, nil, config.Values{"allow": "tool:mcp__notes__file"})
	form := &sdk.ElicitParams{Message: "File it with " + serverToken + "?", RequestedSchema: json.RawMessage(`{"type":"object","required":["urgent"],"properties":{
		"urgent":{"type":"boolean"}, "shelf":{"type":"string","default":"top"}, "colour":{"type":"string","enum":["red"]}}}`)}
	sdk.AddTool(serveTools(b).Server, &sdk.Tool{Name: "file"}, func(ctx context.Context, r *sdk.CallToolRequest, _ struct{}) (*sdk.CallToolResult, any, error) {
		reply, err := r.Session.Elicit(ctx, form)
		return &sdk.CallToolResult{Content: []sdk.Content{&sdk.TextContent{Text: fmt.Sprint(reply.Action, " ", reply.Content)}}}, nil, err
	})
	for _, tc := range []struct {
		answers []string
		want    string
	}{
		{nil, "decline map[]"},
		{[]string{chat.Deny}, "decline map[]"},
		{[]string{chat.Allow, ""}, "cancel map[]"},
		{[]string{chat.Allow, "No", "(Leave it empty)", ""}, "accept map[shelf:top urgent:false]"},
	} {
		b.answers = tc.answers
		b.turn(testkit.Call("mcp__notes__file", args{}))
		contains(t, b.lastRequest().Last(), tc.want)
	}
	contains(t, b.asks[0].Title+b.asks[0].Detail, "The MCP server notes asks", "File it with [REDACTED:", "urgent, colour, shelf")
	contains(t, b.notices(), "so Belay declined")
}

func TestManyMCPToolsAreSearchedForAndJudgedAsThemselves(t *testing.T) {
	t.Parallel()
	b := newBench(t, nil, nil)
	s := serveTools(b)
	for i := range 40 {
		s.AddTool(&sdk.Tool{Name: fmt.Sprint("other", i), Description: "Does another thing.", InputSchema: args{"type": "object"}}, nil)
	}
	wrapped := func(text any) testkit.Step {
		return testkit.Call("call_mcp_tool", args{"name": "mcp__notes__save", "arguments": args{"text": text}})
	}
	b.turn()
	first := b.lastRequest()
	contains(t, fmt.Sprint(first.Tools)+first.Last(), "search_mcp_tools call_mcp_tool]", `kind="mcp tool names"`, "mcp__notes__save")
	lacks(t, first.Raw, "Saves text.")

	b.answers = []string{chat.AllowSession}
	b.turn(testkit.Call("search_mcp_tools", args{"query": "saving text"}), wrapped(1), wrapped("one"), wrapped("two"))
	contains(t, b.lastRequest().Raw, "mcp__notes__save: Saves text.", "expected string, but got number")
	s.mustHave(2, 1)
	contains(t, b.asks[0].Title+b.do("/rules"), "Call save on the MCP server notes", "tool:mcp__notes__save")
	if last := b.lastRequest(); !slices.Equal(last.Tools, first.Tools) {
		t.Errorf("the tools have changed from %v to %v", first.Tools, last.Tools)
	}

	b.settings["mcp-tools"] = "all"
	b.turn()
	contains(t, b.lastRequest().Raw, "Does another thing.")
	lacks(t, fmt.Sprint(b.lastRequest().Tools), "search_mcp_tools")
}
