package policy

import (
	"net/netip"
	"slices"
	"strings"
)

// A Connection is a running command's attempt to reach beyond the sandbox.
type Connection struct {
	To Target
	// Private is set once the host has been allowed by its name, and has turned out to have this address.
	Private    netip.Addr
	Command    *Command
	Registries Registries
	// Answered are the rules that the user has allowed for this command alone.
	Answered []Rule
}

// A ConnectionDecision is the verdict on a [Connection].
type ConnectionDecision struct {
	// Decision's Rules are set only if a standing answer would spare the next such ask.
	Decision
	// Covers is what the answer to an ask is about, and IsRegistry says that these are package registries.
	Covers     []Rule
	IsRegistry bool
	// MayBePrivate reports that the host's address need not be public.
	MayBePrivate bool
}

// DecideConnection judges a connection by the name of its host. Nothing may be looked up
// before that, as a lookup itself carries data out. [CheckDial] then judges the address.
func DecideConnection(c Connection, s Situation) (d ConnectionDecision) {
	decided := func(v Verdict, reason string) ConnectionDecision {
		d.Verdict, d.Reason = v, reason
		return d
	}
	if err := c.To.checkNever(); err != nil {
		return decided(Deny, err.Error())
	}

	// The command was let through as one that stays inside. Now it is held to all that
	// it would have met by asking for the network.
	online := *c.Command
	online.Network = true
	withNetwork := Decide(Effects{Command: &online}, s)
	if withNetwork.Verdict == Deny {
		return decided(Deny, withNetwork.Reason)
	}

	d.MayBePrivate = slices.Contains(NamedPorts(slices.Concat(s.Rules, c.Answered)), c.To) || c.Registries.has(c.To)
	private := c.To.looksPrivate() || c.Private.IsValid()
	privateWithoutRule := private && !d.MayBePrivate
	// A command that probes the user's network gets no ask for each address.
	mayAsk := (c.To == Target{Localhost, c.Command.HostPort} || c.Private.IsValid()) && s.Mode != Skip
	switch {
	case privateWithoutRule && !mayAsk:
		d.Lift = c.To.Rule().Flag()
		return decided(Deny, "it is not a public host")
	case privateWithoutRule:
	case c.To.coveredBy(c.Answered):
		return decided(Allow, "the user allowed it for this command")
	case withNetwork.Verdict == Allow:
		return decided(Allow, "the command could have had the whole network")
	}

	var doubts []string
	if s.Tainted {
		doubts = append(doubts, "the session has read an external document")
	}
	if d.Drift = withNetwork.Drift; len(d.Drift) > 0 {
		doubts = append(doubts, driftConcern(d.Drift).reason)
	}
	if c.Command.Report.Computed {
		doubts = append(doubts, "what it runs was not known until it ran")
	}
	if doubts == nil && !privateWithoutRule && c.To.coveredBy(s.Rules) {
		return decided(Allow, "a standing rule covers it")
	}

	if !privateWithoutRule {
		d.Covers = c.Registries.rulesToGrantWith(c.To)
	}
	switch d.IsRegistry = d.Covers != nil; {
	case d.IsRegistry:
	case private:
		d.Covers = []Rule{c.To.Rule()}
	default:
		d.Covers = []Rule{{Host: c.To.Host}}
	}
	if doubts == nil {
		var flags []string
		for _, r := range d.Covers {
			flags = append(flags, r.Flag())
		}
		d.Rules, d.Lift = d.Covers, strings.Join(flags, " ")
	} else if !privateWithoutRule {
		d.Lift = "--mode " + string(Skip)
	}
	what := "a command connects to " + c.To.String()
	if c.Private.IsValid() {
		what += ", at the private address " + c.Private.String()
	}
	return decided(Ask, strings.Join(append([]string{what}, doubts...), "; "))
}
