package command

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"belay/internal/chat"
	"belay/internal/config"
	"belay/internal/model"
	"belay/internal/policy"
	"belay/server/agent"
)

func (c *call) mode(context.Context) (string, error) {
	set, _, err := c.agent.Settings()
	if c.arg != "" {
		var s *agent.Session
		s, err = c.agent.Session(c.sessionID)
		if err == nil {
			set.Mode, err = s.SetMode(c.arg)
		}
	}
	c.reply.Mode = string(set.Mode)
	return fmt.Sprintf("The mode is %s.", set.Mode), err
}

func (c *call) model(ctx context.Context) (string, error) {
	if c.arg == "" {
		return c.listModels(ctx)
	}
	set, _, err := c.agent.Settings()
	if err != nil {
		return "", err
	}
	s, err := c.agent.Session(c.sessionID)
	if err != nil {
		return "", err
	}
	// On its own, a built-in provider's name may well be a model's, as "mistral" is.
	provider, name := nextWord(c.arg)
	provider = strings.ToLower(provider)
	if set.Providers[provider] == nil && (name == "" || !slices.Contains(model.Providers(), provider)) {
		provider, name = "", c.arg
	}
	c.reply.Model, err = s.SetModel(ctx, provider, name)
	return fmt.Sprintf("The model is %s.", c.reply.Model), err
}

func (c *call) listModels(ctx context.Context) (string, error) {
	choice, err := c.agent.Models(ctx)
	if err != nil {
		return "", err
	}
	var providers string
	if len(choice.Providers) > 0 {
		providers = "\nYour providers: " + strings.Join(choice.Providers, ", ")
	}
	if choice.Current == "" {
		return "", config.Errorf("%s%s", choice.Fault, providers)
	}
	c.reply.Model = choice.Current
	list := "Its server has: " + strings.Join(choice.Models, ", ")
	if len(choice.Models) == 0 {
		list = strings.TrimSpace("Its server lists no models. " + choice.Fault)
	}
	return fmt.Sprintf("The model is %s.\n%s%s", choice.Current, list, providers), nil
}

// Rules lists the standing rules or, given `revoke` and a number or `all`, revokes some.
func Rules(ctx context.Context, a *agent.Agent, args []string) agent.Outcome {
	c := &call{agent: a, arg: strings.Join(args, " "), reply: chat.Event{Command: "/rules"}}
	return c.report(c.rules(ctx))
}

func (c *call) rules(ctx context.Context) (string, error) {
	store, root := c.agent.Store, c.agent.Workspace.Root()
	always, err := store.Rules(root)
	if err != nil {
		return "", err
	}
	_, state, _ := c.find() // Without a session, there are only the project's rules.
	all := slices.Concat(always, state.Rules)

	if c.arg == "" {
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

	verb, which := nextWord(c.arg)
	switch n, _ := strconv.Atoi(which); {
	case verb == "revoke" && 1 <= n && n <= len(all):
		all = all[n-1 : n]
	case verb != "revoke" || which != "all":
		return "", config.Errorf("to revoke a rule, give `revoke` and its number in the list, or `revoke all`")
	}
	done := "Revoked " + cmp.Or(policy.FormatRules(all), "nothing") + "."
	err = store.ChangeRules(root, func(rules []policy.Rule) []policy.Rule { return policy.RemoveRules(rules, all) })
	if err != nil || !slices.ContainsFunc(state.Rules, func(r policy.Rule) bool { return policy.HasRule(all, r) }) {
		return done, err
	}
	return c.withStoredSession(func(s *agent.Session) (string, error) { return done, s.Revoke(ctx, all) })
}
