package agent

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"belay/internal/audit"
	"belay/internal/chat"
	"belay/internal/policy"
	"belay/sandbox"
	"belay/tools"
)

// permit returns nil if an action may run, and otherwise what to tell the model.
// Nothing runs unless its decision is on record.
func (t *turn) permit(ctx context.Context, call chat.Call, action tools.Action) error {
	situation, err := t.situation(action.Effects)
	if err != nil {
		return err
	}
	d := policy.Decide(action.Effects, situation)
	if len(d.Drift) > 0 {
		t.stored.record("intent_drift_suspected", audit.Fields{"call": call.ID, "terms": d.Drift})
	}

	var answer string
	var refusal error
	if d.Verdict != policy.Deny && action.Effects.Acts() {
		refusal = t.approvePlan(ctx, action)
	}
	switch {
	case refusal != nil:
		answer = "plan not approved"
	case d.Verdict == policy.Deny:
		refusal = t.deny(d)
	case d.Verdict == policy.Ask:
		answer, refusal = t.askPermission(ctx, call, action, d)
	}

	t.stored.record("permission_decision", audit.Fields{
		"call": call.ID, "tool": call.Name, "arguments": call.Args,
		"policy": d.Verdict.String(), "reason": d.Reason, "answer": answer, "allowed": refusal == nil,
	})
	return cmp.Or(t.stored.log.Err(), refusal)
}

func (t *turn) situation(e policy.Effects) (policy.Situation, error) {
	s := policy.Situation{
		Mode: t.set.Mode, Network: t.set.Network, Sandboxed: t.sandbox.Kind() != sandbox.None,
		Excused: t.stored.Excused, Tainted: t.stored.Tainted,
	}
	if !e.Acts() {
		return s, nil
	}
	var err error
	if s.Rules, err = t.rules(); err == nil && e.Remote != nil {
		err = t.pin(s.Rules, e.Remote)
	}
	return s, err
}

// rules returns the standing rules in force. They are read for each action, so a
// rule that is revoked elsewhere is gone.
func (t *turn) rules() (rules []policy.Rule, err error) {
	for _, r := range t.set.Allow {
		r.NoSandbox = r.NoSandbox || t.set.Sandbox == string(sandbox.None) // the user chose both
		rules = append(rules, r)
	}
	always, err := t.store.Rules(t.workspace.Root())
	return slices.Concat(rules, t.stored.Rules, always), err
}

func (t *turn) deny(d policy.Decision) error {
	if d.Hard && d.Lift != "" {
		t.notice("Denied: %s. The setting that lifts this is %s.", d.Reason, d.Lift)
	}
	return denial(d.Reason)
}

// askPermission puts an action to the user, and returns their answer in a word.
func (t *turn) askPermission(ctx context.Context, call chat.Call, action tools.Action, d policy.Decision) (string, error) {
	ask := chat.Ask{Title: action.Title, Reason: "Belay asks because " + d.Reason + ".", Options: allowOrDeny(), CallID: call.ID, Edits: action.Edits}
	switch e := action.Effects; {
	case e.Command != nil:
		ask.Title, ask.Detail = "Run a command", e.Command.Script
	case e.Remote != nil:
		ask.Detail = e.Remote.Arguments
	case e.URL != "":
		ask.Title, ask.Detail = "Fetch a page", e.URL
	default:
		ask.Detail, ask.Diff = action.Diff, true
	}
	if len(d.Rules) > 0 {
		ask.Options = []string{chat.Allow, chat.AllowSession, chat.AllowAlways, chat.Deny}
		ask.Reason += " A standing answer covers: " + joinRules(d.Rules) + "."
	}

	answer, err := t.decide(ctx, ask, d.Reason, d.Lift)
	if err != nil {
		return answer, err
	}
	t.excuse(d.Drift)
	return answer, t.grant(answer, d.Rules)
}

// grant makes rules stand, for as long as an answer says.
func (t *turn) grant(answer string, rules []policy.Rule) error {
	switch answer {
	case chat.AllowSession:
		t.stored.Rules = withRules(t.stored.Rules, rules)
	case chat.AllowAlways:
		return t.store.ChangeRules(t.workspace.Root(), func(have []policy.Rule) []policy.Rule { return withRules(have, rules) })
	}
	return nil
}

// approvePlan waits for approval before the turn's first action, if that is set.
func (t *turn) approvePlan(ctx context.Context, first tools.Action) error {
	if !t.set.ApprovePlan || t.planApproved {
		return nil
	}
	var said string // by the model, in this turn
	for _, e := range t.stored.Entries {
		if e.Turn == t.stored.Turns && e.Role == chat.Assistant && e.Text != "" {
			said = e.Text
		}
	}
	plan := strings.TrimSpace(said + "\n" + tools.FormatTodos(t.stored.Todos) + "First step: " + first.Title)
	_, err := t.decide(ctx, chat.Ask{Title: "Approve the plan", Detail: plan, Options: allowOrDeny()},
		"the plan must be approved", "--approve-plan=false")
	t.planApproved = err == nil
	return err
}

func (t *turn) excuse(terms []string) {
	t.stored.Excused = append(t.stored.Excused, terms...)
	slices.Sort(t.stored.Excused)
	t.stored.Excused = slices.Compact(t.stored.Excused)
}
