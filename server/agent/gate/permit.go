package gate

import (
	"context"
	"slices"
	"strings"

	"belay/internal/audit"
	"belay/internal/chat"
	"belay/internal/config"
	"belay/internal/policy"
	"belay/sandbox"
	"belay/server/agent/user"
	"belay/tools"
)

// permit returns nil if a call may run, and otherwise what to tell the model. Nothing
// runs unless its decision is on record.
func (g *Gate) permit(ctx context.Context, inv *invocation) error {
	inv.mode = g.Mode()
	situation, err := g.situationFor(inv.action.Effects)
	if err != nil {
		return err
	}
	d := policy.Decide(inv.action.Effects, situation)
	inv.verdict, inv.rules = d.Verdict, situation.Rules
	if len(d.Drift) > 0 {
		g.Record.Log("intent_drift_suspected", audit.Fields{"call": inv.call.ID, "terms": d.Drift})
	}
	request := user.Request{
		Why: d.Reason, Lift: d.Lift,
		Audit: audit.Fields{"call": inv.call.ID, "tool": inv.call.Name, "arguments": inv.call.Args, "policy": d.Verdict.String()},
	}
	if d.Verdict == policy.Deny {
		if d.Hard && d.Lift != "" {
			g.User.NotifyDenied(d.Reason + ". The setting that lifts this is " + d.Lift)
		}
		return g.User.Audit(request, "", user.Denial(d.Reason))
	}
	if err := g.approvePlan(ctx, inv.action); err != nil {
		return g.User.Audit(request, "plan not approved", err)
	}
	if d.Verdict == policy.Allow {
		return g.User.Audit(request, "", nil)
	}

	request.Ask = askAbout(inv, d)
	answer, err := g.User.Permit(ctx, request)
	if err != nil {
		return err
	}
	g.Excuse(d.Drift)
	return g.grant(answer, d.Rules)
}

// permitAgain covers a call that has waited since it was permitted. Meanwhile the user
// may have chosen a stricter mode.
func (g *Gate) permitAgain(ctx context.Context, inv *invocation) error {
	for !inv.own && inv.mode != g.Mode() {
		inv.mode = g.Mode()
		d, err := g.decide(inv.action.Effects)
		if err == nil && d.Verdict != policy.Allow && d.Verdict != inv.verdict {
			err = g.permit(ctx, inv)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// needsNoAsk reports whether an action will be allowed without a word to the user.
func (g *Gate) needsNoAsk(action tools.Action) bool {
	d, err := g.decide(action.Effects)
	return err == nil && d.Verdict == policy.Allow && !g.awaitsPlan(action)
}

// decide puts an action's effects to the policy.
func (g *Gate) decide(effects policy.Effects) (policy.Decision, error) {
	situation, err := g.situationFor(effects)
	return policy.Decide(effects, situation), err
}

// situationFor returns the session's situation, with the rules that could matter to some effects.
func (g *Gate) situationFor(effects policy.Effects) (situation policy.Situation, err error) {
	situation = SituationOf(g.Settings, g.Sandbox)
	situation.Mode, situation.Excused, situation.Tainted = g.Mode(), g.Record.Excused, g.Record.Tainted
	if effects.Acts() {
		situation.Rules, err = g.rules()
	}
	if err == nil && effects.Remote != nil {
		err = g.pinVersions(situation.Rules, effects.Remote)
	}
	return situation, err
}

// SituationOf returns the situation of a new session, with the rules that its settings give.
func SituationOf(set config.Settings, box *sandbox.Sandbox) policy.Situation {
	situation := policy.Situation{
		Mode: set.Mode, Network: set.Network, Sandboxed: box.Kind() != sandbox.None, Confined: box.Confined(),
		Strict: set.Strict, OwnDenials: set.DeniedPrograms != nil, Unmasked: set.UnmaskDotenv,
	}
	for _, r := range set.Allow {
		r.NoSandbox = r.NoSandbox || set.Sandbox == string(sandbox.None) // The user chose both.
		situation.Rules = append(situation.Rules, r)
	}
	return situation
}

// rules returns the standing rules in force. They are read for each action, so a rule
// that is revoked elsewhere is gone.
func (g *Gate) rules() ([]policy.Rule, error) {
	always, err := g.Env.Memory.Store.Rules(g.Project)
	return slices.Concat(SituationOf(g.Settings, g.Sandbox).Rules, g.Record.Rules, always), err
}

// pinVersions ties the rules that the user wrote for an MCP tool to the version at which
// they first applied, so that a change to the tool voids them.
func (g *Gate) pinVersions(rules []policy.Rule, call *policy.Remote) (err error) {
	for i, r := range rules {
		if err == nil && r.Tool == call.Tool && r.Version == "" {
			rules[i].Version, err = g.Dirs.PinVersion(g.Project, call.Tool, call.Version)
		}
	}
	return err
}

// askAbout returns what the user is shown of a call that needs their permission.
func askAbout(inv *invocation, d policy.Decision) chat.Ask {
	ask := chat.Ask{Title: inv.action.Title, Reason: "Belay asks because " + d.Reason + ".", CallID: inv.call.ID, Edits: inv.action.Edits}
	switch e := inv.action.Effects; {
	case e.Command != nil:
		ask.Title, ask.Detail = "Run a command", e.Command.Script
	case e.Remote != nil:
		ask.Detail = e.Remote.Arguments
	case e.URL != "":
		ask.Title, ask.Detail = "Fetch a page", e.URL
	default:
		ask.Detail, ask.Diff = inv.action.Diff, true
	}
	if len(d.Rules) > 0 {
		ask.Options = user.StandingOptions()
		ask.Reason += " A standing answer covers: " + policy.FormatRules(d.Rules) + "."
	}
	return ask
}

// grant makes rules stand, for as long as an answer says.
func (g *Gate) grant(answer string, rules []policy.Rule) error {
	switch answer {
	case chat.AllowSession:
		g.Record.Rules = policy.AddRules(g.Record.Rules, rules)
	case chat.AllowAlways:
		return g.Env.Memory.Store.ChangeRules(g.Project, func(have []policy.Rule) []policy.Rule { return policy.AddRules(have, rules) })
	}
	return nil
}

func (g *Gate) awaitsPlan(action tools.Action) bool {
	return g.Settings.ApprovePlan && !g.planApproved && (action.Effects.Acts() || action.Jobs != nil)
}

// approvePlan waits for approval before the turn's first action, if the settings say so.
func (g *Gate) approvePlan(ctx context.Context, action tools.Action) error {
	if !g.awaitsPlan(action) {
		return nil
	}
	var lastSaid string
	for _, e := range g.Record.Entries {
		if e.Turn == g.Record.Turns && e.Role == chat.Assistant && e.Text != "" {
			lastSaid = e.Text
		}
	}
	plan := strings.TrimSpace(lastSaid + "\n" + tools.FormatTodos(g.Record.Todos) + "First step: " + action.Title)
	_, err := g.User.Permit(ctx, user.Request{
		Ask: chat.Ask{Title: "Approve the plan", Detail: plan}, Why: "the plan must be approved", Lift: "--approve-plan=false",
	})
	g.planApproved = err == nil
	return err
}

// Excuse tells the policy of sensitive terms that the user has typed or allowed.
func (g *Gate) Excuse(terms []string) {
	all := slices.Concat(g.Record.Excused, terms)
	slices.Sort(all)
	g.Record.Excused = slices.Compact(all)
}
