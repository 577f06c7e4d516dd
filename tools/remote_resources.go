package tools

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"belay/internal/plain"
	"belay/internal/policy"
	"belay/internal/secrets"
	"belay/tools/mcp"
)

// resourceTools returns the tools that reach a server's resources. They are named as its own
// are, so that rules and the tools setting cover them alike.
func resourceTools(pool *mcp.Pool, server string) Set {
	set := Set{readOnly(listResources(pool, server)), readResource(pool, server)}
	for i := range set {
		set[i].server = server
	}
	return set
}

// listResources sends the server nothing that the model wrote, and so needs no permission.
func listResources(pool *mcp.Pool, server string) tool {
	type args struct{ Containing string }
	return define(remoteName(server, "list_resources"), "List the resources of the MCP server "+server+", and its templates for their URIs.",
		"", `{"containing": {"type": "string", "description": "Only those with this text"}}`,
		func(env *Env, a args) (Action, error) {
			return Action{Title: "List the resources of the MCP server " + server, Run: env.remoteRun(server, func(ctx context.Context) (mcp.Result, error) {
				lines, err := pool.Resources(ctx, server)
				lines = slices.DeleteFunc(lines, func(line string) bool {
					return !strings.Contains(strings.ToLower(env.Vault.Redact(line)), strings.ToLower(a.Containing))
				})
				return mcp.Result{Text: cmp.Or(strings.Join(lines, "\n"), "None was found.")}, err
			})}, nil
		})
}

func readResource(pool *mcp.Pool, server string) tool {
	type args struct{ URI string }
	name := remoteName(server, "read_resource")
	return define(name, "Read a resource of the MCP server "+server+".",
		"uri", `{"uri": {"type": "string", "minLength": 1, "maxLength": 8192}}`,
		func(env *Env, a args) (Action, error) {
			if secrets.HasPlaceholder(a.URI) {
				return Action{}, errors.New("the URI holds a placeholder for a secret")
			}
			return Action{
				Title:   fmt.Sprintf("Read %s from the MCP server %s", plain.Brief(a.URI, 100), server),
				Effects: policy.Effects{Remote: &policy.Remote{Tool: name, Version: "resources", Arguments: encodeJSON(map[string]string{"uri": a.URI}), Reads: true}},
				Run:     env.remoteRun(server, func(ctx context.Context) (mcp.Result, error) { return pool.Read(ctx, server, a.URI) }),
			}, nil
		})
}
