package agent

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"belay/internal/config"
	"belay/internal/policy"
)

// rules lists the standing rules, the project's and then the session's, or
// revokes one by its number in that list.
func (inv *invocation) rules(ctx context.Context) (string, error) {
	always, err := inv.store.Rules(inv.workspace.Root())
	if err != nil {
		return "", err
	}
	_, state, _ := inv.subject() // with no session, there are only the project's
	all := slices.Concat(always, state.Rules)

	if inv.arg == "" {
		var lines []string
		for i, r := range all {
			scope := "this session"
			if i < len(always) {
				scope = "this project"
			}
			lines = append(lines, fmt.Sprintf("%d. %s (%s)", i+1, r, scope))
		}
		return cmp.Or(strings.Join(lines, "\n"), "There is no standing rule."), nil
	}

	which, ok := strings.CutPrefix(inv.arg, "revoke ")
	which = strings.TrimSpace(which)
	if n, _ := strconv.Atoi(which); ok && 1 <= n && n <= len(all) {
		all = all[n-1 : n]
	} else if !ok || which != "all" {
		return "", config.Errorf("to revoke a rule, give `revoke` and its number in the list, or `revoke all`")
	}
	without := func(rules []policy.Rule) []policy.Rule {
		return slices.DeleteFunc(rules, func(r policy.Rule) bool { return hasRule(all, r) })
	}
	done := "Revoked " + cmp.Or(joinRules(all), "nothing") + "."
	if err := inv.store.ChangeRules(inv.workspace.Root(), without); err != nil || len(without(slices.Clone(state.Rules))) == len(state.Rules) {
		return done, err
	}
	return inv.change(ctx, func(h *held) (string, error) {
		h.Rules = without(h.Rules)
		return done, h.commit()
	})
}

func hasRule(rules []policy.Rule, r policy.Rule) bool {
	return slices.ContainsFunc(rules, func(have policy.Rule) bool { return have.String() == r.String() })
}

func withRules(rules, more []policy.Rule) []policy.Rule {
	for _, r := range more {
		if !hasRule(rules, r) {
			rules = append(rules, r)
		}
	}
	return rules
}

func joinRules(rules []policy.Rule) string {
	names := make([]string, len(rules))
	for i, r := range rules {
		names[i] = "`" + r.String() + "`"
	}
	return strings.Join(names, ", ")
}
