package agent

import (
	"context"
	"reflect"
	"time"

	"belay/tools"
	"belay/tools/mcp"
)

// mcpPatience is how long a turn waits for MCP servers that are starting.
const mcpPatience = 15 * time.Second

// awaitServers learns what the MCP servers offer that are ready, or soon will be.
func (t *turn) awaitServers(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, mcpPatience)
	defer cancel()
	s := t.session
	pool, redact := s.resources.servers.value, s.resources.vault.value.Redact
	var faults []error
	s.record.Unlocked(func() { t.offers, faults = pool.Offers(ctx) })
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
	ctx, cancel := context.WithTimeout(ctx, mcpPatience)
	defer cancel()
	var offers []mcp.Offer
	t.record.Unlocked(func() { offers = pool.Refresh(ctx, t.offers) })
	t.record.HasRead = t.record.HasRead || len(offers) > 0 // The tools' descriptions are a server's words.
	if reflect.DeepEqual(offers, t.offers) {
		return nil
	}
	t.offers = offers
	set, err := t.toolSet()
	if err != nil {
		return err
	}
	t.gate.Tools = set
	t.prompt.SetTools(set, offers)
	return nil
}

// toolSet returns the tools that the settings allow, of Belay's own and the servers'.
func (t *turn) toolSet() (tools.Set, error) {
	s := t.session
	remote := tools.Remote(s.resources.servers.value, t.offers, s.resources.vault.value.Redact)
	return tools.New(t.settings.Tools, t.skillTool, remote)
}
