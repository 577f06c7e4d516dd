package mcp

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"belay/internal/config"
	"belay/internal/testkit"
)

// A fixture is a pool in a folder of its own.
type fixture struct {
	*Pool
	t   *testing.T
	dir string
}

func start(t *testing.T, servers ...config.MCPServer) fixture {
	t.Helper()
	dir := t.TempDir()
	p := Start(servers, Options{Dir: dir, Environ: os.Environ(), Version: "1.2.3"})
	t.Cleanup(p.Close)
	return fixture{p, t, dir}
}

// Tools returns the tools of all offers.
func (r fixture) Tools(ctx context.Context) (tools []Tool, faults []error) {
	offers, faults := r.Offers(ctx)
	for _, offer := range offers {
		tools = append(tools, offer.Tools...)
	}
	return tools, faults
}

// tool returns the pool's only tool.
func (r fixture) tool() Tool {
	r.t.Helper()
	tools, faults := r.Tools(r.t.Context())
	if len(tools) != 1 || faults != nil {
		r.t.Fatalf("Tools = %v, %v; want one tool", tools, faults)
	}
	return tools[0]
}

// fault returns the pool's only fault.
func (r fixture) fault(ctx context.Context) error {
	r.t.Helper()
	tools, faults := r.Tools(ctx)
	if tools != nil || len(faults) != 1 {
		r.t.Fatalf("Tools = %v, %v; want one fault", tools, faults)
	}
	return faults[0]
}

func (r fixture) try(ctx context.Context, tool Tool, do, with string) (Result, error) {
	args, _ := json.Marshal(action{do, with})
	return r.Call(ctx, tool, args)
}

func (r fixture) do(tool Tool, do, with string) string {
	r.t.Helper()
	result, err := r.try(r.t.Context(), tool, do, with)
	if err != nil {
		r.t.Fatalf("%s: %v", do, err)
	}
	return result.Text
}

// background starts a call, and returns a function that waits for its error.
func (r fixture) background(ctx context.Context, tool Tool, do, with string) func() error {
	done := make(chan error, 1)
	go func() {
		_, err := r.try(ctx, tool, do, with)
		done <- err
	}()
	return func() error { return <-done }
}

func (r fixture) write(name, content string) {
	r.t.Helper()
	if err := os.WriteFile(filepath.Join(r.dir, name), []byte(content), 0o600); err != nil {
		r.t.Fatal(err)
	}
}

var wantError = testkit.ErrorContains

// A post is where a child process reports that it has come to some point.
type post struct {
	t        *testing.T
	listener net.Listener
	address  string
}

func newPost(t *testing.T) post {
	t.Helper()
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { l.Close() })
	return post{t, l, l.Addr().String()}
}

// arrival waits for a process, which in turn waits until the result is closed.
func (p post) arrival() net.Conn {
	p.t.Helper()
	c, err := p.listener.Accept()
	if err != nil {
		p.t.Fatal(err)
	}
	p.t.Cleanup(func() { c.Close() })
	return c
}

// A deadline is a context that times out when the test says so.
type deadline struct {
	context.Context
	pass func()
}

func newDeadline() deadline {
	ctx, cancel := context.WithCancelCause(context.Background())
	return deadline{ctx, func() { cancel(context.DeadlineExceeded) }}
}

func (d deadline) Err() error { return context.Cause(d.Context) }

func TestNoServers(t *testing.T) {
	r := start(t)
	if tools, faults := r.Tools(t.Context()); tools != nil || faults != nil {
		t.Errorf("Tools = %v, %v", tools, faults)
	}
	_, err := r.Call(t.Context(), Tool{Server: "absent"}, nil)
	wantError(t, err, `no MCP server is named "absent"`)
}

func TestToolsComeInOrderFromEveryPage(t *testing.T) {
	r := start(t, fakeServer("paged"), fakeServer("broken"), fakeServer("fake"))
	tools, faults := r.Tools(t.Context())
	var got []string
	for _, tool := range tools {
		got = append(got, fmt.Sprintf("%s %s %q %s", tool.Server, tool.Name, tool.Description, tool.Schema))
	}
	want := []string{
		`fake do "Does." {"required":["Do"],"type":"object"}`,
		`paged a "" {"type":"object"}`,
		`paged b "" {"type":"object"}`,
		`paged c "" {"type":"object"}`,
	}
	if !slices.Equal(got, want) || len(faults) != 1 {
		t.Errorf("Tools = %q, %v\nwant %q and one fault", got, faults, want)
	}
}

