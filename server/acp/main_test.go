package acp

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	sdk "github.com/coder/acp-go-sdk"
	"github.com/santhosh-tekuri/jsonschema/v5"
	"go.uber.org/goleak"

	"belay/internal/config"
	"belay/internal/model"
	"belay/internal/testkit"
	"belay/sandbox"
	"belay/server/agent"
)

func TestMain(m *testing.M) {
	sandbox.Main()
	goleak.VerifyTestMain(m)
}

type (
	object = map[string]any
	files  = map[string]string
	script = []testkit.Step
)

// A setup says how a test's world differs from the usual one.
type setup struct {
	files  files
	script script
	flags  config.Values
	// can is what the client announces: by default, that it reads and writes files.
	can object
	// uninitialized leaves the handshake to the test.
	uninitialized bool
}

// A world is a client, the real server, a project and a scripted model.
type world struct {
	*client
	t          *testing.T
	home, root string
	model      *testkit.Model
	id         sdk.SessionId
	stop       context.CancelFunc
	// ended closes the server's input, and returns why it ended.
	ended func() error
	// modelless hides the scripted model from settings that do not name its server.
	modelless atomic.Bool
	// loading holds up each search for a model while it is locked.
	loading sync.RWMutex
}

func start(t *testing.T, set setup) *world {
	t.Helper()
	w := &world{t: t, home: testkit.Dir(t, nil), root: testkit.Dir(t, set.files), model: testkit.NewModel(t, set.script...)}
	testkit.Write(t, w.home+"/config.toml", "sandbox = 'external'\nmodel = 'scripted'\n")
	w.serve(set)
	if !set.uninitialized {
		w.id = must[sdk.NewSessionResponse](w, "session/new", object{"cwd": w.root, "mcpServers": []any{}}).SessionId
	}
	return w
}

// serve starts a server, and a client for it.
func (w *world) serve(set setup) {
	serverIn, clientOut := io.Pipe()
	clientIn, serverOut := io.Pipe()
	ctx, stop := context.WithCancel(context.WithoutCancel(w.t.Context()))
	result := make(chan error, 1)
	go func() {
		defer serverOut.Close()
		result <- Serve(ctx, serverIn, serverOut, agent.Options{
			Sources: config.Sources{Dirs: config.Dirs{Home: w.home, Config: w.home, Data: w.home}, Getenv: noEnv, Flags: set.flags},
			Environ: []string{"PATH=" + os.Getenv("PATH"), "HOME=" + w.home},
			Connect: w.connect, Version: "1.2.3",
		})
	}()
	c := newClient(w.t, clientIn, clientOut)
	ended := sync.OnceValue(func() error {
		clientOut.Close()
		<-c.conn.Done()
		return <-result
	})
	w.client, w.stop, w.ended = c, stop, ended
	w.t.Cleanup(func() { _ = ended() })

	if set.can == nil {
		set.can = object{"fs": object{"readTextFile": true, "writeTextFile": true}}
	}
	if !set.uninitialized {
		must[any](w, "initialize", object{"protocolVersion": 1, "clientCapabilities": set.can})
	}
}

func noEnv(string) string { return "" }

func (w *world) connect(ctx context.Context, s config.Settings, _ []string) (agent.Model, error) {
	if s.Model == "panic" {
		panic("on purpose")
	}
	w.loading.RLock()
	defer w.loading.RUnlock()
	if s.BaseURL == "" && !w.modelless.Load() {
		s.BaseURL = w.model.URL
	}
	return model.Find(ctx, model.Options{BaseURL: s.BaseURL, Model: s.Model, Effort: s.ReasoningEffort, Getenv: noEnv, PriceIn: 1, PriceOut: 1})
}

func request[T any](w *world, method string, params any) (result T, err error) {
	raw, err := sdk.SendRequest[json.RawMessage](w.conn, w.t.Context(), method, params)
	if err != nil {
		return result, err
	}
	conforms(w.t, method, "Response", raw)
	var p struct{ ConfigOptions []sdk.SessionConfigOption }
	_ = json.Unmarshal(raw, &p)
	w.takeOptions(p.ConfigOptions)
	return result, json.Unmarshal(raw, &result)
}

func must[T any](w *world, method string, params any) T {
	w.t.Helper()
	result, err := request[T](w, method, params)
	if err != nil {
		w.t.Fatalf("%s: %v", method, err)
	}
	return result
}

func (w *world) send(blocks ...sdk.ContentBlock) (sdk.StopReason, error) {
	r, err := request[sdk.PromptResponse](w, "session/prompt", sdk.PromptRequest{SessionId: w.id, Prompt: blocks})
	return r.StopReason, err
}

// say sends a text, which must end well.
func (w *world) say(text string, attached ...sdk.ContentBlock) {
	w.t.Helper()
	if reason, err := w.send(append([]sdk.ContentBlock{sdk.TextBlock(text)}, attached...)...); err != nil || reason != sdk.StopReasonEndTurn {
		w.t.Fatalf("%q ended with %q, %v", text, reason, err)
	}
}

func (w *world) path(name string) string { return filepath.Join(w.root, name) }

// told returns the last message of the model's nth request, from zero.
func (w *world) told(n int) string { return w.model.Requests()[n].Last() }

var edit = testkit.Edit

func run(command string) testkit.Step { return testkit.Call("run_bash", object{"command": command}) }

func mustHold(t *testing.T, got any, parts ...string) {
	t.Helper()
	testkit.Contains(t, fmt.Sprint(got), parts...)
}

func mustBe[T comparable](t *testing.T, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("got %#v, want %#v", got, want)
	}
}

