package agent

import (
	"context"
	"os"
	"slices"
	"strings"

	"belay/internal/config"
	"belay/internal/policy"
	"belay/tools/mcp"
)

// Servers returns the MCP servers to use: the client's, and those of the settings.
func (p *Project) Servers(set config.Settings) (all []config.MCPServer) {
	for i, s := range slices.Concat(p.options.MCP, set.MCP) {
		if i < len(p.options.MCP) { // A client has no way to say what its servers need, and they often need the client.
			s.Sandbox = new(false)
		}
		offline := s.URL != "" && set.Network == policy.NetworkNone
		if !offline && !slices.ContainsFunc(all, func(have config.MCPServer) bool { return have.Name == s.Name }) {
			all = append(all, s)
		}
	}
	return all
}

// StartServers starts MCP servers in the background, and says which run outside the sandbox. By
// default they do not start in the project, where npx or python -m would pick up its code.
func (p *Project) StartServers(ctx context.Context, set config.Settings) (_ *mcp.Pool, notices []string) {
	servers := p.Servers(set)
	notices = p.placeServers(ctx, set, servers)
	for i, s := range servers {
		if !s.Confined() && s.Dir == "" {
			_ = os.MkdirAll(p.Dirs.Config, 0o700) // If this fails, the server says so.
			servers[i].Dir = p.Dirs.Config
		}
	}
	return mcp.Start(servers, mcp.Options{
		Dir: p.Workspace.Root(), Environ: p.options.Environ, Version: p.options.Version, Launch: p.launcher(set), Tokens: p.tokens(),
	}), notices
}

func (p *Project) tokens() mcp.Tokens { return mcp.Tokens{Dir: p.Dirs.MCPTokens()} }

// signIns returns the tokens that are now stored for the servers, as variables whose names mark a secret.
func (p *Project) signIns(set config.Settings) (environ []string) {
	for _, s := range p.Servers(set) {
		for _, secret := range p.tokens().Secrets(s.URL) {
			environ = append(environ, "TOKEN="+secret)
		}
	}
	return environ
}

// serverVariables returns what servers are given, in the form of an environment,
// for the vault to find the secrets in.
func serverVariables(servers []config.MCPServer) (environ []string) {
	add := func(name, value string) {
		if strings.EqualFold(name, "Authorization") {
			name, value = "AUTH", value[strings.LastIndex(value, " ")+1:]
		}
		environ = append(environ, name+"="+strings.TrimSpace(value))
	}
	for _, s := range servers {
		add("URL", s.URL)
		for _, values := range []map[string]string{s.Env, s.Headers} {
			for name, value := range values {
				add(name, value)
			}
		}
		for i, arg := range s.Args {
			add("URL", arg)
			if at := strings.IndexAny(arg, "=:"); at > 0 { // This is --token=x, or a header.
				add(arg[:at], arg[at+1:])
			}
			if i > 0 && strings.HasPrefix(s.Args[i-1], "-") && !strings.Contains(s.Args[i-1], "=") && !strings.HasPrefix(arg, "-") {
				add(s.Args[i-1], arg)
			}
		}
	}
	slices.Sort(environ)
	return environ
}
