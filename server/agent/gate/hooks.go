package gate

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	"belay/internal/audit"
	"belay/internal/chat"
	"belay/internal/config"
	"belay/internal/hostcmd"
	"belay/internal/policy"
	"belay/server/agent/markup"
	"belay/server/agent/user"
)

// A hookInput is what a hook reads from its standard input.
type hookInput struct {
	Event     config.HookEvent `json:"event"`
	SessionID string           `json:"sessionId"`
	Project   string           `json:"project"`

	Tool string `json:"tool,omitempty"`
	// Arguments are decoded, so that a hook meets one spelling of them, whichever escapes the model used.
	Arguments any      `json:"arguments,omitempty"`
	Paths     []string `json:"paths,omitempty"`
	Result    *string  `json:"result,omitempty"`
	Failed    bool     `json:"failed,omitempty"`

	StopReason chat.StopReason `json:"stopReason,omitempty"`
	Text       string          `json:"text,omitempty"`
}

// maxHookOutput bounds what a hook adds to a result.
const maxHookOutput = 8 << 10

func (g *Gate) inputFor(event config.HookEvent, inv *invocation) hookInput {
	in := hookInput{Event: event, Tool: inv.call.Name}
	if remote := inv.action.Effects.Remote; remote != nil { // It may have been called through another tool.
		in.Tool = remote.Tool
	}
	arguments := json.NewDecoder(strings.NewReader(g.Env.Vault.Redact(inv.call.Args)))
	arguments.UseNumber()
	_ = arguments.Decode(&in.Arguments) // They are left out if a secret's placeholder has spoiled them.
	for _, edit := range inv.action.Effects.Edits {
		in.Paths = append(in.Paths, edit.Path)
	}
	if in.Paths == nil && inv.action.Path != "" {
		in.Paths = []string{g.Env.Workspace.Name(inv.action.Path)}
	}
	return in
}

// hooksBefore returns a refusal if any hook fails for a call. A hook that succeeds grants
// nothing, as the policy has yet to judge the call.
func (g *Gate) hooksBefore(ctx context.Context, inv *invocation) error {
	if len(g.Settings.Hooks) == 0 {
		return nil
	}
	in := g.inputFor(config.BeforeCall, inv)
	for _, hook := range g.Settings.HooksFor(in.Event, in.Tool) {
		said, ok := g.runHook(ctx, hook, in, true)
		if !ok {
			reason := fmt.Sprintf("the user's hook %s refused it: %s", hook.Name, said)
			request := user.Request{Why: reason, Audit: audit.Fields{"call": inv.call.ID, "tool": inv.call.Name, "arguments": inv.call.Args, "hook": hook.Name}}
			return g.User.Audit(request, "", user.Denial(reason))
		}
	}
	return g.Record.LogErr()
}

// hooksAfter returns what hooks add to the result of a call that ran. After a call that
// only reads they cannot write, as other calls may be running.
func (g *Gate) hooksAfter(ctx context.Context, inv *invocation) (added string) {
	if len(g.Settings.Hooks) == 0 || inv.err != nil {
		return ""
	}
	in := g.inputFor(config.AfterCall, inv)
	in.Result, in.Failed = new(markup.Clip(g.Env.Vault.Redact(inv.result.Text), g.Env.Budget)), inv.result.Failed
	for _, hook := range g.Settings.HooksFor(in.Event, in.Tool) {
		said, _ := g.runHook(ctx, hook, in, g.Tools.ReadOnly(inv.call.Name))
		if said != "" {
			added += fmt.Sprintf("\n[The user's hook %s says:]\n%s", hook.Name, said)
		}
	}
	return added
}

// HooksAtEnd runs the hooks for the end of a turn, and tells the user what they print.
func (g *Gate) HooksAtEnd(ctx context.Context, reason chat.StopReason, text string, changed []string) {
	in := hookInput{Event: config.TurnEnd, StopReason: reason, Text: g.Env.Vault.Redact(text), Paths: changed}
	for _, hook := range g.Settings.HooksFor(in.Event, "") {
		said, _ := g.runHook(ctx, hook, in, false)
		if said != "" {
			g.User.Notify("The hook %s says: %s", hook.Name, said)
		}
	}
}

// runHook returns what a hook printed, with the reason if it failed. Only one that is on record runs.
func (g *Gate) runHook(ctx context.Context, hook config.Hook, in hookInput, readOnly bool) (said string, ok bool) {
	in.SessionID, in.Project = g.Record.ID, g.Env.Workspace.Root()
	var input strings.Builder
	encoder := json.NewEncoder(&input)
	encoder.SetEscapeHTML(false) // A hook may grep for && or >.
	_ = encoder.Encode(in)       // It is plain data.
	g.Record.Log("hook_started", audit.Fields{"hook": hook.Name, "on": string(in.Event), "tool": in.Tool, "command": hook.Command})
	err := cmp.Or(g.Record.LogErr(), ctx.Err())
	switch {
	case err != nil:
	case hook.Host:
		limited, cancel := context.WithTimeout(ctx, hook.Timeout)
		defer cancel()
		host := hostcmd.Host{Environ: g.Environ, Roots: g.Env.Workspace.Roots()}
		g.Record.Unlocked(func() {
			said, err = host.Output(limited, cmp.Or(g.Dirs.Home, g.Dirs.Data), hook.Command, input.String())
		})
		if ctx.Err() == nil && limited.Err() != nil {
			err = hookTimedOut(hook)
		}
		err = cmp.Or(ctx.Err(), err)
	default:
		said, err = g.runHookInSandbox(ctx, hook, input.String(), readOnly)
	}
	said = strings.TrimSpace(said)
	if err != nil {
		said = strings.TrimSpace(said + "\n" + err.Error())
	}
	said = markup.Clip(g.Env.Vault.Redact(said), maxHookOutput)
	g.Record.Log("hook_ended", audit.Fields{"hook": hook.Name, "failed": err != nil, "output": said})
	return said, err == nil
}

func (g *Gate) runHookInSandbox(ctx context.Context, hook config.Hook, input string, readOnly bool) (string, error) {
	inv, env := g.newInvocation(chat.Call{Name: hook.Name})
	env.Output, env.Budget, inv.own = io.Discard, maxHookOutput, true
	readOnly = readOnly || g.Mode() == policy.Plan
	// JSON has no line of its own that could end the document.
	inv.action = env.OwnCommand("{\n"+hook.Command+"\n} <<'END_OF_INPUT'\n"+input+"END_OF_INPUT\n", readOnly, hook.Timeout)
	run := g.runUnlocked
	if !readOnly {
		run = g.runCommand
	}
	result, err := run(ctx, inv)
	said, _, _ := strings.Cut(result.Text, cmp.Or(result.Fault, "\x00"))
	switch {
	case err != nil:
	case result.TimedOut > 0: // The fault has advice for the model's own commands.
		err = hookTimedOut(hook)
	case result.Failed:
		err = errors.New(result.Fault)
	}
	return said, err
}

func hookTimedOut(hook config.Hook) error {
	return fmt.Errorf("[Timed out after %v, which is the hook's timeout.]", hook.Timeout)
}
