package main

import (
	"context"
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"belay/cmd/belay/terminal"
	"belay/internal/config"
)

// interruptible returns a command whose context ends with Ctrl-C.
func interruptible(use, short string, args cobra.PositionalArgs, run func(context.Context, *cobra.Command, []string) error) *cobra.Command {
	return &cobra.Command{Use: use, Short: short, Args: args, RunE: func(cmd *cobra.Command, args []string) error {
		ctx, stop := terminal.Interruptible(cmd.Context())
		defer stop()
		return run(ctx, cmd, args)
	}}
}

// withSettings gives a command a flag for each setting.
func (p *process) withSettings(cmd *cobra.Command) *cobra.Command {
	for _, k := range config.Keys() {
		if !k.UserOnly && k.Type != config.Tables && cmd.Flags().Lookup(k.Name) == nil {
			flag := cmd.Flags().VarPF(setting{k, p.flags}, k.Name, "", k.Help)
			if k.Type == "bool" {
				flag.NoOptDefVal = "true"
			}
		}
	}
	cmd.Flags().SortFlags = false
	return cmd
}

// A setting is a flag that keeps its text, for the config package to read.
type setting struct {
	key    config.Key
	values config.Values
}

func (s setting) Type() string   { return s.key.Type }
func (s setting) String() string { return "" }

func (s setting) Set(text string) error {
	items, _ := s.values[s.key.Name].([]any) // a list's flag can be repeated
	switch s.key.Type {
	case "list":
		for item := range strings.SplitSeq(text, ",") {
			items = append(items, item)
		}
		s.values[s.key.Name] = items
	case config.PathList:
		if strings.TrimSpace(text) == "" {
			return errors.New("the path is empty")
		}
		s.values[s.key.Name] = append(items, text)
	default:
		s.values[s.key.Name] = text
	}
	return nil
}
