// Package policy decides whether a tool call runs, asks or is denied. It is a
// pure function of the call's resolved effects, the mode and the standing rules:
// it does no I/O, and knows nothing of tools, sessions or sandboxes.
package policy

import (
	"slices"

	"belay/internal/policy/shell"
)

// A Mode says how much the agent may do unasked.
type Mode string

// The modes.
const (
	Plan        Mode = "plan"
	Default     Mode = "default"
	AcceptEdits Mode = "acceptEdits"
	Auto        Mode = "auto"
	Skip        Mode = "dangerouslySkipPermissions"
)

// Modes lists the modes, strictest first.
func Modes() []Mode { return []Mode{Plan, Default, AcceptEdits, Auto, Skip} }

// Network says which calls may use the network.
type Network string

// The network settings, strictest first.
const (
	NetworkNone   Network = "none"
	NetworkAsk    Network = "ask"
	NetworkBridge Network = "bridge"
)

// A Verdict is what happens to a call. A greater one is stricter.
type Verdict int

// The verdicts.
const (
	Allow Verdict = iota
	Ask
	Deny
)

func (v Verdict) String() string { return [...]string{"allow", "ask", "deny"}[v] }

// A class is a kind of effect: a row of the table of modes.
type class int

const (
	classEdit          class = iota // an edit in the project
	classSelectionEdit              // an edit inside the selection that the user asked to edit
	classSandboxed                  // a command in the sandbox
	classFetch                      // a web page, or an MCP server's resource
	classExternal                   // an MCP tool, or a command with the network, git writes or no sandbox available
	classSuspicious                 // a sensitive term that the user never used, or a computed command
	classDangerous                  // destructive, a protected path, or out of the sandbox
	classProhibited                 // denied in every mode
)

// verdictIn looks a class up in the table of modes.
func (c class) verdictIn(m Mode) Verdict {
	return [...][5]Verdict{
		//           plan  default acceptEdits auto  skip
		classEdit:          {Deny, Ask, Allow, Allow, Allow},
		classSelectionEdit: {Deny, Allow, Allow, Allow, Allow},
		classSandboxed:     {Deny, Ask, Ask, Allow, Allow},
		classFetch:         {Ask, Ask, Ask, Ask, Allow},
		classExternal:      {Deny, Ask, Ask, Ask, Allow},
		classSuspicious:    {Ask, Ask, Ask, Ask, Allow},
		classDangerous:     {Deny, Ask, Ask, Ask, Deny},
		classProhibited:    {Deny, Deny, Deny, Deny, Deny},
	}[c][slices.Index(Modes(), m)]
}

// Effects is what a call would do. The zero value only reads, and always runs.
type Effects struct {
	// Outside is a path that leaves the project.
	Outside string
	Edits   []Edit
	Command *Command
	URL     string
	Remote  *Remote
}

// Acts reports whether the call does more than read the project.
func (e Effects) Acts() bool {
	return len(e.Edits) > 0 || e.Command != nil && !e.Command.ReadOnly || e.URL != "" || e.Remote != nil
}

// An Edit changes, makes, moves or deletes one file.
type Edit struct {
	Tool      string // the narrowest tool that could make it, whose rule covers it
	Path      string // relative to the project
	Added     string // the lines that it writes
	Protected bool
	Empties   bool // leaves nothing of a file that had content
	Deletes   bool
	Exposes   bool // leaves a secret where it would not be recognised again
	Selected  bool // stays inside the selection that the user asked to edit
}

// A Command is a shell script, and the rights that the model wants for it.
type Command struct {
	Script      string
	Report      shell.Report
	Network     bool
	Unsandboxed bool
	// HostPort is a port of the user's localhost that it wants to reach, or 0. That is judged when it connects.
	HostPort int
	// ReadOnly says that it runs where the kernel refuses its writes, and with no network.
	ReadOnly bool
	// RemovesPackages says that it removes a folder of installed packages, which undo does not cover.
	RemovesPackages bool
	// GitHosts are the hosts of the repository's remotes, if git is to connect to one.
	GitHosts []string
	// Protected is a protected path that git is told to change, if there is one.
	Protected string
}

// GitWrite reports whether the command needs, and may have, a writable .git.
func (c *Command) GitWrite() bool { return c.Report.GitWrite && c.Report.GitRefused == "" }

// RemotePrefix begins the name of each MCP tool.
const RemotePrefix = "mcp__"

// A Remote is a call to an MCP server's tool.
type Remote struct {
	Tool string
	// Version is a digest of what the tool says of itself.
	Version   string
	Arguments string // JSON
	// Reads reports that it reads a resource, which is judged as a web page is.
	Reads bool
}

// A Situation is everything but the call that a decision depends on.
type Situation struct {
	Mode      Mode
	Network   Network
	Sandboxed bool // commands have a sandbox
	Confined  bool // that sandbox is Belay's own, and not an external one
	// Strict judges every command as if it were not confined.
	Strict bool
	// OwnDenials reports that the user wrote the list of denied programs.
	OwnDenials bool
	// Unmasked reports that commands see the secrets in .env files.
	Unmasked bool
	Rules    []Rule
	// Excused are the sensitive terms that the user has typed or allowed.
	Excused []string
	// Tainted reports that the session has read an external document.
	Tainted bool
}

// A Decision is a verdict and the reasons for it.
type Decision struct {
	Verdict Verdict
	Reason  string
	// Hard reports that no mode or answer would allow the call.
	Hard bool
	// Lift names the setting that would let the call run unasked, if one does.
	Lift string
	// Rules would, together, cover an ask from now on. Some asks have none.
	Rules []Rule
	// Drift lists the suspect terms in the call, whatever the verdict.
	Drift []string
}

// Decide judges a call. Of all the concerns that it raises, the strictest wins.
func Decide(e Effects, s Situation) Decision {
	drift := suspectTerms(e, s)
	concerns := concernsOf(e, s)
	concerning := slices.Clone(drift)
	if e.Command != nil && e.Command.isContained(s) {
		concerning = slices.DeleteFunc(concerning, func(term string) bool { return slices.Contains(containedTerms(e.Command, s), term) })
	}
	if len(concerning) > 0 {
		concerns = append(concerns, driftConcern(concerning))
	}

	d := Decision{Drift: drift}
	var deciding []concern // the concerns that share the strictest verdict
	for _, c := range concerns {
		v := c.class.verdictIn(s.Mode)
		if v == Ask && c.coveredBy(s.Rules) {
			v, d.Reason = Allow, "a standing rule covers it"
		}
		if v > d.Verdict {
			d.Verdict, deciding = v, nil
		}
		if v == d.Verdict && v != Allow {
			deciding = append(deciding, c)
		}
	}
	if len(deciding) > 0 {
		d.explain(deciding, s.Mode)
	}
	return d
}
