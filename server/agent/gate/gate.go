// Package gate is the one way from a model's calls to their effects. Each call is
// checked, permitted, run so that it can be undone, and answered. The package knows
// neither the model nor any front end.
package gate

import (
	"cmp"
	"context"
	"errors"
	"io"
	"strings"
	"sync"

	"belay/internal/audit"
	"belay/internal/chat"
	"belay/internal/config"
	"belay/internal/policy"
	"belay/internal/workspace"
	"belay/memory"
	"belay/sandbox"
	"belay/server/agent/markup"
	"belay/server/agent/record"
	"belay/server/agent/user"
	"belay/tools"
)

// Config is what a gate works with, for the length of a turn.
type Config struct {
	Settings config.Settings
	// Mode returns the mode in force, which the user may change at any time.
	Mode        func() policy.Mode
	Tools       tools.Set
	Env         *tools.Env
	Record      *record.Record
	User        *user.User
	Checkpoints Checkpoints // nil for a sub-agent
	Sandbox     *sandbox.Sandbox
	Dirs        config.Dirs
	// Environ is the user's environment, which may name a proxy of their own.
	Environ []string
	// Edited holds the files that the session has edited since its last command.
	Edited map[string]bool
	// Explore runs a sub-agent, and returns its report. It is called without the lock.
	Explore func(ctx context.Context, task string, progress io.Writer) (string, error)
	// Delegate has helpers do some jobs, merges their work, and returns their reports.
	Delegate func(ctx context.Context, jobs []string, progress io.Writer) (string, error)
	// Project is the folder whose rules hold. For a task it is not the one that calls work in.
	Project string
	// SeparateLinks is set in a task's copy. It is called, without the lock, before a command
	// whose writes would pass through hard links to the user's own files.
	SeparateLinks func(context.Context) error
}

// A Gate runs the calls of one conversation. Its caller must hold the session's lock.
type Gate struct {
	Config
	guard
	LoopGuard LoopGuard
	// PendingNotes are the notes that calls have written, and the user has yet to keep.
	PendingNotes []memory.Note

	touched       []string
	planApproved  bool
	ownRegistries func() map[string][]string // read once for each turn
}

// New returns a gate. [Gate.UpdateGuard] must be called before its first call.
func New(c Config) *Gate {
	g := &Gate{Config: c, guard: guard{staged: map[string]string{}}, ownRegistries: sync.OnceValue(c.Sandbox.OwnRegistries)}
	c.Env.Guard = g
	return g
}

// ForSubAgent returns a gate with the same policy, and with tools that only read.
func (g *Gate) ForSubAgent(rec *record.Record, u *user.User) *Gate {
	c := g.Config
	c.Record, c.User, c.Tools, c.Checkpoints = rec, u, c.Tools.ForExplorer(), nil
	c.Env = new(*c.Env)
	c.Env.Seen = tools.NewSeen() // The main model has not seen what a sub-agent reads.
	return &Gate{Config: c}
}

// An invocation is one call on its way through the gate.
type invocation struct {
	call   chat.Call
	action tools.Action
	// own marks a command of the user's own, which the policy does not judge.
	own bool
	// The policy gave this verdict in this mode, under these rules.
	mode    policy.Mode
	rules   []policy.Rule
	verdict policy.Verdict
	locked  []string // the oversized paths that were read-only to its command
	output  *output
	result  tools.Result
	err     error // why the call did not run, or what went wrong when it did
}

// Run runs a reply's calls, and commits a result of at most budget bytes for each. A
// call's own failure is its result. Calls that only read and need no ask run side by
// side, and any other runs alone.
func (g *Gate) Run(ctx context.Context, calls []chat.Call, budget int) error {
	g.Env.Budget = budget
	readers := g.newReaders(ctx)
	defer readers.abandon()
	for _, call := range calls {
		call = g.repair(call)
		onlyReads := g.Tools.ReadOnly(call.Name)
		if err := readers.makeRoom(onlyReads); err != nil {
			return err
		}
		if ctx.Err() != nil || g.CallsLeft() <= 0 {
			break
		}

		inv := g.prepare(call)
		if inv.err == nil {
			inv.err = g.hooksBefore(ctx, inv)
		}
		if onlyReads && inv.err == nil && g.needsNoAsk(inv.action) {
			inv.err = g.permit(ctx, inv)
			readers.start(inv)
			continue
		}
		if err := readers.finish(); err != nil {
			return err
		}
		g.show(inv)
		if inv.err == nil {
			inv.err = g.permit(ctx, inv)
		}
		if inv.err == nil {
			inv.result, inv.err = g.perform(ctx, inv)
		}
		if err := g.deliver(ctx, inv); err != nil {
			return err
		}
	}
	if err := cmp.Or(readers.finish(), ctx.Err()); err != nil {
		return err
	}
	return g.Record.CloseOpenCalls("Not run: the session has reached its limit of tool calls.")
}

// CallsLeft counts the calls that the session may still make.
func (g *Gate) CallsLeft() int {
	return g.Record.CallsFrom + g.Settings.MaxToolCalls - g.Record.ToolCalls
}

// TakeTouched returns the files that calls have read or edited since it was last called.
func (g *Gate) TakeTouched() (paths []string) {
	paths, g.touched = g.touched, nil
	return paths
}

// repair mends a call whose meaning is plain, and puts that on record.
func (g *Gate) repair(call chat.Call) chat.Call {
	repaired, repairs := g.Tools.Repair(call)
	if repairs != nil {
		g.Record.Log("call_repaired", audit.Fields{"call": call.ID, "tool": call.Name, "arguments": call.Args, "repairs": strings.Join(repairs, "; ")})
	}
	return repaired
}

