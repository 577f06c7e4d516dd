package agent

import (
	"cmp"
	"context"
	"errors"
	"reflect"
	"time"

	"belay/internal/audit"
	"belay/internal/chat"
	"belay/server/agent/prompt"
	"belay/tools"
	"belay/tools/mcp"
)

// mcpWait is how long a turn waits for MCP servers that are starting.
const mcpWait = 15 * time.Second

// awaitServers learns what the MCP servers offer that are ready, or soon will be.
func (t *turn) awaitServers(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, mcpWait)
	defer cancel()
	s := t.session
	pool, redact := s.resources.servers.value, s.resources.vault.value.Redact
	var faults []error
	s.record.Unlocked(func() { t.offers, faults = pool.Offers(ctx) })
	t.learnTokens()
	s.project.RememberPrompts(t.offers)
	for _, notice := range s.resources.serverNotices {
		s.user.NotifyOnce(notice)
	}
	for _, fault := range faults {
		s.user.NotifyOnce(redact(fault.Error()))
	}
}

// followServers gives the turn the tools that its MCP servers have now, if those have changed.
func (t *turn) followServers(ctx context.Context) error {
	pool := t.session.resources.servers.value
	if pool.Empty() {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, mcpWait)
	defer cancel()
	var offers []mcp.Offer
	t.record.Unlocked(func() { offers = pool.Refresh(ctx, t.offers) })
	t.record.HasRead = t.record.HasRead || len(offers) > 0 // The tools' descriptions are a server's words.
	if reflect.DeepEqual(offers, t.offers) {
		return nil
	}
	t.offers = offers
	t.learnTokens()
	t.session.project.RememberPrompts(offers)
	set, err := t.toolSet()
	if err != nil {
		return err
	}
	t.gate.Tools = set
	t.prompt.SetTools(set, offers)
	return nil
}

// learnTokens tells the vault of the servers' tokens, which any request may have renewed. It needs no lock.
func (t *turn) learnTokens() {
	learnVariables(t.session.resources.vault.value, t.session.project.signIns(t.settings))
}

// toolSet returns the tools that the settings allow, of Belay's own and the servers'.
func (t *turn) toolSet() (tools.Set, error) {
	s := t.session
	remote := tools.Remote(s.resources.servers.value, t.offers, s.resources.vault.value.Redact)
	set, err := tools.New(t.settings.Tools, tools.Navigation(s.project.Workspace), t.skillTool, remote)
	if s.project.origin != nil { // Work in a copy is not handed off again.
		set = set.Without(tools.DelegateTool)
	}
	if (prompt.Profile{Settings: t.settings, Model: s.resources.model.value}).SearchesTools(set) {
		set = set.BehindSearch()
	}
	return set, err
}

// fetchFor gets what a message takes from MCP servers. The user has named that, so it needs no permission.
func (t *turn) fetchFor(ctx context.Context, in *Input) error {
	pool := t.session.resources.servers.value
	named := in.Resources
	in.Resources = nil
	for _, r := range named {
		read, err := t.consult(ctx, r.Server, func(ctx context.Context) (mcp.Result, error) { return pool.Read(ctx, r.Server, r.URI) })
		if err != nil {
			t.user.Notify("Cannot attach %s: %s.", t.env.Vault.Redact(r.URI), t.env.Vault.Redact(err.Error()))
			continue
		}
		t.record.Log("resource_attached", audit.Fields{"server": r.Server, "uri": r.URI})
		r.Text = read.Text
		in.Resources = append(in.Resources, r)
	}
	if in.ServerPrompt != nil {
		return t.expandPrompt(ctx, in)
	}
	return nil
}

// consult makes a request to a server, and lets other operations on the session go on meanwhile.
func (t *turn) consult(ctx context.Context, server string, request tools.Request) (result mcp.Result, err error) {
	t.record.Unlocked(func() { result, err = t.env.Consult(ctx, server, request) })
	return result, err
}

// askForServer asks the user on behalf of a server. It is called without the lock. What the
// user types is for the server alone, and stays out of the audit log.
func (t *turn) askForServer(ctx context.Context, ask chat.Ask) (chat.Answer, error) {
	t.record.LockForTurn()
	defer t.record.Unlock()
	answer, err := t.user.Ask(ctx, ask)
	if errors.Is(err, chat.ErrNoOne) && !ask.Question {
		t.user.Notify("%s for input, and there is no one to give it, so Belay declined.", ask.Title)
		answer, err = chat.Answer{Option: chat.Deny}, nil
	}
	if !ask.Question {
		t.record.Log("server_ask", audit.Fields{"title": ask.Title, "text": ask.Detail, "allowed": err == nil && answer.Option == chat.Allow})
	}
	return answer, cmp.Or(err, t.record.LogErr())
}
