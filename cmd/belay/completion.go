package main

import (
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"belay/internal/config"
	"belay/internal/model"
	"belay/internal/plain"
	"belay/memory"
)

// A lister gives the values that a word can have. A shell has no place for an
// error, so one that fails gives none.
type lister func() []cobra.Completion

// addCompletion adds `belay completion`, and says what completes in each of the
// root's commands.
func (p *process) addCompletion(root *cobra.Command) {
	root.CompletionOptions.SetDefaultShellCompDirective(cobra.ShellCompDirectiveNoFileComp)
	root.SetErr(io.Discard) // cobra has only a note for debugging to write there, which PowerShell would show
	root.InitDefaultCompletionCmd()
	for _, cmd := range root.Commands() {
		ids := p.sessionIDs
		switch cmd.Name() {
		case "completion":
			cmd.Short, cmd.RunE = "Print a completion script for a shell", showUsage // or an unknown shell would pass
		case "memory":
			ids = p.noteIDs
		}
		for _, cmd := range append([]*cobra.Command{cmd}, cmd.Commands()...) {
			if takesID(cmd) {
				cmd.ValidArgsFunction = firstArgument(offer(ids))
			}
			cmd.Flags().VisitAll(func(flag *pflag.Flag) {
				if complete := p.completeFlag(flag); complete != nil {
					cobra.CheckErr(cmd.RegisterFlagCompletionFunc(flag.Name, complete))
				}
			})
		}
	}
}

func takesID(cmd *cobra.Command) bool {
	_, arguments, _ := strings.Cut(cmd.Use, " ")
	return strings.HasPrefix(strings.TrimPrefix(arguments, "["), "ID")
}

func (p *process) completeFlag(flag *pflag.Flag) cobra.CompletionFunc {
	switch flag.Name {
	case "resume":
		return offer(p.sessionIDs)
	case "provider":
		return offer(p.providers)
	case "reasoning-effort":
		return offerOnly("low", "medium", "high")
	case "scope":
		return offerOnly(memory.ScopeProject, memory.ScopeUser)
	case "add-dir":
		return cobra.FixedCompletions(nil, cobra.ShellCompDirectiveFilterDirs)
	case "attach", "file":
		return cobra.FixedCompletions(nil, cobra.ShellCompDirectiveDefault)
	}
	if s, ok := flag.Value.(setting); ok && s.key.Choices != nil {
		return offerOnly(s.key.Choices...)
	}
	return nil
}

func offer(list lister) cobra.CompletionFunc {
	return func(_ *cobra.Command, _ []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
		matches := slices.DeleteFunc(list(), func(value string) bool { return !strings.HasPrefix(value, typed) })
		return matches, cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveKeepOrder
	}
}

func offerOnly(values ...string) cobra.CompletionFunc {
	return offer(func() []cobra.Completion { return slices.Clone(values) })
}

func firstArgument(complete cobra.CompletionFunc) cobra.CompletionFunc {
	return func(cmd *cobra.Command, before []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
		if len(before) > 0 {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		return complete(cmd, before, typed)
	}
}

func (p *process) sessionIDs() (ids []cobra.Completion) {
	sessions, _ := p.store().Sessions(p.project)
	for _, s := range sessions {
		ids = append(ids, described(s.ID, s.Title))
	}
	return ids
}

func (p *process) noteIDs() (ids []cobra.Completion) {
	notes, _ := p.store().Notes(p.project, nil).All() // only writing needs a vault
	for _, n := range notes {
		ids = append(ids, described(n.ID, n.Content))
	}
	return ids
}

// providers lists the user's own, and then those that Belay knows. It reads no
// file of the project, whose words have no business on a command line.
func (p *process) providers() []cobra.Completion {
	set, _, _ := config.Sources{Dirs: p.dirs, Getenv: func(string) string { return "" }}.Load("")
	known := slices.DeleteFunc(model.Providers(), func(name string) bool { return set.Providers[name] != nil })
	return append(slices.Sorted(maps.Keys(set.Providers)), known...)
}

func described(id, text string) cobra.Completion {
	return cobra.CompletionWithDesc(id, plain.Line(plain.Brief(text, 60)))
}
