// Package tools is what the model can call, a file for each tool or family.
//
// A tool does not act when it is called. It checks its arguments and returns an
// [Action] that declares what it would do; whether that runs is for the agent's
// gate to say. So no tool knows of modes, rules or the audit log.
package tools

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/santhosh-tekuri/jsonschema/v5"

	"belay/internal/chat"
	"belay/internal/policy"
	"belay/memory"
)

// An Action is a call that is ready to run.
type Action struct {
	// Title says in one line what it does.
	Title   string
	Effects policy.Effects
	// Path is the file that it reads or edits.
	Path string
	// Edits are the changes that it proposes, and Diff the same as a unified diff.
	Edits []chat.Edit
	Diff  string
	// Task is a question for a sub-agent, which the agent runs in place of Run.
	Task string
	// Jobs are for helpers, which likewise stand in for Run.
	Jobs []string
	Run  func(context.Context) (Result, error)
}

// A Result is what a call has to tell the model.
type Result struct {
	Text   string
	Failed bool
	// Fault says why a call failed, if the first line of Text does not.
	Fault  string
	Images []chat.Image
	// Saw is what the result shows the model of files.
	Saw []Sighting
	// Pinned reports instructions, which the model must keep through compaction.
	Pinned bool
	// TimedOut is the time after which the call was killed, if it was.
	TimedOut time.Duration
	// Waited reports a call that let time pass, so that to repeat it is not in vain.
	Waited bool
	// Source, if set, names the external document that Text came from, and Kind
	// says what that is, if not a web page.
	Source, Kind string
	// Note is the note that the call wrote.
	Note memory.Note
}

func say(format string, args ...any) (Result, error) {
	return Result{Text: fmt.Sprintf(format, args...)}, nil
}

// A Set is the tools that a session offers.
type Set []tool

// New returns those of Belay's tools and some more that match a name, or all if
// names is nil. In a name, * stands for any text.
func New(names []string, more ...Set) (Set, error) {
	all := Set{
		readOnly(readFile()), readOnly(globFiles()), readOnly(grep()), writeFile(), editFile(), editFiles(), applyPatch(),
		runBash(), readOnly(readOutput()), stopCommand(), readOnly(webfetch()), readOnly(explore()), delegate(), readOnly(searchSessions()), readOnly(readSession()),
	}
	for _, t := range []tool{
		todoWrite(), todoAppend(), todoUpdate(), todoList(), writeScratchpad(), readScratchpad(), askQuestion(), appendMemory(), readOnly(readMemory()),
	} {
		t.inward = true
		all = append(all, t)
	}
	all = append(all, slices.Concat(more...)...)
	if names == nil {
		return all, nil
	}
	for _, name := range names {
		optional := slices.Contains([]string{skillTool, searchTool, callTool, navigateTool, renameTool}, name) || strings.HasPrefix(name, policy.RemotePrefix) // they come and go
		if !optional && !slices.ContainsFunc(all, func(t tool) bool { return t.matches(name) }) {
			_, err := all.find(name)
			return nil, err
		}
	}
	return all.where(func(t tool) bool { return slices.ContainsFunc(names, t.matches) }), nil
}

// KindOf says what sort of work a tool does, so that a front end can choose its look.
func KindOf(name string) chat.ToolKind {
	switch name {
	case "read_file", "read_output", "read_memory", "read_session", skillTool:
		return chat.KindRead
	case "edit_file", "write_file", "edit_files", "apply_patch", renameTool:
		return chat.KindEdit
	case "glob_files", "grep", "explore", "search_sessions", searchTool, navigateTool:
		return chat.KindSearch
	case "run_bash", "stop_command":
		return chat.KindExecute
	case "webfetch":
		return chat.KindFetch
	case "todo_write", "todo_append", "todo_update", "todo_list", "write_scratchpad", "read_scratchpad":
		return chat.KindThink
	}
	return chat.KindOther
}

// IsUnrepeatable reports a tool whose result takes the user or a sub-agent to get again.
func IsUnrepeatable(name string) bool {
	return name == "ask_question" || name == "explore" || name == DelegateTool
}