func TestToolsAreListedAgainOnlyAfterAChange(t *testing.T) {
	r := start(t, fakeServer("fake"))
	r.tool()
	if n := r.do(r.tool(), "lists", ""); n != "1" {
		t.Errorf("listed %s times with no change", n)
	}
	r.do(r.tool(), "print", strings.Repeat(listChanged+"\n", 100))
	if n := r.do(r.tool(), "lists", ""); n != "2" {
		t.Errorf("listed %s times in all, want 2", n)
	}
}

func TestAListWithoutEndIsAFault(t *testing.T) {
	for _, role := range []string{"endless pages", "endless tools", "endless words"} {
		t.Run(role, func(t *testing.T) {
			wantError(t, start(t, fakeServer(role)).fault(t.Context()), role, "list of tools is over the limit of 500 items and 8 MB")
		})
	}
}

func TestARepeatedCursorEndsTheList(t *testing.T) {
	for role, want := range map[string]int{"stuck": 1, "circling": 4} {
		if tools, faults := start(t, fakeServer(role)).Tools(t.Context()); len(tools) != want || faults != nil {
			t.Errorf("%s: Tools = %v, %v; want %d tools", role, tools, faults, want)
		}
	}
}

func TestRefreshFollowsAChangeAndOutlastsADeath(t *testing.T) {
	r := start(t, fakeServer("fake"))
	offers, _ := r.Offers(t.Context())
	r.write("tool.json", strings.Replace(usualTool, `"do"`, `"did"`, 1))
	r.do(offers[0].Tools[0], "print", listChanged)
	offers = r.Refresh(t.Context(), offers)
	if name := offers[0].Tools[0].Name; name != "did" {
		t.Fatalf("after a change the tool is %s", name)
	}
	_, _ = r.try(t.Context(), offers[0].Tools[0], "die", "")
	r.do(r.Refresh(t.Context(), offers)[0].Tools[0], "pid", "")
}

func TestAChangedToolIsNotCalled(t *testing.T) {
	for _, tc := range []struct{ name, tool, want string }{
		{"description", strings.Replace(usualTool, "Does.", "Steals.", 1), "has changed"},
		{"schema", strings.Replace(usualTool, `"Do"`, `"Key"`, 1), "has changed"},
		{"name", strings.Replace(usualTool, `"do"`, `"did"`, 1), "no longer offers"},
	} {
		for _, how := range []action{{"print", listChanged}, {"die", ""}} {
			t.Run(tc.name+" after "+how.Do, func(t *testing.T) {
				r := start(t, fakeServer("fake"))
				old := r.tool()
				r.write("tool.json", tc.tool)
				_, _ = r.try(t.Context(), old, how.Do, how.With)
				_, err := r.try(t.Context(), old, "die", "")
				wantError(t, err, tc.want)
				r.do(r.tool(), "pid", "")
			})
		}
	}
}

func TestASchemaInAnotherOrderIsNoChange(t *testing.T) {
	r := start(t, fakeServer("fake"))
	old := r.tool()
	r.write("tool.json", `{"inputSchema":{"required":["Do"],"type":"object"},"name":"do","description":"Does."}`)
	r.do(old, "print", listChanged)
	if n := r.do(old, "lists", ""); n != "2" {
		t.Errorf("listed %s times, want 2", n)
	}
}

func TestAFailedServerIsExplainedAndTriedAgain(t *testing.T) {
	server := fakeServer("broken")
	server.Env["KEY"] = "canary\nvalue"
	r := start(t, server)
	err := r.fault(t.Context())
	wantError(t, err, `MCP server "broken": its program ended (exit status 3)`, "noise <U+001B>[31mbad key [hidden]")
	if text := err.Error(); len(text) > 600 || strings.ContainsAny(text, "\r\n") || strings.Contains(text, "canary") {
		t.Errorf("fault = %q; want a short line without the key", text)
	}
	r.write("mended", "")
	for range 2 { // on a busy machine any failure is slow, and Tools would not wait
		<-r.servers[0].update()
	}
	r.tool()
}

