package main

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"os"
	"runtime"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"belay/internal/config"
	"belay/internal/hostcmd"
	"belay/internal/plain"
	"belay/tools/mcp"
)

func (p *process) mcpCommand() *cobra.Command {
	var how mcp.Login
	var secretVariable string
	login := p.onServer("login", "Sign in to an MCP server in your browser", func(ctx context.Context, server config.MCPServer) error {
		how.ClientSecret = os.Getenv(secretVariable)
		if secretVariable != "" && (how.ClientSecret == "" || how.ClientID == "") {
			return config.Errorf("--client-secret-env needs --client-id, and a variable that is set")
		}
		how.Visit = func(address string) { p.visit(ctx, address) }
		if err := p.tokens().Login(ctx, server, how); err != nil {
			return fmt.Errorf("not signed in to %s: %w", server.Name, err)
		}
		show("Signed in to " + server.Name + ".")
		return nil
	})
	login.Flags().StringVar(&how.ClientID, "client-id", "", "the `id` of a client that you have registered with the server")
	login.Flags().StringVar(&secretVariable, "client-secret-env", "", "the `name` of a variable that holds that client's secret")
	login.Flags().IntVar(&how.Port, "port", 0, "the `port` of 127.0.0.1 that the browser comes back to (default any)")
	login.Flags().StringSliceVar(&how.Scopes, "scope", nil, "a `list` of scopes to ask for, besides those that the server names")

	logout := p.onServer("logout", "Delete the sign-in for an MCP server", func(ctx context.Context, server config.MCPServer) error {
		found, err := p.tokens().Logout(ctx, server.URL)
		switch {
		case found:
			show("Signed out of " + server.Name + ".")
		case err == nil:
			show("You were not signed in to " + server.Name + ".")
		}
		return err
	})
	return group("mcp", "Sign in to MCP servers, and out", login, logout)
}

func (p *process) tokens() mcp.Tokens { return mcp.Tokens{Dir: p.dirs.MCPTokens()} }

// onServer returns a command whose argument is an HTTP server.
func (p *process) onServer(name, short string, run func(context.Context, config.MCPServer) error) *cobra.Command {
	cmd := interruptible(name+" NAME|URL", short, cobra.ExactArgs(1), func(ctx context.Context, _ *cobra.Command, args []string) error {
		server, err := p.httpServer(args[0])
		if err != nil {
			return err
		}
		return run(ctx, server)
	})
	cmd.ValidArgsFunction = firstArgument(offer(p.httpServerNames))
	return cmd
}

// httpServer finds a server by its name in the settings. One that only an editor names goes by its URL.
func (p *process) httpServer(name string) (config.MCPServer, error) {
	set, notices, err := p.options().Sources.Load(p.project)
	if err != nil {
		return config.MCPServer{}, err
	}
	for _, server := range set.MCP {
		switch {
		case server.Name != name && server.URL != name:
		case server.URL == "":
			return server, config.Errorf("%s is a program, and only a server with a url has a sign-in", name)
		default:
			return server, nil
		}
	}
	if u, err := url.Parse(name); err == nil && u.Host != "" && (u.Scheme == "https" || u.Scheme == "http") {
		return config.MCPServer{Name: u.Host, URL: name}, nil
	}
	return config.MCPServer{}, config.Errorf("%s", strings.Join(append([]string{fmt.Sprintf("no MCP server is named %q", name)}, notices...), "\n"))
}

// httpServerNames serves completion, which has no place for an error.
func (p *process) httpServerNames() (names []string) {
	set, _, _ := p.options().Sources.Load(p.project)
	for _, server := range set.MCP {
		if server.URL != "" {
			names = append(names, plain.Line(server.Name))
		}
	}
	return names
}

// visit shows the address of a page, and opens it for a user who is at a terminal.
func (p *process) visit(ctx context.Context, address string) {
	fmt.Printf("Sign in at this address. Belay waits until you have.\n%s\n", plain.Line(address))
	if !term.IsTerminal(int(os.Stdout.Fd())) {
		return
	}
	program, args := "xdg-open", []string{address}
	switch runtime.GOOS {
	case "darwin":
		program = "open"
	case "windows":
		program, args = "rundll32", []string{"url.dll,FileProtocolHandler", address}
	}
	set, _, _ := p.options().Sources.Load(p.project) // They were read to find the server.
	host := hostcmd.Host{Environ: os.Environ(), Roots: append([]string{p.project}, set.AddDirs...)}
	// The opener may be the browser itself, which outlives Belay. Without one, the user has the address.
	opener, err := host.Command(context.WithoutCancel(ctx), cmp.Or(p.dirs.Home, p.dirs.Data), program, args...)
	if err == nil && opener.Start() == nil {
		_ = opener.Process.Release()
	}
}
