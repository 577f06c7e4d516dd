package acp

import (
	"context"
	"encoding/base64"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	sdk "github.com/coder/acp-go-sdk"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"belay/internal/config"
	"belay/internal/testkit"
)

func TestATurnIsShownAsItGoes(t *testing.T) {
	thinking := `data: {"choices":[{"delta":{"reasoning_content":"All is well."}}]}` + "\n\n" +
		`data: {"choices":[{"delta":{"content":"See ![this](https://example.com/a.png)"},"finish_reason":"stop"}]}` + "\n\n"
	w := start(t, setup{files: files{"a.txt": "one\ntwo\n"}, flags: config.Values{"mode": "auto"}, script: script{
		testkit.Call("todo_append", object{"id": "1", "content": "Count", "status": "in_progress"}),
		testkit.Call("read_file", object{"path": "a.txt"}),
		edit("a.txt", "two", "2"),
		testkit.Call("read_file", object{"path": "missing"}),
		testkit.Raw("text/event-stream", thinking),
	}})
	w.say("count")

	mustHold(t, w.got(`"plan"`), `{"content":"Count","priority":"medium","status":"in_progress"}`)
	mustHold(t, w.got(`"kind":"read"`), `"title":"Read a.txt"`, fmt.Sprintf(`"locations":[{"path":%q}]`, w.path("a.txt")))
	mustHold(t, w.got(`"type":"diff"`), `"newText":"one\n2\n","oldText":"one\ntwo\n"`, `"line":2`, `"status":"completed"`)
	mustHold(t, w.got(`"status":"failed"`), "missing")
	mustHold(t, w.got("agent_thought_chunk"), "All is ", "well.")
	mustHold(t, w.got("usage_update"), `"used":110`, `"currency":"USD"`)
	mustHold(t, w.got("session_info_update"), `"title":"count"`)
	mustHold(t, w.said(), "sandbox: external", `See ![this]\(https://example.com/a.png)`)
}

func TestOutputIsShownWhileACommandRunsAndCancelKillsIt(t *testing.T) {
	w := start(t, setup{flags: config.Values{"mode": "auto"}, script: script{run("echo under' 'way; sleep 600"), testkit.Say("Again.")}})
	go func() {
		w.await("under way", `"status":"in_progress"`)
		_ = w.conn.SendNotification(t.Context(), "session/cancel", object{"sessionId": w.id})
	}()
	reason, err := w.send(sdk.TextBlock("wait"))
	mustBe(t, reason, sdk.StopReasonCancelled)
	mustBe(t, err, nil)
	mustHold(t, w.got(`"status":"failed"`), "Cancelled, and killed")
	w.say("go on")
}

func TestZedIsShownACommandInATerminal(t *testing.T) {
	w := start(t, setup{can: object{"_meta": object{"terminal_output": true}}, flags: auto(), script: script{
		run(`printf '\033[31mone\342\200\256\n' </dev/null; until [ -e go ]; do sleep 0.01; done; echo two`), run("echo '![a](b)'"), testkit.Say("Done."),
	}})
	go func() {
		w.await("terminal_output")
		testkit.Write(t, w.path("go"), "")
	}()
	w.say("run")
	mustHold(t, w.got("terminal_info"), `"title":"printf '\\033[31mone\\342\\200\\256\\n' </dev/null;`, `"title":"echo '![a]\\(b)'"`)
	written := w.got("terminal_output")
	mustHold(t, written[0], `"data":"one<U+202E>\r\n"`, `"type":"terminal"`)
	mustHold(t, written[1], `"data":"two\r\n`)
	mustHold(t, w.got("terminal_exit")[0], "[Exit code 0.]", `"status":"completed"`)
}

func TestAPromptReplacesTheOneUnderWay(t *testing.T) {
	reached, first := make(chan struct{}), make(chan sdk.StopReason)
	w := start(t, setup{script: script{testkit.Hang(reached), testkit.Say("The second.")}})
	go func() {
		reason, _ := w.send(sdk.TextBlock("first"))
		first <- reason
	}()
	<-reached
	w.say("second")
	mustBe(t, <-first, sdk.StopReasonCancelled)
	mustHold(t, w.told(1), "second")
}