func readOnly(t tool) tool { t.readOnly = true; return t }

// ReadOnly reports whether a tool changes nothing, so that its calls can run side by side.
func (s Set) ReadOnly(name string) bool {
	t, err := s.find(name)
	return err == nil && t.readOnly
}

func (t tool) matches(pattern string) bool {
	ok, _ := path.Match(pattern, t.Name) // a bad pattern matches nothing
	return ok
}

// Has reports whether the set has a tool.
func (s Set) Has(name string) bool {
	_, err := s.find(name)
	return err == nil
}

// where returns those of the tools that pass a test.
func (s Set) where(test func(tool) bool) Set {
	return slices.DeleteFunc(slices.Clone(s), func(t tool) bool { return !test(t) })
}

// Without returns the set without a tool.
func (s Set) Without(name string) Set { return s.where(func(t tool) bool { return t.Name != name }) }

// Informs reports whether a tool can bring the model words that are neither its
// own nor the user's.
func (s Set) Informs(name string) bool {
	t, err := s.find(name)
	return err == nil && !t.inward
}

// errInvalid marks a call that does not fit any tool's schema.
var errInvalid = errors.New("invalid call")

// Prepare checks a call against its tool's schema, and works out its effects.
func (s Set) Prepare(env *Env, call chat.Call) (Action, error) {
	t, err := s.find(call.Name)
	if err != nil {
		return Action{}, fmt.Errorf("%w: %w", errInvalid, err)
	}
	if err := t.validate(call.Args); err != nil {
		return Action{}, fmt.Errorf("%w: %w. %s", errInvalid, err, shorten(t.shape().usage(), 1000))
	}
	action, err := t.prepare(env, []byte(call.Args))
	if t.Name == "edit_file" && err == nil && action.Effects.Edits[0].Tool == "write_file" && !s.Has("write_file") {
		return Action{}, errors.New("old_string is empty, and creating files is switched off")
	}
	return action, err
}

func (s Set) find(name string) (tool, error) {
	i := slices.IndexFunc(s, func(t tool) bool { return t.Name == name })
	if i < 0 {
		return tool{}, unknownTool{name, s}
	}
	return s[i], nil
}

type unknownTool struct {
	name string
	set  Set
}

func (e unknownTool) Error() string {
	var names []string
	for _, t := range e.set {
		if !t.hidden {
			names = append(names, t.Name)
		}
	}
	return fmt.Sprintf("there is no tool %q; the tools are %s", e.name, strings.Join(names, ", "))
}

type tool struct {
	chat.Tool
	// inward tools deal only in what the model and the user have said.
	inward   bool
	readOnly bool
	remote   bool   // it is an MCP server's
	server   string // the MCP server that it reaches, if any
	hidden   bool   // the model has to search for it
	schema   func() (*jsonschema.Schema, error)
	shape    func() shape
	prepare  func(*Env, []byte) (Action, error)
}

// define makes a tool whose arguments, of which the required ones are named,
// fit properties and decode into an A.
func define[A any](name, description, required, properties string, prepare func(*Env, A) (Action, error)) tool {
	schema, err := json.Marshal(struct {
		Type       string          `json:"type"`
		Properties json.RawMessage `json:"properties"`
		Required   []string        `json:"required,omitempty"`
		Additional bool            `json:"additionalProperties"`
	}{Type: "object", Properties: json.RawMessage(properties), Required: strings.Fields(required)})
	if err != nil {
		panic(fmt.Sprintf("the schema of %s: %v", name, err))
	}
	return tool{
		Tool:   chat.Tool{Name: name, Description: description},
		shape:  shapeOf(schema),
		schema: sync.OnceValues(func() (*jsonschema.Schema, error) { return compile(schema, jsonschema.Draft2020) }),
		prepare: func(env *Env, raw []byte) (Action, error) {
			var args A
			if err := json.Unmarshal(raw, &args); err != nil {
				return Action{}, fmt.Errorf("%w: %w", errInvalid, err)
			}
			return prepare(env, args)
		},
	}
}
