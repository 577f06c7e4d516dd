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
	// needs are the rights that standing rules must all grant for the call to run
	// unasked. If there are none, no rule can allow it.
	needs []Rule
	// lift is the setting that lifts a prohibition.
	lift string
	// unconfined reports a command that would run with no sandbox.
	unconfined bool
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
		return []concern{{class: classProhibited, reason: e.Outside + " is outside the project"}}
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
	all := []concern{{class: classSelectionEdit, reason: "it edits the project"}}
	for _, e := range edits {
		all[0].needs = append(all[0].needs, Rule{Tool: e.Tool})
		switch {
		case e.Deletes: // as rm would be judged
			all[0].class, all[0].reason = classSandboxed, "it deletes a file"
		case !e.Selected && all[0].class == classSelectionEdit:
			all[0].class = classEdit
		}
		if e.Protected {
			all = append(all, protected(e.Path))
		}
		if e.Exposes {
			all = append(all, concern{class: classDangerous, reason: "a secret in " + e.Path + " would no longer be recognised, so a later session could read it"})
		}
		if e.Empties {
			all = append(all, concern{class: classDangerous, reason: "it empties " + e.Path})
		}
	}
	return all
}

func protected(path string) concern {
	return concern{class: classDangerous, reason: path + " is protected: it can make other programs run code, or steer Belay"}
}

func offlineConcern() concern {
	return concern{class: classProhibited, reason: "the network is switched off", lift: "--network ask"}
}

func fetchConcern(address string, s Situation) concern {
	if s.Network == NetworkNone {
		return offlineConcern()
	}
	u, err := url.Parse(address)
	if err == nil {
		err = CheckURL(u)
	}
	if err != nil {
		return concern{class: classProhibited, reason: err.Error()}
	}
	return concern{class: classFetch, reason: "it uses the network", needs: []Rule{{Host: hostOf(u)}}}
}

func remoteConcern(call *Remote, s Situation) concern {
	c := concern{class: classExternal, reason: "it calls an MCP server, which can reach outside the sandbox", needs: []Rule{{Tool: call.Tool, Version: call.Version}}}
	if call.Reads {
		c.class = classFetch
	}
	if slices.ContainsFunc(s.Rules, func(r Rule) bool { return r.Tool == call.Tool }) && !c.coveredBy(s.Rules) {
		c.reason = "the tool's description has changed since you allowed it"
	}
	return c
}

// explain fills in a decision from the concerns that led to its verdict.
func (d *Decision) explain(deciding []concern, mode Mode) {
	if c := deciding[0]; c.class == classProhibited {
		d.Reason, d.Hard, d.Lift = c.reason, true, c.lift
		return
	}
	var reasons []string
	for _, c := range deciding {
		reasons = append(reasons, c.reason)
	}
	d.Reason = strings.Join(reasons, "; ")
	if d.Verdict == Deny {
		d.Reason = fmt.Sprintf("%s, which %s mode does not allow", d.Reason, mode)
		return
	}

	var lifts []string
	if len(deciding) == 1 {
		var flags []string
		for _, need := range deciding[0].needs {
			rule := need.generalised()
			if flag := rule.Flag(); !slices.Contains(flags, flag) {
				d.Rules, flags = append(d.Rules, rule), append(flags, flag)
			}
		}
		if len(flags) > 0 && !slices.ContainsFunc(deciding[0].needs, Rule.flagWouldFail) {
			lifts = append(lifts, strings.Join(flags, " "))
		}
	}
	for _, m := range Modes() {
		if slices.ContainsFunc(deciding, func(c concern) bool { return c.class.verdictIn(m) != Allow }) {
			continue
		}
		lift := "--mode " + string(m)
		if slices.ContainsFunc(deciding, func(c concern) bool { return c.unconfined }) { // Nothing would hold the command in.
			lift = "--mode auto once a sandbox works (`belay doctor` gives the step)"
		}
		lifts = append(lifts, lift)
		break
	}
	d.Lift = strings.Join(lifts, " or ")
}