func TestEachEndingStopsTheTurnAndSavesTheSession(t *testing.T) {
	for name, end := range map[string]func(*world){
		"end of input": func(w *world) { mustBe(w.t, w.ended(), nil) },
		"a signal":     func(w *world) { w.stop(); <-w.conn.Done() },
		"close":        func(w *world) { must[any](w, "session/close", object{"sessionId": w.id}) },
	} {
		t.Run(name, func(t *testing.T) {
			reached, answered := make(chan struct{}), make(chan struct{})
			w := start(t, setup{script: script{testkit.Hang(reached)}})
			go func() {
				defer close(answered)
				_, _ = w.send(sdk.TextBlock("hang"))
			}()
			<-reached
			end(w)
			<-answered
			logs, _ := filepath.Glob(filepath.Join(w.home, "*", string(w.id)+".jsonl"))
			mustHold(t, testkit.Read(t, logs...), "session_abort", "session_end")
		})
	}
}

func TestACutAnswerSaysWhy(t *testing.T) {
	w := start(t, setup{script: script{testkit.Stopped("Once upon", "length"), testkit.Stopped("", "content_filter")}})
	for _, want := range []sdk.StopReason{sdk.StopReasonMaxTokens, sdk.StopReasonRefusal} {
		reason, _ := w.send(sdk.TextBlock("work"))
		mustBe(t, reason, want)
	}
}

func TestALimitAndAFaultEndTheTurn(t *testing.T) {
	w := start(t, setup{flags: config.Values{"max-turns": "1"}, script: script{
		testkit.Call("todo_list", object{}), testkit.Say("Half done."), testkit.Fail(http.StatusUnauthorized, `{"error":{"message":"bad key"}}`),
	}})
	w.answers = []string{"deny"}
	reason, _ := w.send(sdk.TextBlock("work"))
	mustBe(t, reason, sdk.StopReasonMaxTurnRequests)
	mustHold(t, w.got("request_permission"), "Go on past the limit")
	mustHold(t, w.said(), "Half done.")

	_, err := w.send(sdk.TextBlock("more"))
	mustHold(t, err, "bad key")
}

func TestSessionsAreListedAndLoadedByAnotherServer(t *testing.T) {
	w := start(t, setup{files: files{"a.txt": "old\n"}, script: script{
		testkit.Call("todo_append", object{"id": "1", "content": "Renew", "status": "pending"}),
		edit("a.txt", "old", "new"), run("echo he'l'lo"), testkit.Say("Renewed."), testkit.Say("Forgotten."), testkit.Say("Still here."),
	}})
	w.saves = true
	w.say("renew it")
	w.say("a slip")
	w.say("/rewind 2")
	mustBe(t, w.ended(), nil)

	w.serve(setup{})
	w.saves = true
	for _, filter := range []object{{}, {"cwd": w.root}} {
		list := must[sdk.ListSessionsResponse](w, "session/list", filter).Sessions
		mustBe(t, fmt.Sprintln(len(list), list[0].SessionId, list[0].Cwd, *list[0].Title), fmt.Sprintln(1, w.id, w.root, "renew it"))
	}
	elsewhere := testkit.Dir(t, nil)
	mustBe(t, len(must[sdk.ListSessionsResponse](w, "session/list", object{"cwd": elsewhere}).Sessions), 0)
	_, err := request[any](w, "session/load", object{"sessionId": w.id, "cwd": elsewhere, "mcpServers": []any{}})
	mustHold(t, err, "belongs to "+w.root)

	must[any](w, "session/resume", object{"sessionId": w.id, "cwd": w.root})
	mustBe(t, w.said(), "")
	must[any](w, "session/load", object{"sessionId": w.id, "cwd": w.root, "mcpServers": []any{}})
	mustBe(t, w.said(), "Renewed.\n\n")
	mustBe(t, len(w.got("user_message_chunk")), 1)
	mustHold(t, w.got(`"type":"diff"`), `"newText":"new","oldText":"old"`, `"status":"completed"`)
	mustHold(t, w.got(`"kind":"execute"`), `"title":"echo he'l'lo"`)
	mustHold(t, w.got("tool_call_update"), "```"+`\nhello\n[Exit code 0.]\n`+"```")
	mustHold(t, w.got(`"plan"`), "Renew")

	w.say("/undo")
	mustBe(t, testkit.Read(t, w.root, "a.txt"), "old\n")
	w.say("there?")
	mustHold(t, w.model.Requests()[5].Raw, "renew it")
}

