package gate

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"belay/internal/audit"
	"belay/internal/chat"
	"belay/internal/plain"
	"belay/internal/policy"
	"belay/internal/proxy"
	"belay/sandbox"
	"belay/server/agent/user"
)

const (
	// maxRefusals is how often the user must refuse one command before it may ask no more.
	maxRefusals = 3
	// maxTargets bounds the hosts that one command may try, as each goes in the audit log.
	maxTargets = 500
	// maxNotes bounds what the model is told of a command's connections at a time.
	maxNotes = 8
)

// connections judges the connections of one running command. Its methods run on the proxy's
// goroutines, even after the turn has ended, and take the session's lock when they need it.
type connections struct {
	gate       *Gate
	callID     string
	command    *policy.Command
	pause      func() (resume func())
	registries func() policy.Registries
	hostPorts  []int
	notes      *connectionNotes

	judging  sync.Mutex    // lets one connection be judged at a time, and guards the next two
	answered []policy.Rule // what the user has allowed for this command alone
	refusals int

	mu       sync.Mutex // guards verdicts
	verdicts map[question]verdict
}

// A question is whether a command may reach a target by its name or, after that, at a private address.
type question struct {
	to      policy.Target
	private bool
}

// A verdict is the answer to a question. It holds until the command ends.
type verdict struct {
	mayBePrivate bool
	refusal      error
}

// hasProxy reports whether commands with no right to the network may ask for hosts one by one.
func (g *Gate) hasProxy() bool {
	return g.Sandbox.Confined() && g.Settings.Network == policy.NetworkAsk && !g.Settings.Strict
}

// newConnections is called without the lock, as a permitted command starts.
func (g *Gate) newConnections(inv *invocation, command *policy.Command, pause func() func()) *connections {
	c := &connections{gate: g, callID: inv.call.ID, command: command, pause: pause, notes: &connectionNotes{user: g.User}, verdicts: map[question]verdict{}}
	own := g.ownRegistries()
	c.registries = sync.OnceValue(func() policy.Registries {
		files, _ := g.Env.Workspace.List(g.Env.Workspace.Root()) // With none, an answer covers only the one ecosystem.
		return policy.Registries{Files: files, Own: own}
	})
	if inv.verdict == policy.Ask { // The ask named these hosts.
		for _, host := range command.GitHosts {
			c.answered = append(c.answered, policy.Rule{Host: host})
		}
	}
	requested := policy.Target{Host: policy.Localhost, Port: command.HostPort}
	for _, t := range slices.Concat(policy.NamedPorts(inv.rules), policy.Registries{Own: own}.OwnTargets(), []policy.Target{requested}) {
		if t.Host == policy.Localhost && t.Port != 0 {
			c.hostPorts = append(c.hostPorts, t.Port)
		}
	}
	return c
}

// link returns the command's way out, and the way in to its servers.
func (c *connections) link() *sandbox.Link {
	web := c.gate.Env.Web
	p := &proxy.Proxy{Dialer: &proxy.Dialer{Lookup: web.Lookup, Dial: web.Dial, Environ: c.gate.Environ}, Permit: c.permit, Failed: c.failed}
	return &sandbox.Link{
		Proxy: p.Serve, Server: c.openServer, Ports: c.hostPorts,
		Port: func(ctx context.Context, port int, conn io.ReadWriteCloser) {
			p.Forward(ctx, policy.Target{Host: policy.Localhost, Port: port}, conn)
		},
	}
}

