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

// A DryRun says what would happen to a command in a new session. It runs nothing.
type DryRun struct {
	tools     tools.Set
	env       *tools.Env
	situation policy.Situation
}

// NewDryRun returns a dry run for the project's settings, sandbox and standing rules.
func (p *Project) NewDryRun(ctx context.Context) (_ *DryRun, notices []string, _ error) {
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

	d := &DryRun{
		env:       &tools.Env{Workspace: p.Workspace, Guard: protectedPaths(survey.Protected), Shell: p.shell(set, box, nil)},
		situation: gate.SituationOf(set, box),
	}
	d.situation.Rules = append(d.situation.Rules, always...)
	d.tools, err = tools.New([]string{"run_bash"})
	return d, notices, err
}

// A Proposal is a command as a model would ask for it.
type Proposal struct {
	Command     string `json:"command"`
	Network     bool   `json:"network"`
	Unsandboxed bool   `json:"unsandboxed"`
}

// Judge returns the policy's decision. A command that the tool would refuse counts as denied.
func (d *DryRun) Judge(proposal Proposal) policy.Decision {
	if strings.TrimSpace(proposal.Command) == "" {
		return policy.Decision{Verdict: policy.Deny, Reason: "the command is empty"}
	}
	args, _ := json.Marshal(proposal) // Strings and booleans always encode.
	action, err := d.tools.Prepare(d.env, chat.Call{Name: "run_bash", Args: string(args)})
	if err != nil {
		return policy.Decision{Verdict: policy.Deny, Reason: err.Error()}
	}
	decision := policy.Decide(action.Effects, d.situation)
	switch {
	case decision.Reason != "":
	case action.Effects.Command.ReadOnly:
		decision.Reason = "it only reads, and runs where the project is read-only"
	default:
		decision.Reason = string(d.situation.Mode) + " mode runs such a command unasked"
	}
	return decision
}

// protectedPaths is the guard of a project in which no command will run.
type protectedPaths []string

func (p protectedPaths) Protected() []string { return p }
func (protectedPaths) View() sandbox.View    { return sandbox.View{} }