// newInvocation returns an invocation with no action yet, and what that is to work with.
func (g *Gate) newInvocation(call chat.Call) (*invocation, *tools.Env) {
	inv := &invocation{call: call, output: &output{emit: g.User.Emit, callID: call.ID}}
	env := *g.Env
	env.Output = inv.output
	if g.hasProxy() {
		env.Connect = func(command *policy.Command, pause func() func()) (*sandbox.Link, tools.ConnectionReport) {
			c := g.newConnections(inv, command, pause)
			return c.link(), c.notes.report
		}
	}
	return inv, &env
}

// prepare has the tool check a call, and say what it would do.
func (g *Gate) prepare(call chat.Call) *invocation {
	g.Record.ToolCalls++
	inv, env := g.newInvocation(call)
	inv.action, inv.err = g.Tools.Prepare(env, call)
	if outside, ok := errors.AsType[*workspace.OutsideError](inv.err); ok { // It is for the policy to refuse this.
		inv.action, inv.err = tools.Action{Effects: policy.Effects{Outside: outside.Path}}, nil
	}
	if inv.err != nil {
		inv.action = tools.Action{}
		g.Record.Log("validation_error", audit.Fields{"call": call.ID, "tool": call.Name, "arguments": call.Args, "error": inv.err.Error()})
	}
	if inv.action.Path != "" {
		g.touched = append(g.touched, inv.action.Path)
	}
	for _, edit := range inv.action.Effects.Edits {
		if path, err := env.Workspace.Resolve(edit.Path); err == nil {
			g.touched = append(g.touched, path)
		}
	}
	return inv
}

// show tells the user of a call, and of its output so far.
func (g *Gate) show(inv *invocation) {
	e := chat.Event{
		Type: chat.EventToolCall, CallID: inv.call.ID, Tool: inv.call.Name, Kind: tools.KindOf(inv.call.Name),
		Text: g.Env.Vault.Redact(cmp.Or(inv.action.Title, inv.call.Name)), Path: inv.action.Path,
	}
	if command := inv.action.Effects.Command; command != nil {
		e.Script = g.Env.Vault.Redact(command.Script)
	}
	g.User.Emit(e)
	inv.output.show()
}

// perform runs an action so that it can be undone. An edit records itself through the
// journal. A command or an MCP server has to be watched.
func (g *Gate) perform(ctx context.Context, inv *invocation) (tools.Result, error) {
	switch {
	case inv.action.Effects.Command != nil:
		return g.runCommand(ctx, inv)
	case inv.action.Jobs != nil:
		report, err := g.Delegate(ctx, inv.action.Jobs, inv.output)
		return tools.Result{Text: report + g.CollectBackground(ctx)}, err
	case inv.action.Effects.Remote != nil:
		return g.runWatched(ctx, inv, nil)
	}
	if err := g.permitAgain(ctx, inv); err != nil {
		return tools.Result{}, err
	}
	result, err := inv.action.Run(ctx)
	for _, edit := range inv.action.Effects.Edits {
		g.Edited[edit.Path] = g.Edited[edit.Path] || err == nil
	}
	result.Text += g.CollectBackground(ctx)
	if note := result.Note; note.Pending {
		g.PendingNotes = append(g.PendingNotes, note)
		g.User.Notify("Note %s is pending until you keep it: %s", note.ID, note.Content)
	}
	return result, err
}

// maxStoredDiff bounds the diff that is kept to show a call again.
const maxStoredDiff = 64 << 10

// deliver shows the user a result, and commits it as the model may have it.
func (g *Gate) deliver(ctx context.Context, inv *invocation) error {
	added := g.hooksAfter(ctx, inv)
	call, action, result, redact := inv.call, inv.action, inv.result, g.Env.Vault.Redact
	if inv.err != nil {
		action, result = tools.Action{}, tools.Result{Text: inv.err.Error(), Failed: true}
	}
	whole := redact(result.Text)
	text := markup.Clip(whole, g.Env.Budget) // The cut comes last, so that it splits no secret.
	if text == whole {
		g.Env.Seen.Add(len(g.Record.Conversation().Entries), result.Saw)
	}

	text += added

	shown := memory.Shown{Title: redact(inv.action.Title), Denied: errors.As(inv.err, new(user.Denial))}
	shown.Fault = g.faultOf(result, text)
	if len(action.Diff) <= maxStoredDiff {
		shown.Diff = redact(action.Diff)
	}
	event := chat.Event{
		Type: chat.EventToolResult, CallID: call.ID, Tool: call.Name, Text: text,
		Failed: result.Failed, Denied: shown.Denied, Fault: shown.Fault, Diff: action.Diff, Edits: action.Edits,
	}
	defer g.User.Emit(event) // After the commit, as a front end may then ask what the call changed.

	warning := g.LoopGuard.observe(call, text, result, shown.Denied)
	g.Record.HasRead = g.Record.HasRead || g.Tools.Informs(call.Name)
	if result.Source != "" {
		text = g.Record.WrapExternal(cmp.Or(result.Kind, "web"), result.Source, text)
	}
	return g.Record.CommitResult(call, memory.Entry{
		Message: chat.Message{Text: text + warning, Images: result.Images}, Failed: result.Failed, Shown: shown,
		Pinned: result.Pinned, Unrepeatable: tools.IsUnrepeatable(call.Name),
	})
}

// faultOf says in one line why a call failed, given the text that is shown of its result.
func (g *Gate) faultOf(result tools.Result, text string) (fault string) {
	if result.Failed {
		fault, _, _ = strings.Cut(cmp.Or(g.Env.Vault.Redact(result.Fault), text), "\n")
	}
	return fault
}
