package main

import (
	"context"
	"os"
	"os/signal"

	"github.com/spf13/cobra"

	"belay/server/acp"
	"belay/server/agent"
	"belay/server/lsp"
)

func (p *process) serveCommand() *cobra.Command {
	cmd := p.editorCommand("serve", "LSP", func(ctx context.Context, options agent.Options) error {
		return lsp.Serve(ctx, os.Stdin, os.Stdout, lsp.Options{Agent: options, Dir: p.project})
	})
	cmd.Flags().Bool("stdio", true, "accepted for the editors that pass it")
	return cmd
}

func (p *process) acpCommand() *cobra.Command {
	var login bool
	cmd := p.editorCommand("acp", "the Agent Client Protocol", func(ctx context.Context, options agent.Options) error {
		if login {
			return p.login(ctx)
		}
		return acp.Serve(ctx, os.Stdin, os.Stdout, options)
	})
	cmd.Flags().BoolVar(&login, acp.LoginFlag, false, "do as the login command does; editors pass it")
	return cmd
}

// editorCommand returns a command that serves an editor.
func (p *process) editorCommand(name, protocol string, serve func(context.Context, agent.Options) error) *cobra.Command {
	return p.withSettings(&cobra.Command{
		Use: name, Short: "Speak " + protocol + " to an editor on standard input and output", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			options := p.options()
			// A fault in a project's file is for the editor to show, as only it knows the project.
			if _, _, err := options.Sources.Load(""); err != nil {
				return err
			}
			ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt)
			defer stop()
			return serve(ctx, options)
		},
	})
}
