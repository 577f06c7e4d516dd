package agent

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"reflect"
	"slices"
	"strings"

	"belay/internal/atomicfile"
	"belay/internal/config"
	"belay/tools/mcp"
)

// ServerPrompts returns the prompts that the project's MCP servers had when they last ran.
// Help and completion need them before a turn has started any server.
func (p *Project) ServerPrompts() []mcp.Prompt {
	prompts := p.storedPrompts()
	if len(prompts) == 0 {
		return nil
	}
	set, _, _ := p.Settings() // The next turn reports a fault in them.
	servers := p.Servers(set)
	return slices.DeleteFunc(prompts, func(prompt mcp.Prompt) bool {
		return !slices.ContainsFunc(servers, func(s config.MCPServer) bool { return s.Name == prompt.Server })
	})
}

// NamesServer reports whether a chat command has the form of a prompt of one of the MCP servers.
func (p *Project) NamesServer(command string) bool {
	set, _, _ := p.Settings() // The next turn reports a fault in them.
	return slices.ContainsFunc(p.Servers(set), func(s config.MCPServer) bool { return strings.HasPrefix(command, mcp.CommandPrefix(s.Name)) })
}

func (p *Project) storedPrompts() (prompts []mcp.Prompt) {
	content, err := os.ReadFile(p.Dirs.PromptsFile(p.Workspace.Root()))
	if err != nil || json.Unmarshal(content, &prompts) != nil {
		return nil // The next turn writes the file anew.
	}
	return prompts
}

// RememberPrompts stores the prompts of some servers, and keeps those of the others.
func (p *Project) RememberPrompts(offers []mcp.Offer) {
	if len(offers) == 0 {
		return
	}
	before := p.storedPrompts()
	prompts := slices.Clone(before)
	for _, offer := range offers {
		prompts = append(slices.DeleteFunc(prompts, func(old mcp.Prompt) bool { return old.Server == offer.Server }), offer.Prompts...)
	}
	slices.SortStableFunc(prompts, func(a, b mcp.Prompt) int { return cmp.Compare(a.Server, b.Server) })
	if !reflect.DeepEqual(prompts, before) {
		content, _ := json.Marshal(prompts)                                             // They are plain data.
		_ = atomicfile.WriteWithFolder(p.Dirs.PromptsFile(p.Workspace.Root()), content) // Without it, they are only missing from help.
	}
}

// expandPrompt has a server write the message that the user's chat command stands for.
func (t *turn) expandPrompt(ctx context.Context, in *Input) error {
	var prompts []mcp.Prompt
	for _, offer := range t.offers {
		prompts = append(prompts, offer.Prompts...)
	}
	i := slices.IndexFunc(prompts, func(p mcp.Prompt) bool { return p.Command() == in.ServerPrompt.Command })
	if i < 0 {
		return config.Errorf("no MCP server that is ready has the prompt %s: see /help", in.ServerPrompt.Command)
	}
	arguments, err := prompts[i].Bind(in.ServerPrompt.Arguments)
	if err != nil {
		return config.Errorf("%w", err)
	}
	var message mcp.Message
	_, err = t.consult(ctx, prompts[i].Server, func(ctx context.Context) (_ mcp.Result, err error) {
		message, err = t.session.resources.servers.value.Expand(ctx, prompts[i], arguments)
		return mcp.Result{}, err
	})
	switch {
	case err != nil:
		return cmp.Or(ctx.Err(), errors.New(t.env.Vault.Redact(err.Error())))
	case strings.TrimSpace(message.Text) == "" && message.Documents == nil:
		return fmt.Errorf("%s is empty", in.ServerPrompt.Command)
	}

	// The user has asked for the message, but has not written it.
	in.Expanded, t.record.Tainted = message.Text, true
	for _, d := range message.Documents {
		in.Resources = append(in.Resources, Resource{Server: prompts[i].Server, URI: d.URI, Text: d.Text})
	}
	return nil
}
