package agent

import (
	"context"
	"fmt"
	"io"
	"maps"
	"path/filepath"
	"slices"

	"belay/internal/config"
	"belay/internal/policy"
	"belay/internal/snapshot"
	"belay/sandbox"
	"belay/server/agent/gate"
	"belay/tools/mcp"
)

// placeServers settles which of the servers' programs run in the sandbox. It returns a notice
// for each that runs outside although the user has not said so.
func (p *Project) placeServers(ctx context.Context, set config.Settings, servers []config.MCPServer) (notices []string) {
	wanted := set.Sandbox != string(sandbox.None) && set.Sandbox != string(sandbox.External)
	for i, s := range servers {
		var why string
		switch {
		case s.Command == "" || !wanted || s.Sandbox != nil && !*s.Sandbox:
		case s.Sandbox != nil:
			continue // If there is no sandbox, it fails to start.
		case p.predatesSandbox(s):
			why = "it was set up before servers ran there"
		default:
			box, err := sandbox.New(ctx, p.serverSandbox(set, s))
			if err == nil {
				box.Close()
				servers[i].Sandbox = new(true)
				continue
			}
			why = "a server needs the native one, which this machine lacks"
		}
		servers[i].Sandbox = new(false)
		if why != "" {
			notices = append(notices, fmt.Sprintf("The MCP server %s runs outside the sandbox, as %s. To settle this, set sandbox = true or false for it.", s.Name, why))
		}
	}
	return notices
}

// predatesSandbox reports whether a server was set up under a release that ran them all on the host.
func (p *Project) predatesSandbox(s config.MCPServer) bool {
	upgraded, err := p.Store.Upgraded()
	return err == nil && !upgraded.IsZero() && p.Dirs.SetUpBefore(s, upgraded)
}

// serverSandbox returns the sandbox of one server. It is the native one, as the program is
// the host's. Its home is its own, so no command can put code where the server's keys are.
func (p *Project) serverSandbox(set config.Settings, s config.MCPServer) sandbox.Config {
	c := p.SandboxConfig(set, "")
	c.Kind, c.Cache = sandbox.Native, filepath.Join(c.Cache, "mcp", fmt.Sprintf("%x", s.Name))
	c.Network, c.KeepHome, c.NoTrace, c.PassEnv = set.Network != policy.NetworkNone, true, true, nil
	return c
}

// launcher returns what runs servers in their sandboxes.
func (p *Project) launcher(set config.Settings) mcp.Launcher {
	return func(ctx context.Context, s config.MCPServer, stdio io.ReadWriteCloser, stderr io.Writer) (int, error) {
		defer stdio.Close()
		vault, err := p.newVault(set)
		if err != nil {
			return -1, err
		}
		survey, err := snapshot.TakeSurvey(ctx, p.Workspace)
		if err != nil {
			return -1, err
		}
		box, err := sandbox.New(ctx, p.serverSandbox(set, s))
		if err != nil {
			return -1, err
		}
		defer box.Close()

		words := append([]string{s.Command}, s.Args...)
		server := sandbox.Server{Script: "cd && exec " + policy.QuoteWords(words), Stdio: stdio}
		if s.Dir != "" {
			server.Script = "cd " + policy.QuoteWords([]string{s.Dir}) + " && exec " + policy.QuoteWords(words)
		}
		for name, value := range s.Env {
			server.Env = append(server.Env, name+"="+value)
		}
		named := slices.Concat(words, []string{s.Dir}, slices.Collect(maps.Values(s.Env)), filepath.SplitList(s.Env["PATH"]))
		server.Paths = slices.DeleteFunc(named, func(path string) bool { return !filepath.IsAbs(path) })
		return box.Serve(ctx, server, gate.ViewOf(ctx, p.Workspace, vault, survey, set), stderr)
	}
}
