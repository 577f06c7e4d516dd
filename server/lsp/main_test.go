package lsp

import (
	"context"
	"io"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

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
	manner  testkit.Manner
	files   files // on disk and, with open, in the editor
	open    bool
	script  script
	options any // initializationOptions
	env     map[string]string
	flags   config.Values
	// uninitialized leaves the handshake to the test.
	uninitialized bool
}

// A world is an editor, the real server, a project and a scripted model.
type world struct {
	*testkit.Editor
	t          *testing.T
	home, root string
	model      *testkit.Model
	server     *server
	// ended waits for the server to end, and returns why it did.
	ended func() error
}

func start(t *testing.T, set setup) *world {
	t.Helper()
	w := &world{t: t, home: testkit.Dir(t, nil), root: testkit.Dir(t, set.files), model: testkit.NewModel(t, set.script...)}
	testkit.Write(t, w.home+"/config.toml", "sandbox = 'external'\nmodel = 'scripted'\n")
	w.server = &server{opts: Options{Dir: w.root, Agent: agent.Options{
		Version: "1.2.3",
		Sources: config.Sources{
			Dirs:   config.Dirs{Home: w.home, Config: w.home, Data: w.home},
			Getenv: func(name string) string { return set.env[name] }, Flags: set.flags,
		},
		Environ: []string{"PATH=" + os.Getenv("PATH"), "HOME=" + w.home},
		Connect: w.connect,
	}}}

	serverIn, editorOut := io.Pipe()
	editorIn, serverOut := io.Pipe()
	result := make(chan error)
	go func() {
		err := w.server.serve(context.WithoutCancel(t.Context()), serverIn, serverOut)
		serverOut.Close()
		result <- err
	}()
	w.ended = sync.OnceValue(func() error { return <-result })
	t.Cleanup(func() { _ = w.ended() })
	w.Editor = testkit.NewEditor(t, set.manner, w.root, editorIn, editorOut)

	if !set.uninitialized {
		w.Initialize(set.options)
	}
	for name, text := range set.files {
		if set.open {
			w.Open(name, text)
		}
	}
	return w
}

func (w *world) connect(ctx context.Context, s config.Settings, _ []string) (agent.Model, error) {
	if s.Model == "panic" {
		panic("on purpose")
	}
	return model.Find(ctx, model.Options{BaseURL: w.model.URL, Model: s.Model, Getenv: func(string) string { return "" }, PriceIn: 1, PriceOut: 1})
}

// eachEditor runs a test with each of the editors that we know.
func eachEditor(t *testing.T, test func(*testing.T, testkit.Manner)) {
	t.Helper()
	for _, manner := range []testkit.Manner{testkit.Neovim(), testkit.VSCode(), testkit.Helix()} {
		t.Run(manner.Name, func(t *testing.T) {
			t.Parallel()
			test(t, manner)
		})
	}
}

func acceptEdits() object { return object{"mode": "acceptEdits"} }

var edit = testkit.Edit

func done() testkit.Step { return testkit.Say("Done.") }

// say starts a turn, and returns the id of its request.
func (w *world) say(text string) int { return w.Start("belay/chat", object{"text": text}) }

func (w *world) execute(command string, arguments ...any) int {
	return w.Start("workspace/executeCommand", object{"command": command, "arguments": arguments})
}

// outcome waits for a request, which must end for the given reason.
func (w *world) outcome(id int, reason string) (o agent.Outcome) {
	w.t.Helper()
	if w.Decode(w.Wait(id), &o); string(o.StopReason) != reason {
		w.t.Fatalf("the outcome is %+v, want %s", o, reason)
	}
	return o
}

func (w *world) chat(text string) agent.Outcome {
	w.t.Helper()
	return w.outcome(w.say(text), "done")
}

// reach waits for the model to come to a step.
func (w *world) reach(step <-chan struct{}) {
	w.t.Helper()
	select {
	case <-step:
	case <-time.After(time.Minute):
		w.t.Fatal("the model was never called")
	}
}

// heard returns the last message that the model was sent.
func (w *world) heard() string {
	w.t.Helper()
	requests := w.model.Requests()
	if len(requests) == 0 {
		w.t.Fatal("the model was never called")
	}
	return requests[len(requests)-1].Last()
}

// mirror returns an open document as the server has it.
func (w *world) mirror(name string) string {
	w.t.Helper()
	w.Call("belay/commands", nil) // notifications are handled in order before it
	b, _ := w.server.documents.Buffer(w.root + "/" + name)
	return b.Text
}

type codeAction struct {
	Title   string
	Command struct {
		Command   string
		Arguments []any
	}
}

func (w *world) actions(name string, r testkit.Range, context object) (all []codeAction) {
	w.t.Helper()
	if context == nil {
		context = object{"diagnostics": []any{}}
	}
	w.Decode(w.Call("textDocument/codeAction", object{"textDocument": object{"uri": w.URI(name)}, "range": r, "context": context}), &all)
	return all
}

// choose starts the first of some actions whose title holds a text.
func (w *world) choose(all []codeAction, title string) int {
	w.t.Helper()
	i := slices.IndexFunc(all, func(a codeAction) bool { return strings.Contains(a.Title, title) })
	if i < 0 {
		w.t.Fatalf("%q is not among the actions:\n%s", title, titles(all))
	}
	return w.execute(all[i].Command.Command, all[i].Command.Arguments...)
}

// pick chooses one of the actions that are offered anywhere.
func (w *world) pick(title string) int {
	w.t.Helper()
	return w.choose(w.actions("anywhere", testkit.Range{}, nil), title)
}

func titles(all []codeAction) string {
	var lines []string
	for _, a := range all {
		lines = append(lines, strings.TrimPrefix(a.Title, "Belay: "))
	}
	return strings.Join(lines, "\n")
}

func (w *world) dialog() testkit.Packet {
	w.t.Helper()
	return w.Expect("window/showMessageRequest", "")
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %#v, want %#v", what, got, want)
	}
}

var holds = testkit.Contains