// A client is an editor. It holds each message of the server's to the protocol's schema.
type client struct {
	t    *testing.T
	conn *sdk.Connection

	mu      sync.Mutex
	changed sync.Cond
	// log has a line for each message: its method, and its params as JSON.
	log     []string
	text    string // the agent's messages
	buffers files
	// pickers are the latest config options, as [client.picker] returns them.
	pickers map[string]string
	// saves says that a write goes to the disk too, as it does in Zed.
	saves bool
	// answers are the ids of the options to choose, in turn. After them it allows once.
	answers []string
	// hooks run before a method is served. One that returns something serves it.
	hooks map[string]hook
}

type hook func() (any, *sdk.RequestError)

func newClient(t *testing.T, in io.Reader, out io.Writer) *client {
	c := &client{t: t, buffers: files{}, hooks: map[string]hook{}}
	c.changed.L = &c.mu
	c.conn = sdk.NewConnection(c.handle, out, bufio.NewReader(in))
	c.conn.SetLogger(slog.New(slog.DiscardHandler))
	return c
}

func (c *client) on(method string, h hook) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.hooks[method] = h
}

func (c *client) handle(_ context.Context, method string, raw json.RawMessage) (any, *sdk.RequestError) {
	conforms(c.t, method, "", raw)
	var p struct {
		Path, Content string
		Update        sdk.SessionUpdate
	}
	var readable any
	_, _ = json.Unmarshal(raw, &p), json.Unmarshal(raw, &readable)
	var line strings.Builder
	encoder := json.NewEncoder(&line)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(readable)

	if update := p.Update.ConfigOptionUpdate; update != nil {
		c.takeOptions(update.ConfigOptions)
	}
	c.mu.Lock()
	c.log = append(c.log, method+" "+line.String())
	if chunk := p.Update.AgentMessageChunk; chunk != nil {
		c.text += chunk.Content.Text.Text
	}
	c.changed.Broadcast()
	h := c.hooks[method]
	c.mu.Unlock()
	if h != nil {
		if result, err := h(); result != nil || err != nil {
			return result, err
		}
	}

	c.mu.Lock()
	defer c.mu.Unlock()
	switch method {
	case "fs/read_text_file":
		text, open := c.buffers[p.Path]
		if !open {
			text = testkit.Read(c.t, p.Path)
		}
		return object{"content": text}, nil
	case "fs/write_text_file":
		if c.buffers[p.Path] = p.Content; c.saves {
			testkit.Write(c.t, p.Path, p.Content)
		}
	case "session/request_permission":
		answer := "once"
		if len(c.answers) > 0 {
			answer, c.answers = c.answers[0], c.answers[1:]
		}
		return object{"outcome": object{"outcome": "selected", "optionId": answer}}, nil
	}
	return object{}, nil
}

// takeOptions replaces all pickers, as a client does. It holds them to the rules that the
// schema cannot state: no id comes twice, and the current value is offered exactly once.
func (c *client) takeOptions(options []sdk.SessionConfigOption) {
	if options == nil {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.pickers = map[string]string{}
	for _, option := range options {
		var values []string
		for _, v := range *option.Select.Options.Ungrouped {
			if v.Value == option.Select.CurrentValue {
				v.Value = "[" + v.Value + "]"
			}
			values = append(values, string(v.Value))
		}
		id, picker := string(option.Select.Id), strings.Join(values, " ")
		if c.pickers[id] != "" || strings.Count(picker, "[") != 1 {
			c.t.Errorf("the option %s comes twice, or lacks its value %q: %s", id, option.Select.CurrentValue, picker)
		}
		c.pickers[id] = picker
	}
}

// picker returns the values of a config option, with the current one in brackets.
func (c *client) picker(id string) string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.pickers[id]
}

func (c *client) show(path, text string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.buffers[path] = text
}

func (c *client) buffer(path string) string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.buffers[path]
}

func (c *client) said() string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.text
}

// got returns the messages so far that hold a text.
func (c *client) got(part string) []string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(c.log), func(line string) bool { return !strings.Contains(line, part) })
}

// await returns once a message holds all of some texts.
func (c *client) await(parts ...string) {
	holdsAll := func(line string) bool {
		return !slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(line, part) })
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	for !slices.ContainsFunc(c.log, holdsAll) {
		c.changed.Wait()
	}
}

// conforms checks a method's params, or with the kind "Response" its result.
func conforms(t *testing.T, method, kind string, raw json.RawMessage) {
	var value any
	_ = json.Unmarshal(raw, &value)
	if schema := schemas()[method+kind]; schema == nil {
		t.Errorf("%s is not in the stable protocol", method)
	} else if err := schema.Validate(value); err != nil {
		t.Errorf("%s: %v\n%s", method, err, raw)
	}
}

// schemas compiles the protocol's stable schema, which comes with the library.
var schemas = sync.OnceValue(func() map[string]*jsonschema.Schema {
	dir, err := exec.Command("go", "list", "-m", "-f", "{{.Dir}}", "github.com/coder/acp-go-sdk").Output()
	if err != nil {
		panic(err)
	}
	text, _ := os.ReadFile(filepath.Join(strings.TrimSpace(string(dir)), "schema", "schema.json"))
	var file struct {
		Defs map[string]struct {
			Method string `json:"x-method"`
		} `json:"$defs"`
	}
	compiler := jsonschema.NewCompiler()
	if err := json.Unmarshal(text, &file); err != nil || compiler.AddResource("acp.json", strings.NewReader(string(text))) != nil {
		panic("the library has no schema")
	}
	all := map[string]*jsonschema.Schema{}
	for name, def := range file.Defs {
		if key := def.Method; key != "" {
			if strings.HasSuffix(name, "Response") {
				key += "Response"
			}
			all[key] = compiler.MustCompile("acp.json#/$defs/" + name)
		}
	}
	return all
})
