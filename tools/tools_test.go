package tools

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"

	"belay/internal/chat"
	"belay/internal/policy/shell"
	"belay/internal/secrets"
	"belay/internal/testkit"
	"belay/internal/workspace"
	"belay/memory"
	"belay/sandbox"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// fakeKey is the value of a secret variable in every rig.
const fakeKey = "q7Zk2mVx9Lp4Rt8Wn3Yb"

type (
	args  = map[string]any
	files = map[string]string
)

// A rig calls tools on a project of its own, with no gate in between.
type rig struct {
	*Env
	t    testing.TB
	root string
	user *fakeUser
}

func newRig(t testing.TB, project files) *rig {
	r := &rig{t: t, root: testkit.Dir(t, project), user: &fakeUser{}}
	r.Env = &Env{
		Workspace: workspace.New([]string{r.root}, nil),
		Vault:     secrets.New([]byte("key"), []string{"SERVICE_TOKEN=" + fakeKey}, nil, nil),
		User:      r.user, Budget: 4000, Memory: Memory{Session: &memory.Run{}}, Seen: NewSeen(), Guard: noGuard{}, Output: io.Discard,
		Journal: func([]workspace.Delta) (func(), error) { return func() {}, nil },
		Shell:   Shell{Options: shell.Options{Roots: []string{r.root}}, Timeout: time.Hour, Jobs: &Jobs{}, Sandbox: fakeSandbox(nil)},
	}
	t.Cleanup(r.Shell.Jobs.Close)
	return r
}

type noGuard struct{}

func (noGuard) Protected() []string { return nil }
func (noGuard) View() sandbox.View  { return sandbox.View{} }

// prepare sends arguments that are a string as they are, and others as JSON.
func (r *rig) prepare(tool string, arguments any) (Action, error) {
	text, ok := arguments.(string)
	if !ok {
		data, _ := json.Marshal(arguments)
		text = string(data)
	}
	all, _ := New(nil)
	call, _ := all.Repair(chat.Call{Name: tool, Args: text})
	return all.Prepare(r.Env, call)
}

// call returns what the model is told. A failure starts with "failed: ".
func (r *rig) call(tool string, arguments any) string {
	var result Result
	action, err := r.prepare(tool, arguments)
	if err == nil {
		result, err = action.Run(r.t.Context())
	}
	r.Seen.Add(0, result.Saw)
	r.Seen.Sent(func(int) bool { return true })
	switch {
	case err != nil:
		return "failed: " + err.Error()
	case result.Failed:
		return "failed: " + result.Text
	}
	return result.Text
}

// expect makes a call whose result must hold want, and returns all of it.
func (r *rig) expect(tool string, arguments any, want string) string {
	r.t.Helper()
	got := r.call(tool, arguments)
	if !strings.Contains(got, want) {
		r.t.Errorf("%s %.200v gave\n%s\nwant it to hold %q", tool, arguments, got, want)
	}
	return got
}

func (r *rig) path(name string) string { return filepath.Join(r.root, name) }

func (r *rig) wantFile(name, want string) {
	r.t.Helper()
	if got := testkit.Read(r.t, r.path(name)); got != want {
		r.t.Errorf("%s holds\n%q, want\n%q", name, got, want)
	}
}

// A fakeSandbox shares no files. The agent's tests use a real one for that.
func (fakeSandbox) Shares(string) bool                { return false }
func (fakeSandbox) IsScratch(string) bool             { return false }
func (fakeSandbox) WriteScratch(string, []byte) error { return sandbox.ErrNotShared }

func (fakeSandbox) ReadFile(context.Context, sandbox.View, string) (sandbox.File, error) {
	return sandbox.File{}, sandbox.ErrNotShared
}

type fakeUser struct {
	answer chat.Answer
	err    error
	asks   []chat.Ask
	events []chat.Event
}

func (u *fakeUser) Emit(e chat.Event) { u.events = append(u.events, e) }

func (u *fakeUser) Ask(_ context.Context, ask chat.Ask) (chat.Answer, error) {
	u.asks = append(u.asks, ask)
	return u.answer, u.err
}

