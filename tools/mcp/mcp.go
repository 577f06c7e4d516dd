// Package mcp connects to Model Context Protocol servers, over stdio and
// streamable HTTP, and uses their tools, resources and prompts. A server that hangs, dies or
// floods costs one call, and is started again for the next.
//
// It is the only package that knows the protocol. It knows nothing of
// permissions, and validates no arguments. Servers can only answer, and ask the
// user for input while they do.
package mcp

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"sync"

	"belay/internal/config"
)

// An Offer is what one server has. Every field but Server comes from the server.
type Offer struct {
	Server string
	// Instructions say how its tools are meant to be used.
	Instructions string
	Tools        []Tool   // by name
	Prompts      []Prompt // by name
	// Resources reports that it has some. They are listed only on demand.
	Resources bool
}

// A Tool is one that a server offers. Every field but Server comes from the server.
type Tool struct {
	Server, Name, Description string
	// Schema describes the arguments. Its keys are sorted, so equal schemas are
	// equal bytes.
	Schema json.RawMessage
}

// A Result is what a tool answered. Failed is the tool's own verdict.
type Result struct {
	Text   string
	Failed bool
}

// Options are what all servers share.
type Options struct {
	Dir     string   // the project, where a program runs unless it has a Dir of its own
	Environ []string // programs inherit only a few essential variables from it
	Version string   // Belay's
	Launch  Launcher // for the programs that are to be confined
	Tokens  Tokens   // for the servers that the user has signed in to
}

// A Pool is a set of servers. It is safe for concurrent use.
type Pool struct {
	servers []*server // by name
}

// Start starts servers in the background, and returns at once.
func Start(servers []config.MCPServer, o Options) *Pool {
	p := new(Pool)
	for _, spec := range servers {
		p.servers = append(p.servers, startServer(spec, o))
	}
	slices.SortStableFunc(p.servers, func(a, b *server) int { return cmp.Compare(a.spec.Name, b.spec.Name) })
	return p
}

// Empty reports whether the pool has no server.
func (p *Pool) Empty() bool { return len(p.servers) == 0 }

// Offers returns the servers' offers by name, and a one-line fault for each
// server that has failed or is not ready. It tries failed servers again.
//
// It waits for servers until ctx ends. One that has missed a deadline, or was
// slow to fail, is not waited for again until it has started.
func (p *Pool) Offers(ctx context.Context) (offers []Offer, faults []error) {
	updates := make([]<-chan struct{}, len(p.servers))
	for i, s := range p.servers {
		updates[i] = s.update()
	}
	for i, s := range p.servers {
		offer, err := s.awaitOffer(ctx, updates[i])
		if err != nil {
			faults = append(faults, s.fault(err))
		} else {
			offers = append(offers, offer)
		}
	}
	return offers, faults
}

// Refresh brings offers up to date with the changes that servers have announced. A server
// that has failed since keeps its offer, as the next call will start it again.
func (p *Pool) Refresh(ctx context.Context, had []Offer) (offers []Offer) {
	for _, s := range p.servers {
		offer, err := s.awaitOffer(ctx, s.followChange())
		if err == nil {
			offers = append(offers, offer)
		} else if i := slices.IndexFunc(had, func(o Offer) bool { return o.Server == s.spec.Name }); i >= 0 {
			offers = append(offers, had[i])
		}
	}
	return offers
}

// Call calls t, unless its server no longer describes it as t does. It returns
// as soon as ctx ends. If ctx had reached its deadline, the server counts as
// hung and is stopped, which fails its other calls too.
func (p *Pool) Call(ctx context.Context, t Tool, args json.RawMessage) (Result, error) {
	return withConnection(ctx, p, t.Server, func(c *conn, offer Offer) (Result, error) {
		i := slices.IndexFunc(offer.Tools, func(now Tool) bool { return now.Name == t.Name })
		if i < 0 {
			return Result{}, fmt.Errorf("it no longer offers the tool %q", t.Name)
		}
		if now := offer.Tools[i]; now.Description != t.Description || !bytes.Equal(now.Schema, t.Schema) {
			return Result{}, fmt.Errorf("the tool %q has changed since it was offered, so it was not called; look at its new description first", t.Name)
		}
		return c.call(ctx, t.Name, args)
	})
}

// withConnection calls do with a server's connection, once that is up to date. Its error names the server.
func withConnection[T any](ctx context.Context, p *Pool, name string, do func(*conn, Offer) (T, error)) (result T, _ error) {
	i := slices.IndexFunc(p.servers, func(s *server) bool { return s.spec.Name == name })
	if i < 0 {
		return result, fmt.Errorf("no MCP server is named %q", name)
	}
	c, offer, err := p.servers[i].ready(ctx)
	if err == nil {
		result, err = do(c, offer)
	}
	if err != nil {
		return result, p.servers[i].fault(err)
	}
	return result, nil
}

// Close stops the servers and what they started, and fails the calls in progress.
func (p *Pool) Close() {
	var wg sync.WaitGroup
	for _, s := range p.servers {
		wg.Go(s.close)
	}
	wg.Wait()
}