// permit returns nil if the command may connect to a target.
func (c *connections) permit(ctx context.Context, to policy.Target, private netip.Addr) (mayBePrivate bool, err error) {
	q := question{to, private.IsValid()}
	if v, ok := c.known(q); ok { // It need not wait behind an ask about another host.
		return v.mayBePrivate, v.refusal
	}
	c.judging.Lock()
	defer c.judging.Unlock()
	if v, ok := c.known(q); ok {
		return v.mayBePrivate, v.refusal
	}

	v, answer := c.judge(ctx, to, private)
	if v.refusal != nil && ctx.Err() == nil {
		c.notes.add("The connection to %s was refused. %v", to, v.refusal)
	}
	if answer == user.NoOneToAsk {
		c.notes.unanswered.Store(true)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if answer != user.NoAnswer { // Otherwise a later turn may ask again.
		c.verdicts[q] = v
	}
	return v.mayBePrivate, v.refusal
}

func (c *connections) known(q question) (verdict, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	v, ok := c.verdicts[q]
	if !ok && len(c.verdicts) >= maxTargets {
		return verdict{refusal: fmt.Errorf("one command may try only %d hosts", maxTargets)}, true
	}
	return v, ok
}

// judge decides on a target, asks if need be, and audits the outcome.
func (c *connections) judge(ctx context.Context, to policy.Target, private netip.Addr) (v verdict, answer string) {
	g := c.gate
	var d policy.ConnectionDecision
	err := c.withSessionLock(ctx, func() error {
		inv, err := g.situationFor(policy.Effects{Command: c.command})
		d = policy.DecideConnection(policy.Connection{To: to, Private: private, Command: c.command, Registries: c.registries(), Answered: c.answered}, inv)
		return err
	})
	if err != nil {
		return verdict{refusal: err}, user.NoAnswer
	}

	request := user.Request{
		Ask: c.askAbout(to, d), Why: d.Reason, Lift: d.Lift,
		Audit: audit.Fields{"call": c.callID, "connect": to.String(), "policy": d.Verdict.String()},
	}
	switch {
	case d.Verdict == policy.Deny && d.Lift != "":
		err = fmt.Errorf("It is not a public host. The user can allow it with the rule `%s`", to.Rule()) //nolint:staticcheck // It follows a full stop.
	case d.Verdict == policy.Deny:
		err = user.Denial(d.Reason)
	case d.Verdict == policy.Ask && c.refusals >= maxRefusals:
		err = user.Denial("the user has refused this command's other connections")
	case d.Verdict == policy.Ask:
		resume := c.pause()
		answer, err = g.User.Interrupt(ctx, request)
		resume()
	}
	if answer == chat.Deny {
		c.refusals++
	}

	refusal := c.withSessionLock(ctx, func() error {
		err := g.User.Audit(request, answer, err)
		if err != nil || d.Verdict != policy.Ask {
			return err
		}
		c.answered = append(c.answered, d.Covers...)
		g.Excuse(d.Drift)
		return g.grant(answer, d.Rules)
	})
	return verdict{d.MayBePrivate || slices.Contains(policy.NamedPorts(c.answered), to), refusal}, answer
}

// withSessionLock runs f with the session's lock, unless the command ends first. Whoever is stopping it may hold the lock.
func (c *connections) withSessionLock(ctx context.Context, f func() error) error {
	if err := c.gate.Record.Lock(ctx); err != nil {
		return err
	}
	defer c.gate.Record.Unlock()
	if c.gate.Record.Run == nil { // A background command has outlived a failure of the disk.
		return errors.New("the session could not be stored, so no connection can be audited until its next turn")
	}
	return f()
}

func (c *connections) askAbout(to policy.Target, d policy.ConnectionDecision) chat.Ask {
	ask := chat.Ask{
		Title: "Connect to " + to.String(), Detail: c.gate.Env.Vault.Redact(c.command.Script),
		Reason: "Belay asks because " + d.Reason + ". The answer covers: " + policy.FormatRules(d.Covers) + ".",
	}
	if d.IsRegistry {
		ask.Title = "Connect to the package registries"
	}
	if len(d.Rules) > 0 {
		ask.Options = user.StandingOptions()
	}
	return ask
}

// failed notes why a target that was permitted was not reached.
func (c *connections) failed(ctx context.Context, to policy.Target, err error) {
	if !errors.As(err, new(proxy.Refusal)) {
		c.notes.add("%s could not be reached: %v", to, err)
		return
	}
	if c.notes.add("The connection to %s was refused, as %v", to, err) {
		request := user.Request{Why: err.Error(), Audit: audit.Fields{"call": c.callID, "connect": to.String(), "policy": policy.Deny.String()}}
		_ = c.withSessionLock(ctx, func() error { return c.gate.User.Audit(request, "", err) }) // It is refused already.
	}
}

// openServer lets the user's browser reach a server of the command's, until that ends.
func (c *connections) openServer(ctx context.Context, port int, dial func() io.ReadWriteCloser) {
	g := c.gate
	published, err := proxy.Publish(port, append([]string{g.Settings.BaseURL}, g.Environ...))
	if err != nil {
		c.notes.add("The user cannot open the server on port %d: %v", port, err)
		return
	}
	defer published.Close()
	err = c.withSessionLock(ctx, func() error {
		g.Record.Log("port_forwarded", audit.Fields{"call": c.callID, "port": port, "hostPort": published.Port})
		return g.Record.LogErr()
	})
	if err == nil {
		address := fmt.Sprint("http://localhost:", published.Port)
		g.User.Notify("The server of `%s` is at %s", plain.Brief(g.Env.Vault.Redact(c.command.Script), 60), address)
		c.notes.add("The user can open the server on port %d at %s", port, address)
		published.Serve(ctx, dial)
	}
}

// connectionNotes are what the model has yet to be told of a command's connections. They can outlast
// the command by a whole session, so they refer to nothing of the turn.
type connectionNotes struct {
	user       *user.User
	unanswered atomic.Bool // a connection was refused for want of someone to ask

	mu      sync.Mutex // guards pending
	pending []string
}

// add keeps a sentence for the model, and reports whether it is a new one.
func (n *connectionNotes) add(format string, args ...any) bool {
	note := "\n[" + strings.TrimSuffix(fmt.Sprintf(format, args...), ".") + ".]"
	n.mu.Lock()
	defer n.mu.Unlock()
	if len(n.pending) >= maxNotes || slices.Contains(n.pending, note) {
		return false
	}
	n.pending = append(n.pending, note)
	return true
}

// report returns the notes since the last report. A command that succeeds without a
// connection did not need it, so that does not count as going unanswered.
func (n *connectionNotes) report(commandFailed bool) string {
	if commandFailed && n.unanswered.Load() {
		n.user.NoteUnanswered()
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	report := strings.Join(n.pending, "")
	n.pending = nil
	return report
}
