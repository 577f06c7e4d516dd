package agent_test

import (
	"cmp"
	"context"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/aymanbagabas/go-udiff"
	"go.uber.org/goleak"

	"belay/internal/chat"
	"belay/internal/config"
	"belay/internal/model"
	"belay/internal/testkit"
	"belay/internal/workspace"
	"belay/memory"
	"belay/sandbox"
	"belay/server/agent"
	"belay/server/command"
	"belay/tools"
)

func TestMain(m *testing.M) {
	sandbox.Main()
	// Under -race, each runner would otherwise sleep for a second as it exits.
	os.Setenv("GORACE", "atexit_sleep_ms=0")
	goleak.VerifyTestMain(m)
}

type args = map[string]any

// A bench is an agent with a project, a scripted model, an editor and a user.
type bench struct {
	*agent.Agent
	t        testing.TB
	root     string
	folder   string // where the user started
	dirs     config.Dirs
	settings config.Values
	model    *testkit.Model
	editor   *editor
	// wrap, if set, changes the model that the agent gets.
	wrap func(agent.Model) agent.Model
	// web and environ take effect at the next restart.
	web     tools.Web
	environ []string
	// whileAsked, if set, runs before each answer.
	whileAsked func(context.Context, chat.Ask)

	// answers are given in turn. When they run out, nobody is there.
	answers []string
	note    string // goes with each answer
	asks    []chat.Ask
	mu      sync.Mutex
	events  []chat.Event
}

func newBench(t testing.TB, files map[string]string, settings config.Values) *bench {
	home := testkit.Dir(t, nil)
	b := &bench{
		t: t, root: testkit.Dir(t, files), model: testkit.NewModel(t), editor: &editor{open: map[string]string{}},
		dirs:     config.Dirs{Home: home, Config: filepath.Join(home, "belay"), Data: filepath.Join(home, "belay")},
		settings: config.Values{"mode": "auto", "sandbox": "external"},
	}
	maps.Copy(b.settings, settings)
	b.restart()
	t.Cleanup(b.close)
	return b
}

// otherProcess returns a second agent on the same project and store.
func (b *bench) otherProcess() *bench {
	other := &bench{t: b.t, root: b.root, dirs: b.dirs, settings: b.settings, model: b.model, editor: &editor{}}
	other.restart()
	return other
}

func (b *bench) close() {
	if err := b.Close(); err != nil {
		b.t.Error(err)
	}
}

// restart stands for a new process.
func (b *bench) restart() {
	if b.Agent != nil {
		b.close()
	}
	noEnv := func(string) string { return "" }
	b.editor.workspace = workspace.New([]string{b.root}, b.editor)
	b.Agent = agent.New(b.editor.workspace, b, agent.Options{
		Sources: config.Sources{Dirs: b.dirs, Getenv: noEnv, Flags: b.settings},
		Folder:  b.folder,
		Environ: append([]string{"PATH=" + os.Getenv("PATH"), "HOME=" + b.dirs.Home}, b.environ...),
		Web:     b.web,
		Connect: func(ctx context.Context, s config.Settings, _ []string) (agent.Model, error) {
			m, err := model.Find(ctx, model.Options{BaseURL: b.model.URL, Model: "scripted", Getenv: noEnv, PriceIn: s.PriceIn, PriceOut: s.PriceOut})
			if b.wrap != nil {
				return b.wrap(m), err
			}
			return m, err
		},
	})
}

func (b *bench) Emit(e chat.Event) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if e.Type.Basic() {
		b.events = append(b.events, e)
	}
}

func (b *bench) Ask(ctx context.Context, ask chat.Ask) (chat.Answer, error) {
	if b.whileAsked != nil {
		b.whileAsked(ctx, ask)
	}
	if b.asks = append(b.asks, ask); len(b.answers) == 0 {
		return chat.Answer{}, chat.ErrNoOne
	}
	answer := chat.Answer{Option: b.answers[0], Note: b.note}
	b.answers = b.answers[1:]
	return answer, nil
}

func (b *bench) submit(ctx context.Context, in agent.Input) (wait func() agent.Outcome) {
	return command.Send(ctx, b.Agent, "", in)
}

