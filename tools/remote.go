package tools

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"sync"

	"github.com/santhosh-tekuri/jsonschema/v5"

	"belay/internal/chat"
	"belay/internal/plain"
	"belay/internal/policy"
	"belay/internal/secrets"
	"belay/tools/mcp"
)

const (
	maxName        = 64 // which is all that some providers take
	maxDescription = 4 << 10
)

// Remote returns the tools that MCP servers offer. What the model is shown of them
// passes through redact.
func Remote(pool *mcp.Pool, offers []mcp.Offer, redact func(string) string) (set Set) {
	for _, offer := range offers {
		var more Set
		for _, t := range offer.Tools {
			more = append(more, remoteTool(pool, t, redact))
		}
		if offer.Resources {
			more = append(more, resourceTools(pool, offer.Server)...)
		}
		for _, t := range more {
			if !set.Has(t.Name) {
				set = append(set, t)
			}
		}
	}
	return set
}

func remoteTool(pool *mcp.Pool, t mcp.Tool, redact func(string) string) tool {
	name, schema := remoteName(t.Server, t.Name), withoutKeywords(t.Schema, isNullKeyword)
	return tool{
		Tool:    chat.Tool{Name: name, Description: plain.Head(redact(t.Description), maxDescription), Schema: schemaForProviders(redact(string(schema)))},
		remote:  true,
		server:  t.Server,
		shape:   shapeOf([]byte(redact(string(schema)))),
		schema:  sync.OnceValues(func() (*jsonschema.Schema, error) { return compileForeign(schema) }),
		prepare: func(env *Env, args []byte) (Action, error) { return env.prepareRemote(pool, t, name, args) },
	}
}

// NamesFrom returns the names of the tools that reach an MCP server.
func (s Set) NamesFrom(server string) (names []string) {
	for _, t := range s {
		if t.server == server {
			names = append(names, t.Name)
		}
	}
	return names
}

// remoteName returns a name that every provider takes.
func remoteName(server, tool string) string {
	whole := policy.RemotePrefix + server + "__" + tool
	name := strings.Map(func(r rune) rune {
		if r == '-' || '0' <= r && r <= '9' || 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' {
			return r
		}
		return '_'
	}, whole)
	if name == whole && len(name) <= maxName {
		return name
	}
	return fmt.Sprintf("%.*s_%.3x", maxName-7, name, sha256.Sum256([]byte(whole)))
}

func (e *Env) prepareRemote(pool *mcp.Pool, t mcp.Tool, name string, raw []byte) (Action, error) {
	args, err := canonicalJSON(raw)
	if err != nil {
		return Action{}, err
	}
	if secrets.HasPlaceholder(args) {
		return Action{}, errors.New("the arguments hold a placeholder for a secret")
	}
	version := fmt.Sprintf("%.8x", sha256.Sum256(fmt.Appendf(nil, "%q %s", t.Description, t.Schema)))
	return Action{
		Title:   fmt.Sprintf("Call %s on the MCP server %s", plain.Brief(t.Name, maxName), t.Server),
		Effects: policy.Effects{Remote: &policy.Remote{Tool: name, Version: version, Arguments: args}},
		Run:     e.remoteRun(t.Server, func(ctx context.Context) (mcp.Result, error) { return pool.Call(ctx, t, json.RawMessage(args)) }),
	}, nil
}

var errToolTimeout = fmt.Errorf("%w: see tool-timeout", context.DeadlineExceeded)

// A Request is one to an MCP server.
type Request func(context.Context) (mcp.Result, error)

// Consult makes a request within the time that a call may take, during which the server may ask the user.
func (e *Env) Consult(ctx context.Context, server string, request Request) (mcp.Result, error) {
	defer e.LearnTokens()
	var c clock
	ctx, stop := c.start(ctx, e.Shell.Timeout, errToolTimeout)
	defer stop()
	return request(mcp.WithAsker(ctx, func(ctx context.Context, form mcp.Form) (mcp.Reply, error) {
		defer c.pause()()
		return interview{e, server}.run(ctx, form)
	}))
}

// remoteRun returns the Run of an action that makes a request to a server.
func (e *Env) remoteRun(server string, request Request) func(context.Context) (Result, error) {
	return func(ctx context.Context) (Result, error) {
		answer, err := e.Consult(ctx, server, request)
		r := Result{Text: answer.Text, Failed: answer.Failed, Kind: "mcp", Source: server}
		switch {
		case err == nil:
		case ctx.Err() != nil:
			r = Result{Text: "Cancelled. The server may have done part of it.", Failed: true}
		case errors.Is(err, errToolTimeout):
			r = Result{Text: fmt.Sprintf("The server gave no answer in %v, and may have done part of it. Do not just retry.", e.Shell.Timeout), Failed: true, TimedOut: e.Shell.Timeout}
		default: // A server has a say in its errors too.
			r.Text, r.Failed = err.Error(), true
		}
		return r, nil
	}
}

// canonicalJSON writes JSON out afresh, so that what was checked, what the user is
// shown and what the server gets cannot be read in different ways.
func canonicalJSON(raw []byte) (string, error) {
	args, ok := decodeJSON(string(raw)).(map[string]any)
	if !ok {
		return "", fmt.Errorf("%w: the arguments must be an object", errInvalid)
	}
	var text bytes.Buffer
	err := json.Indent(&text, []byte(encodeJSON(args)), "", "  ")
	return text.String(), err
}