func TestAFaultyCallIsToldItsFault(t *testing.T) {
	for _, c := range []struct {
		tool string
		args any
		want string
	}{
		{"cat", args{}, `there is no tool "cat"; the tools are read_file, `},
		{"read_file", `{"path": "a"`, "not valid JSON"},
		{"read_file", `["a"]`, "expected object, but got array"},
		{"read_file", `null`, "expected object, but got null"},
		{"read_file", args{}, "missing properties: 'path'"},
		{"read_file", args{"path": "a", "PATH": "b"}, "'PATH' not allowed"},
		{"read_file", args{"path": 1}, "path: expected string, but got number"},
		{"read_file", args{"path": "a", "offset": -5}, "offset: must be >= 1"},
		{"read_file", args{"path": "a", "limit": 2.5, "offset": "top"}, "limit: expected integer, but got number; offset: expected integer"},
		{"read_file", args{"path": nil}, `A right call is {"path": "text"}, to which you may add "offset": 1, "limit": 1`},
		{"read_file", args{"path": "a", "file_path": "b"}, "'file_path' not allowed"},
		{"run_bash", args{"command": "rm x", "cwd": "sub"}, "'cwd' not allowed"},
		{"edit_files", args{"edits": "a"}, `A right call is {"edits": [{"path": "text", "old_string": "text", "new_string": "text"}]}`},
		{"write_file", args{"path": "a", "content": strings.Repeat("x", 1<<20+1)}, "content: length must be <="},
		{"run_bash", args{"command": ""}, "command: length must be >= 1"},
		{"run_bash", args{"command": "ls", "network": "yes"}, "network: expected boolean"},
		{"webfetch", args{"url": strings.Repeat("x", 4097)}, "url: length must be <= 4096"},
		{"todo_update", args{"id": "1", "status": "finished"}, `status: value must be one of "pending"`},
		{"todo_append", args{"id": "1", "content": "x", "retries": -9}, "'retries' not allowed"},
		{"stop_command", args{"id": 0}, "id: must be >= 1"},
	} {
		if _, err := newRig(t, nil).prepare(c.tool, c.args); !errors.Is(err, errInvalid) || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s %.80v: got %v, want an invalid call with %q", c.tool, c.args, err, c.want)
		}
	}
}

func TestSizesCountBytesRatherThanCharacters(t *testing.T) {
	r := newRig(t, nil)
	r.expect("write_file", args{"path": "a", "content": strings.Repeat("é", 600_000)}, "longer than 1 MB")
	r.expect("run_bash", args{"command": "echo " + strings.Repeat("é", 1<<19)}, "longer than 1 MB")
}

func TestEveryToolIsDescribedAndTakesNoExtraProperty(t *testing.T) {
	all, _ := New(nil)
	for _, spec := range all.Specs(Offer{Named: true}) {
		if spec.Description == "" {
			t.Errorf("%s has no description", spec.Name)
		}
		newRig(t, nil).expect(spec.Name, args{"extra": 1}, "'extra' not allowed")
	}
}

func TestASetOffersOnlyTheNamedTools(t *testing.T) {
	set, err := New([]string{"grep", "read_file"})
	if err != nil || len(set.Specs(Offer{Named: true})) != 2 {
		t.Fatalf("got %v, %v", set.Specs(Offer{Named: true}), err)
	}
	if _, err := set.Prepare(nil, chat.Call{Name: "run_bash", Args: `{"command":"ls"}`}); !errors.Is(err, errInvalid) {
		t.Errorf("a call to a hidden tool gave %v", err)
	}
	if _, err := New([]string{"bash"}); err == nil {
		t.Error("an unknown name was accepted")
	}
}

func TestThePlan(t *testing.T) {
	r := newRig(t, nil)
	r.expect("todo_list", args{}, "nothing to do")
	r.expect("todo_append", args{"id": "a", "content": "Read", "status": "in_progress"}, "Added a")
	r.expect("todo_append", args{"id": "a", "content": "Again"}, `failed: there is already an item "a"`)
	r.expect("todo_append", args{"id": "b", "content": "Fix"}, "Added b")
	r.expect("todo_update", args{"id": "b", "status": "in_progress"}, "failed: only one item can be in progress")
	r.expect("todo_update", args{"id": "c", "status": "done"}, `failed: there is no item "c"`)
	r.expect("todo_update", args{"id": "a", "status": "done"}, "a is done")
	if got := r.call("todo_list", args{}); got != "[pending] b: Fix\n" {
		t.Errorf("the open items are %q", got)
	}
	r.expect("todo_list", args{"include_completed": true}, "[done] a: Read\n[pending] b: Fix\n")
	if len(r.user.events) != 3 || !slices.Equal(r.user.events[2].Todos, r.Memory.Session.Todos) {
		t.Errorf("the user saw %v, want the plan after each change", r.user.events)
	}

	for retry := 1; retry <= 3; retry++ {
		r.expect("todo_update", args{"id": "b", "status": "failed"}, "b is failed")
		if got := r.call("todo_update", args{"id": "b", "status": "in_progress"}); strings.Contains(got, "tell the user") != (retry == 3) {
			t.Errorf("retry %d gave %q", retry, got)
		}
	}
}

func TestTheScratchpadKeepsNotesAndNoSecret(t *testing.T) {
	r := newRig(t, nil)
	r.expect("read_scratchpad", args{}, "empty")
	r.expect("write_scratchpad", args{"content": "use " + fakeKey}, "Saved")
	r.expect("read_scratchpad", args{}, "use [REDACTED:")
}

func TestAQuestion(t *testing.T) {
	for want, user := range map[string]fakeUser{
		"answered: Tabs":    {answer: chat.Answer{Option: "Tabs"}},
		"answered: neither": {answer: chat.Answer{Note: "neither"}},
		"gave no answer":    {},
		"no one to ask":     {err: chat.ErrNoOne},
		"failed: context":   {err: context.Canceled},
	} {
		r := newRig(t, nil)
		*r.user = user
		r.expect("ask_question", args{"question": "Which?", "options": []string{"Tabs", "Spaces"}}, want)
		if ask := r.user.asks[0]; !ask.Question || ask.Detail != "Which?" || len(ask.Options) != 2 {
			t.Errorf("the user was asked %+v", ask)
		}
	}
}