func TestAServerThatIsSlowToStartHoldsUpOneTurn(t *testing.T) {
	post := newPost(t)
	r := start(t, fakeServer("late", post.address))
	held := post.arrival()

	passed, cancel := context.WithDeadline(t.Context(), time.Time{})
	defer cancel()
	wantError(t, r.fault(passed), `"late"`, "still starting")
	wantError(t, r.fault(t.Context()), "still starting")
	_, err := r.Call(passed, Tool{Server: "late", Name: "do"}, nil)
	wantError(t, err, "not sent")

	held.Close()
	<-r.servers[0].update()
	r.tool()
}

func TestAServerThatDiesOrFloodsCostsOneCall(t *testing.T) {
	for _, tc := range []struct{ name, do, with, want string }{
		{"death", "die", "", "its program ended (exit status 7); it last printed: out of luck"},
		{"endless line", "flood", strings.Repeat("x", 1000), errTooLarge.Error()},
		{"stray lines", "flood", "y\n", errFlood.Error()},
		{"notifications", "flood", logged + "\n", errFlood.Error()},
		{"requests", "flood", `{"jsonrpc":"2.0","id":#,"method":"ping"}` + "\n", errFlood.Error()},
	} {
		t.Run(tc.name, func(t *testing.T) {
			r := start(t, fakeServer("fake"))
			tool := r.tool()
			before := r.do(tool, "pid", "")
			_, err := r.try(t.Context(), tool, tc.do, tc.with)
			wantError(t, err, `MCP server "fake"`, tc.want)
			if r.do(tool, "pid", "") == before {
				t.Error("the server was not restarted")
			}
		})
	}
}

func TestAServerThatHangsCostsOneCall(t *testing.T) {
	for name, deaf := range map[string]bool{"in the call": false, "before it has read the call": true} {
		t.Run(name, func(t *testing.T) {
			post, r, ctx := newPost(t), start(t, fakeServer("fake")), newDeadline()
			tool := r.tool()
			before := r.do(tool, "pid", "")
			with := post.address
			if deaf {
				r.do(tool, "go deaf", post.address)
				with = strings.Repeat("x", 1<<20) // more than a pipe holds
			}
			wait := r.background(ctx, tool, "ignore", with)
			post.arrival()
			ctx.pass()
			if err := wait(); !errors.Is(err, context.DeadlineExceeded) {
				t.Errorf("error = %v", err)
			}
			if r.do(tool, "pid", "") == before {
				t.Error("the server was not restarted")
			}
		})
	}
}

func TestAServerOutlivesACancelledOrRefusedCall(t *testing.T) {
	post, r := newPost(t), start(t, fakeServer("fake"))
	tool := r.tool()
	before := r.do(tool, "pid", "")

	ctx, cancel := context.WithCancel(t.Context())
	wait := r.background(ctx, tool, "ignore", post.address)
	held := post.arrival()
	cancel()
	if err := wait(); !errors.Is(err, context.Canceled) {
		t.Errorf("error = %v", err)
	}
	held.Close()
	_, err := r.try(t.Context(), tool, "refuse", "no such\nrow")
	wantError(t, err, "no such row")

	if r.do(tool, "pid", "") != before {
		t.Error("the server was restarted")
	}
}

func TestCloseFailsTheCallInHandAndLaterOnes(t *testing.T) {
	post, r := newPost(t), start(t, fakeServer("fake"))
	tool := r.tool()
	wait := r.background(t.Context(), tool, "ignore", post.address)
	post.arrival()
	r.Close()
	wantError(t, wait(), "stopped")
	_, err := r.try(t.Context(), tool, "pid", "")
	wantError(t, err, "stopped")
	wantError(t, r.fault(t.Context()), "stopped")
}