func (b *bench) session() *agent.Session {
	b.t.Helper()
	s, err := b.StoredSession("")
	if err != nil {
		b.t.Fatal(err)
	}
	return s
}

func (b *bench) export() (memory.Export, error) { return b.Store.Export(b.session().ID()) }

// send runs an input, to which the model replies with steps.
func (b *bench) send(text string, steps ...testkit.Step) agent.Outcome {
	b.model.Add(steps...)
	return b.submit(b.t.Context(), agent.Input{Text: text})()
}

// do is send for an input that must end well.
func (b *bench) do(text string, steps ...testkit.Step) string {
	b.t.Helper()
	o := b.send(text, steps...)
	if o.StopReason != chat.StopDone {
		b.t.Fatalf("%s ended with %s: %s", text, o.StopReason, o.Text)
	}
	return o.Text
}

// turn runs a turn in which the model makes calls and then says that it is done.
func (b *bench) turn(calls ...testkit.Step) {
	b.t.Helper()
	b.do("go on", append(calls, testkit.Say("done"))...)
}

func bash(script string) testkit.Step { return testkit.Call("run_bash", args{"command": script}) }

var edit = testkit.Edit

func (b *bench) path(name string) string { return filepath.Join(b.root, name) }

func (b *bench) lastRequest() testkit.Request {
	requests := b.model.Requests()
	return requests[len(requests)-1]
}

func (b *bench) notices() (all string) {
	for _, e := range b.events {
		if e.Type == chat.EventNotice {
			all += e.Text + "\n"
		}
	}
	return all
}

// sh runs a script as the user.
func sh(t testing.TB, dir, script string) {
	t.Helper()
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir = dir
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1", "GIT_AUTHOR_NAME=t", "GIT_COMMITTER_NAME=t", "EMAIL=t@localhost"}
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%s: %v\n%s", script, err, out)
	}
}

// tree returns the mode and content of all that is in a folder, but for git's own.
func tree(t testing.TB, dir string) map[string]string {
	t.Helper()
	all := map[string]string{}
	err := filepath.WalkDir(dir, func(path string, d fs.DirEntry, err error) error {
		if err != nil || d.Name() == ".git" {
			return cmp.Or(err, filepath.SkipDir)
		}
		info, err := d.Info()
		if err != nil {
			return err
		}
		content, _ := os.Readlink(path)
		if d.Type().IsRegular() {
			content = testkit.Read(t, path)
		}
		all[strings.TrimPrefix(path, dir)] = info.Mode().String() + " " + content
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return all
}

func sameTrees(t testing.TB, when string, got, want map[string]string) {
	t.Helper()
	for _, name := range slices.Compact(slices.Sorted(slices.Values(slices.AppendSeq(slices.Collect(maps.Keys(got)), maps.Keys(want))))) {
		if got[name] != want[name] {
			t.Errorf("%s, %s is\n%.300q, want\n%.300q", when, name, got[name], want[name])
		}
	}
}

var contains = testkit.Contains

var lacks = testkit.Lacks

// An editor holds buffers, and never saves them unless told to.
type editor struct {
	workspace *workspace.Workspace

	mu   sync.Mutex
	open map[string]string
}

func (e *editor) Documents() []string {
	e.mu.Lock()
	defer e.mu.Unlock()
	return slices.Collect(maps.Keys(e.open))
}

func (e *editor) Buffer(path string) (workspace.Buffer, bool) {
	e.mu.Lock()
	defer e.mu.Unlock()
	text, ok := e.open[path]
	return workspace.Buffer{Text: text}, ok
}

func (e *editor) Apply(_ context.Context, path string, from workspace.Buffer, edits []workspace.Edit) (string, error) {
	text, err := udiff.Apply(from.Text, edits)
	e.set(path, text)
	return text, err
}

func (e *editor) set(path, text string) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.open[path] = text
}

func need(t *testing.T, programs ...string) {
	t.Helper()
	for _, program := range programs {
		if _, err := exec.LookPath(program); err != nil {
			testkit.Missing(t, program)
		}
	}
}