func TestEachSessionHasItsOwnMode(t *testing.T) {
	w := start(t, setup{script: script{run("true"), testkit.Say("Denied."), run("true"), testkit.Say("Ran.")}})
	other := must[sdk.NewSessionResponse](w, "session/new", object{"cwd": w.root, "mcpServers": []any{}})
	mustBe(t, other.Modes.CurrentModeId, "default")
	for _, mode := range other.Modes.AvailableModes {
		must[any](w, "session/set_mode", object{"sessionId": w.id, "modeId": mode.Id})
	}
	_, err := request[any](w, "session/set_mode", object{"sessionId": w.id, "modeId": "wild"})
	mustHold(t, err, "-32602", "wild")

	w.say("/mode plan")
	updates := w.got("current_mode_update")
	mustHold(t, updates[len(updates)-1], `"currentModeId":"plan"`)
	w.say("run")
	mustHold(t, w.told(1), "Denied")
	w.id = other.SessionId
	w.say("run")
	mustBe(t, len(w.got("request_permission")), 1)
}

func TestChatCommands(t *testing.T) {
	w := start(t, setup{script: script{testkit.Say("One."), testkit.Say("Two.")}})
	w.await("available_commands_update", `"input":{"hint":"[MODE]"},"name":"mode"`)
	testkit.Write(t, w.home+"/prompts/greet.md", "Greet them warmly.")
	w.say("/help")
	mustHold(t, w.said(), "```\n/help ")
	mustHold(t, w.got("available_commands_update"), `"name":"greet"`)
	_, err := w.send(sdk.TextBlock("/nonsense"))
	mustHold(t, err, "there is no command /nonsense")

	w.say("/greet")
	mustHold(t, w.told(0), "Greet them warmly.")
	w.say("/new")
	w.say("afresh")
	if strings.Contains(w.model.Requests()[1].Raw, "warmly") {
		t.Error("/new kept the conversation")
	}
	mustHold(t, w.said(), "open session "+string(must[sdk.ListSessionsResponse](w, "session/list", object{}).Sessions[0].SessionId))
}

func TestAttachedContext(t *testing.T) {
	w := start(t, setup{files: files{"a b.txt": "saved\n", "c.txt": "same\nother\nsame\n", "src/d.txt": ""}, script: script{testkit.Say("Seen.")}})
	w.show(w.path("a b.txt"), "not saved\n")
	uri := func(name string) string { return "file://" + filepath.ToSlash(w.root) + "/" + name }
	embedded := func(uri, text string) sdk.ContentBlock {
		return sdk.ResourceBlock(sdk.EmbeddedResourceResource{TextResourceContents: &sdk.TextResourceContents{Uri: uri, Text: text}})
	}
	png := base64.StdEncoding.EncodeToString([]byte("\x89PNG\r\n\x1a\n\x00\x00"))
	w.say("look at", sdk.ResourceLinkBlock("a b.txt", uri("a%20b.txt")), sdk.ResourceLinkBlock("src", uri("src/")),
		sdk.ResourceLinkBlock("page", "https://example.com/"), embedded(uri("c.txt#L3:3"), "same\n"), embedded("zed:///thread/1", "earlier talk"),
		sdk.ImageBlock(png, "image/png"),
		sdk.ResourceBlock(sdk.EmbeddedResourceResource{BlobResourceContents: &sdk.BlobResourceContents{Uri: uri("e.png"), Blob: png}}))

	mustHold(t, w.told(0), "look at @a b.txt @src https://example.com/ @c.txt @zed:///thread/1 [Image] @e.png",
		"not saved", `path="c.txt" lines="3-3"`, `<external_document kind="file" source="zed:///thread/1"`, "earlier talk")
	messages := w.model.Requests()[0].Messages
	mustBe(t, len(messages[len(messages)-1].Images), 2)

	for want, block := range map[string]sdk.ContentBlock{
		"no audio":       sdk.AudioBlock("", "audio/wav"),
		"illegal base64": sdk.ImageBlock("?", "image/png"),
		"convert it":     sdk.ImageBlock("aGk=", "image/png"),
		"cannot attach":  sdk.ResourceLinkBlock("gone", uri("gone")),
		"is empty":       sdk.TextBlock(" "),
	} {
		_, err := w.send(block)
		mustHold(t, err, "-32602", want)
	}
}

