package main

import (
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"belay/internal/audit"
	"belay/internal/plain"
)

func (p *process) trustCommand() *cobra.Command {
	var revoke bool
	cmd := &cobra.Command{
		Use: "trust", Short: "Accept the project's .belay/config.toml and .mcp.json as they now stand", Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			if revoke {
				fmt.Println("The project's settings may only tighten yours.")
				return p.dirs.Distrust(p.project)
			}
			files, err := p.dirs.Trust(p.project)
			for _, f := range files {
				fmt.Printf("Trusted %s, until it changes or you run `belay trust --revoke`:\n\n%s\n\n",
					plain.Line(f.Path), plain.Exact(strings.TrimSpace(strings.ReplaceAll(f.Text, "\r\n", "\n"))))
			}
			return err
		},
	}
	cmd.Flags().BoolVar(&revoke, "revoke", false, "take the trust back")
	return cmd
}

func (p *process) auditCommand() *cobra.Command {
	onLog := func(name, short string, f func(path string, head audit.Head) error) *cobra.Command {
		return leaf(name+" [ID]", short, cobra.MaximumNArgs(1), func(args []string) error {
			session, state, err := p.session(args)
			if err != nil {
				return err
			}
			return f(p.dirs.AuditLog(session.ID), state.Audit)
		})
	}
	return group("audit", "Read and check a session's audit log",
		onLog("show", "Print the log", func(path string, _ audit.Head) error {
			log, err := os.ReadFile(path)
			fmt.Print(plain.Prose(string(log)))
			return err
		}),
		onLog("path", "Print the log's path", func(path string, _ audit.Head) error {
			fmt.Println(path)
			return nil
		}),
		onLog("verify", "Check that the log is unchanged", func(path string, head audit.Head) error {
			records, err := audit.Verify(path, head)
			if err != nil {
				return fmt.Errorf("%s fails its check: %w", path, err)
			}
			fmt.Printf("The log is intact: %s.\n", plain.Count(records, "record"))
			return nil
		}),
	)
}