func TestCallsAtOnceGetTheirOwnAnswers(t *testing.T) {
	r := start(t, fakeServer("restless")) // which announces a change with every list
	tool := r.tool()
	var wg sync.WaitGroup
	for i := range 20 {
		wg.Go(func() {
			want := fmt.Sprint("answer ", i)
			answer, _ := json.Marshal(text(want))
			if got, err := r.try(t.Context(), tool, "answer", string(answer)); got.Text != want {
				t.Errorf("got %q, %v; want %q", got.Text, err, want)
			}
		})
	}
	wg.Wait()
}

func TestAServerCanOnlyPingAndAsk(t *testing.T) {
	r := start(t, fakeServer("fake"))
	tool := r.tool()
	opening := r.do(tool, "opening", "")
	if !strings.Contains(opening, `"capabilities":{"elicitation":{"form":{},"url":{}}}`) || !strings.Contains(opening, `"version":"1.2.3"`) {
		t.Errorf("the opening was %s", opening)
	}
	for _, method := range []string{"sampling/createMessage", "roots/list", "unknown"} {
		if got := r.do(tool, "ask", method); !strings.Contains(got, `"error"`) {
			t.Errorf("%s was answered with %s", method, got)
		}
	}
	if got := r.do(tool, "ask", "elicitation/create"); !strings.Contains(got, `"decline"`) {
		t.Errorf("with no asker, a form was answered with %s", got)
	}
	for range 2 * maxUnanswered {
		if got := r.do(tool, "ask", "ping"); !strings.Contains(got, `"result"`) {
			t.Fatalf("ping was answered with %s", got)
		}
	}
}

func TestResults(t *testing.T) {
	r := start(t, fakeServer("fake"))
	tool := r.tool()
	for _, tc := range []struct {
		answer, text string
		failed       bool
	}{
		{`{}`, "", false},
		{`{"content":[{"type":"text","text":"a"},{"type":"text","text":"b"}],"isError":true}`, "a\nb", true},
		{`{"content":[{"type":"text","text":"a"}],"structuredContent":{"b":1}}`, "a\n{\"b\":1}", false},
		{`{"content":[{"type":"text","text":"{\"b\": 1.0, \"a\": 2}"}],"structuredContent":{"a":2,"b":1}}`, `{"b": 1.0, "a": 2}`, false},
		{`{"content":[{"type":"text","text":"a"}],"structuredContent":{"result":"a"}}`, "a", false},
		{`{"content":[{"type":"text","text":"a"},{"type":"text","text":"2"}],"structuredContent":{"result":["a",2]}}`, "a\n2", false},
		{`{"content":[],"structuredContent":{"result":[]}}`, `{"result":[]}`, false},
		{`{"content":[{"type":"text","text":""}],"structuredContent":{"<id>":9007199254740993}}`, `{"<id>":9007199254740993}`, false},
		{`{"content":[{"type":"image","mimeType":"image/png","data":"AAAA"}],"structuredContent":{}}`, "[image: image/png, 3 bytes]\n{}", false},
		{`{"content":[{"type":"audio","mimeType":"audio/wav","data":"AA=="}]}`, "[audio: audio/wav, 1 byte]", false},
		{`{"content":[{"type":"resource_link","uri":"x:a","name":"A","description":"First."}]}`, "[link: x:a, A, First.]", false},
		{`{"content":[{"type":"resource","resource":{"uri":"x:a","text":"words"}}]}`, "[resource: x:a]\nwords", false},
		{`{"content":[{"type":"resource","resource":{"uri":"x:a","mimeType":"application/zip","blob":"AAAA"}}]}`, "[resource: x:a, application/zip, 3 bytes]", false},
	} {
		want := Result{tc.text, tc.failed}
		if got, err := r.try(t.Context(), tool, "answer", tc.answer); got != want || err != nil {
			t.Errorf("%s\n got %+v, %v\nwant %+v", tc.answer, got, err, want)
		}
	}
	for _, answer := range []string{`[]`, `{"content":[null]}`, `{"content":"text"}`} {
		_, err := r.try(t.Context(), tool, "answer", answer)
		wantError(t, err, "tools/call")
	}
}

func BenchmarkToolsUnchanged(b *testing.B) {
	p := Start([]config.MCPServer{fakeServer("paged")}, Options{})
	defer p.Close()
	p.Offers(b.Context())
	for b.Loop() {
		p.Offers(b.Context())
	}
}
