package agent

import (
	"context"
	"encoding/json"
	"strings"

	"belay/internal/chat"
	"belay/internal/policy"
	"belay/internal/snapshot"
	"belay/sandbox"
	"belay/server/agent/gate"
	"belay/tools"
)

// A Checker says what would happen to a command in a new session. It runs nothing.
type Checker struct {
	tools     tools.Set
	env       *tools.Env
	situation policy.Situation
}

// NewChecker returns a checker for the project's settings, sandbox and standing rules.
func (p *Project) NewChecker(ctx context.Context) (_ *Checker, notices []string, _ error) {
	set, notices, err := p.Settings()
	if err != nil {
		return nil, nil, err
	}
	always, err := p.Store.Rules(p.Workspace.Root())
	if err != nil {
		return nil, nil, err
	}
	added, err := p.resolveDirs(set)
	if err != nil {
		return nil, nil, err
	}
	p = p.forSession(added)
	p.Workspace.Protect(set.Protect)
	survey, err := snapshot.TakeSurvey(ctx, p.Workspace)
	if err != nil {
		return nil, nil, err
	}
	box, err := sandbox.New(ctx, p.SandboxConfig(set, ""))
	if err != nil {
		return nil, nil, err
	}
	defer box.Close() // Only its kind matters.

	c := &Checker{
		env:       &tools.Env{Workspace: p.Workspace, Guard: protectedPaths(survey.Protected), Shell: p.shell(set, box, nil)},
		situation: gate.SituationOf(set, box),
	}
	c.situation.Rules = append(c.situation.Rules, always...)
	c.tools, err = tools.New([]string{"run_bash"})
	return c, notices, err
}

// A Proposal is a command as a model would ask for it.
type Proposal struct {
	Command     string `json:"command"`
	Network     bool   `json:"network"`
	Unsandboxed bool   `json:"unsandboxed"`
}

// Check returns the policy's decision. A command that the tool would refuse counts as denied.
func (c *Checker) Check(proposal Proposal) policy.Decision {
	if strings.TrimSpace(proposal.Command) == "" {
		return policy.Decision{Verdict: policy.Deny, Reason: "the command is empty"}
	}
	args, _ := json.Marshal(proposal) // Strings and booleans always encode.
	action, err := c.tools.Prepare(c.env, chat.Call{Name: "run_bash", Args: string(args)})
	if err != nil {
		return policy.Decision{Verdict: policy.Deny, Reason: err.Error()}
	}
	d := policy.Decide(action.Effects, c.situation)
	switch {
	case d.Reason != "":
	case action.Effects.Command.ReadOnly:
		d.Reason = "it only reads, and runs where the project is read-only"
	default:
		d.Reason = string(c.situation.Mode) + " mode runs such a command unasked"
	}
	return d
}

// protectedPaths is the guard of a project in which no command will run.
type protectedPaths []string

func (p protectedPaths) Protected() []string { return p }
func (protectedPaths) View() sandbox.View    { return sandbox.View{} }
