package policy

import (
	"slices"
	"strings"

	"belay/internal/policy/shell"
)

// isContained reports whether the kernel keeps a command to the project, where undo covers
// what it does. After an external document has been read, no command gets that credit.
func (c *Command) isContained(s Situation) bool {
	online := c.Network || s.Network == NetworkBridge && !c.ReadOnly
	return s.Confined && !s.Strict && !s.Tainted && !online && !c.Unsandboxed && !c.GitWrite()
}

func commandConcerns(c *Command, s Situation) []concern {
	r, contained := c.Report, c.isContained(s)
	if r.Denied != "" && (!r.HarmlessIfContained || !contained) {
		denied := concern{class: classProhibited, reason: r.Denied}
		if r.Program != "" {
			denied.lift = "denied-programs in your own config.toml"
		}
		return []concern{denied}
	}
	if s.Network == NetworkNone && (c.Network || c.Unsandboxed || c.HostPort != 0) {
		return []concern{offlineConcern()}
	}
	if c.HostPort != 0 && s.Strict && s.Confined && s.Network == NetworkAsk && !c.Network && !c.Unsandboxed {
		return []concern{{class: classProhibited, reason: "host_port does not work under the setting strict; ask for the network instead"}}
	}
	if c.ReadOnly {
		return nil
	}

	all := []concern{runConcern(c, s)}
	// A computed name could be one from the user's own list of denied programs.
	if r.Computed && (!contained || s.OwnDenials) {
		all = append(all, concern{class: classSuspicious, reason: "what it runs is not known until it runs"})
	}
	if r.Destructive != "" {
		all = append(all, concern{class: classDangerous, reason: r.Destructive})
	}
	if c.Protected != "" {
		all = append(all, protected(c.Protected))
	}
	if c.Unsandboxed {
		all = append(all, concern{class: classDangerous, reason: "it runs outside the sandbox, with your files and keys in reach"})
	}
	return all
}

// runConcern is the concern that every command raises, unless it only reads.
func runConcern(c *Command, s Situation) concern {
	rights := Rule{
		Network:   c.Network && s.Network != NetworkBridge,
		Git:       c.GitWrite() || len(c.Report.Restores) > 0 && !c.isContained(s),
		NoSandbox: !s.Sandboxed,
	}
	run := concern{class: classSandboxed, reason: "it runs a command"}
	if reasons := rights.externalAccess(); len(reasons) > 0 {
		run = concern{class: classExternal, reason: "it " + strings.Join(reasons, " and "), unconfined: rights.NoSandbox}
	}
	if len(c.GitHosts) > 0 && !c.Network {
		run.reason += ", and may connect to " + strings.Join(c.GitHosts, " and ")
	}
	// An external document may have prompted this command, so standing rules do not apply.
	ignoreRules := s.Tainted && (rights.Network || rights.NoSandbox)
	ignoreRules = ignoreRules || c.GitWrite() && c.Report.GitRunsOthers
	if !c.Report.Opaque && !c.Report.Computed && !ignoreRules {
		run.needs = neededRules(c, rights, s)
	}
	return run
}

// neededRules returns a rule, with the line's rights, for each of its commands that needs one.
func neededRules(c *Command, rights Rule, s Situation) []Rule {
	var asWritten, essential []Rule
	hasRights := len(rights.externalAccess()) > 0 || s.Network == NetworkBridge || !s.Confined
	for _, words := range c.Report.Commands {
		if c.GitWrite() && (words[0] == "cd" || words[0] == "echo") {
			continue // It has no use for the right.
		}
		need := rights
		need.Command = words
		asWritten = append(asWritten, need)
		if !slices.ContainsFunc(s.Rules, func(r Rule) bool { return r.covers(need) }) {
			need.Command = shell.WithoutHarmlessPrefix(words, hasRights)
		}
		if !c.Report.IsCompanion(need.Command, s.Confined, hasRights) {
			essential = append(essential, need)
		}
	}
	if s.Strict || len(essential) == 0 {
		return asWritten
	}
	return essential
}

// containedTerms returns the sensitive terms that are no cause to ask about a contained
// command. Curl is allowed only for the loopback, undo covers a removal, and secrets are masked.
func containedTerms(c *Command, s Situation) []string {
	terms := []string{"curl"}
	if !c.RemovesPackages {
		terms = append(terms, "rm -rf")
	}
	if !s.Unmasked {
		terms = append(terms, ".env")
	}
	return terms
}
