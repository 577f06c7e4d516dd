package policy

import (
	"fmt"
	"net/url"
	"slices"
	"strings"
)

// A concern is one way in which a call does more than read.
type concern struct {
	class  class
	reason string
	// needs are the rights for which a standing rule must exist, each of them, to
	// settle an ask. With none, no rule does.
	needs []Rule
	// lift is the setting that lifts a prohibition.
	lift string
}

func (c concern) coveredBy(rules []Rule) bool {
	for _, need := range c.needs {
		if !slices.ContainsFunc(rules, func(r Rule) bool { return r.covers(need) }) {
			return false
		}
	}
	return len(c.needs) > 0
}

func concernsOf(e Effects, s Situation) []concern {
	switch {
	case e.Outside != "":
		return []concern{{class: prohibited, reason: e.Outside + " is outside the project"}}
	case len(e.Edits) > 0:
		return editConcerns(e.Edits)
	case e.Command != nil:
		return commandConcerns(e.Command, s)
	case e.URL != "":
		return []concern{fetchConcern(e.URL, s)}
	case e.Remote != nil:
		return []concern{remoteConcern(e.Remote, s)}
	}
	return nil
}

func editConcerns(edits []Edit) []concern {
	all := []concern{{class: selected, reason: "it edits the project"}}
	for _, e := range edits {
		all[0].needs = append(all[0].needs, Rule{Tool: e.Tool})
		switch {
		case e.Deletes: // as rm would be judged
			all[0].class, all[0].reason = contained, "it deletes a file"
		case !e.Selected && all[0].class == selected:
			all[0].class = editing
		}
		if e.Protected {
			all = append(all, protected(e.Path))
		}
		if e.Exposes {
			all = append(all, concern{class: dangerous, reason: "a secret in " + e.Path + " would no longer be recognised, so a later session could read it"})
		}
		if e.Empties {
			all = append(all, concern{class: dangerous, reason: "it empties " + e.Path})
		}
	}
	return all
}

func protected(path string) concern {
	return concern{class: dangerous, reason: path + " is protected: it can make other programs run code, or steer Belay"}
}

func offline() concern {
	return concern{class: prohibited, reason: "the network is switched off", lift: "--network ask"}
}

func fetchConcern(address string, s Situation) concern {
	if s.Network == NetworkNone {
		return offline()
	}
	u, err := url.Parse(address)
	if err == nil {
		err = CheckURL(u)
	}
	if err != nil {
		return concern{class: prohibited, reason: err.Error()}
	}
	return concern{class: fetching, reason: "it uses the network", needs: []Rule{{Host: hostOf(u)}}}
}

func remoteConcern(call *Remote, s Situation) concern {
	c := concern{class: reaching, reason: "it calls an MCP server, which is outside the sandbox", needs: []Rule{{Tool: call.Tool, Version: call.Version}}}
	if slices.ContainsFunc(s.Rules, func(r Rule) bool { return r.Tool == call.Tool }) && !c.coveredBy(s.Rules) {
		c.reason = "the tool's description has changed since you allowed it"
	}
	return c
}

func commandConcerns(c *Command, s Situation) []concern {
	r := c.Report
	if r.Denied != "" {
		denied := concern{class: prohibited, reason: r.Denied}
		if r.Program != "" {
			denied.lift = "denied-programs in your own config.toml"
		}
		return []concern{denied}
	}
	if s.Network == NetworkNone && (c.Network || c.Unsandboxed) {
		return []concern{offline()}
	}

	rights := Rule{Network: c.Network && s.Network != NetworkBridge, Git: c.GitWrite(), NoSandbox: !s.Sandboxed}
	run := concern{class: contained, reason: "it runs a command"}
	if reasons := rights.reach(); len(reasons) > 0 {
		run = concern{class: reaching, reason: "it " + strings.Join(reasons, " and ")}
	}
	// What a page said may be behind a network command, so a rule stops counting.
	stale := s.Tainted && (rights.Network || rights.NoSandbox)
	if !r.Opaque && !stale {
		for _, words := range r.Commands {
			if c.GitWrite() && words[0] != "git" {
				continue // a cd or an echo, which has no use for the right
			}
			rights.Command = words
			run.needs = append(run.needs, rights)
		}
	}

	all := []concern{run}
	if r.Computed {
		all = append(all, concern{class: drifting, reason: "what it runs is not known until it runs"})
	}
	if r.Destructive != "" {
		all = append(all, concern{class: dangerous, reason: r.Destructive})
	}
	if c.Protected != "" {
		all = append(all, protected(c.Protected))
	}
	if c.Unsandboxed {
		all = append(all, concern{class: dangerous, reason: "it runs outside the sandbox, with your files and keys in reach"})
	}
	return all
}

// explain fills in a decision from the concerns that led to its verdict.
func (d *Decision) explain(open []concern, mode Mode) {
	if c := open[0]; c.class == prohibited {
		d.Reason, d.Hard, d.Lift = c.reason, true, c.lift
		return
	}
	var reasons []string
	for _, c := range open {
		reasons = append(reasons, c.reason)
	}
	d.Reason = strings.Join(reasons, "; ")
	if d.Verdict == Deny {
		d.Reason = fmt.Sprintf("%s, which %s mode does not allow", d.Reason, mode)
		return
	}

	var lifts []string
	if len(open) == 1 {
		var flags []string
		for _, need := range open[0].needs {
			rule := need.generalised()
			if flag := rule.Flag(); !slices.Contains(flags, flag) {
				d.Rules, flags = append(d.Rules, rule), append(flags, flag)
			}
		}
		if len(flags) > 0 && !slices.ContainsFunc(open[0].needs, Rule.defiesFlag) {
			lifts = append(lifts, strings.Join(flags, " "))
		}
	}
	for _, m := range Modes() {
		if !slices.ContainsFunc(open, func(c concern) bool { return c.class.in(m) != Allow }) {
			lifts = append(lifts, "--mode "+string(m))
			break
		}
	}
	d.Lift = strings.Join(lifts, " or ")
}