func TestTheClientsMCPServers(t *testing.T) {
	tools := mcp.NewServer(&mcp.Implementation{Name: "clock"}, nil)
	mcp.AddTool(tools, &mcp.Tool{Name: "now"}, func(_ context.Context, r *mcp.CallToolRequest, _ struct{}) (*mcp.CallToolResult, any, error) {
		return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: "noon in " + r.Extra.Header.Get("Zone")}}}, nil, nil
	})
	remote := httptest.NewServer(mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return tools }, nil))
	t.Cleanup(remote.Close)

	w := start(t, setup{script: script{testkit.Call("mcp__clock__now", object{}), testkit.Say("Noon.")}})
	started := filepath.Join(t.TempDir(), "started")
	w.id = must[sdk.NewSessionResponse](w, "session/new", object{"cwd": w.root, "mcpServers": []object{
		{"type": "http", "name": "clock", "url": remote.URL, "headers": []object{{"name": "Zone", "value": "Oslo"}}},
		{"name": "brief", "command": "sh", "args": []string{"-c", `echo "$WORD" >"$0"`, started}, "env": []object{{"name": "WORD", "value": "given"}}},
		{"type": "sse", "name": "old", "url": remote.URL, "headers": []object{}},
	}}).SessionId
	w.say("the time")
	mustHold(t, w.got("request_permission"), "now")
	mustHold(t, w.told(1), "<external_document", "noon in Oslo")
	mustHold(t, w.said(), `"old" is left out`, "brief")
	mustBe(t, testkit.Read(t, started), "given\n")

	must[any](w, "session/load", object{"sessionId": w.id, "cwd": w.root, "mcpServers": []any{}})
	updates := w.got("tool_call_update")
	mustHold(t, updates[len(updates)-1], "```"+`\nnoon in Oslo\n`+"```")
}

func TestBadRequestsNameTheirFault(t *testing.T) {
	w := start(t, setup{uninitialized: true})
	open := func(cwd, id string) object { return object{"cwd": cwd, "sessionId": id, "mcpServers": []any{}} }
	_, err := request[any](w, "session/new", open(w.root, ""))
	mustHold(t, err, "send initialize first")
	mustBe(t, must[sdk.InitializeResponse](w, "initialize", object{"protocolVersion": 99}).ProtocolVersion, 1)

	broken := testkit.Dir(t, files{".belay/config.toml": "speed = 'x'\n"})
	for _, c := range []struct {
		method string
		params object
		want   string
	}{
		{"session/new", open("src", ""), "not an absolute path"},
		{"session/new", open(w.path("gone"), ""), "is not a folder"},
		{"session/new", open(w.home, ""), "too wide"},
		{"session/new", open(broken, ""), "config.toml:1"},
		{"session/load", open(w.root, ""), "sessionId is empty"},
		{"session/load", open(w.root, "nothing"), "-32002"},
		{"session/prompt", object{"sessionId": "nothing", "prompt": []any{}}, "no open session"},
		{"session/close", object{"sessionId": "nothing"}, "no open session"},
		{"session/delete", object{"sessionId": ""}, "sessionId is empty"},
		{"logout", object{}, "-32601"},
	} {
		_, err := request[any](w, c.method, c.params)
		mustHold(t, err, c.want)
	}
}

func TestAPanicCostsOneRequest(t *testing.T) {
	w := start(t, setup{script: script{testkit.Say("Alive.")}})
	_, err := w.send(sdk.TextBlock("/model panic"))
	mustHold(t, err, "internal error: on purpose")
	w.say("hello")
}

func TestFoldersKeepTheClientsSpelling(t *testing.T) {
	w := start(t, setup{files: files{"a.txt": "saved\n"}})
	link, second := filepath.Join(t.TempDir(), "link"), testkit.Dir(t, files{"b.txt": "second\n"})
	if err := os.Symlink(w.root, link); err != nil {
		t.Fatal(err)
	}
	w.show(filepath.Join(link, "a.txt"), "typed\n")
	w.model.Add(testkit.Call("read_file", object{"path": "a.txt"}), testkit.Call("read_file", object{"path": second + "/b.txt"}), testkit.Say("Read."))
	w.id = must[sdk.NewSessionResponse](w, "session/new", object{"cwd": link, "additionalDirectories": []string{second}, "mcpServers": []any{}}).SessionId
	w.say("read")
	mustHold(t, w.told(1), "typed")
	mustHold(t, w.told(2), "second")
	mustBe(t, len(w.got(w.root)), 0)
	mustBe(t, must[sdk.ListSessionsResponse](w, "session/list", object{"cwd": link}).Sessions[0].Cwd, link)
}
