package main

import (
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"belay/server/agent"
)

// historyCommands offer the chat commands about changes, on the project's latest
// session or another.
func (p *process) historyCommands() []*cobra.Command {
	var scope agent.Scope
	command := func(name, short string) *cobra.Command {
		return &cobra.Command{
			Use: name + " [ID]", Short: short, Args: cobra.MaximumNArgs(1),
			RunE: func(cmd *cobra.Command, args []string) (err error) {
				if scope.Path != "" {
					if scope.Path, err = filepath.Abs(scope.Path); err != nil {
						return err
					}
				}
				return p.send(cmd.Context(), agent.Input{Text: "/" + name, SessionID: strings.Join(args, ""), Scope: scope})
			},
		}
	}
	diff, undo := command("diff", "Show what the last turn changed"), command("undo", "Take the last turn's changes back, keeping your own")
	for _, cmd := range []*cobra.Command{diff, undo} {
		cmd.Flags().IntVar(&scope.Turn, "turn", 0, "turn `N` instead")
		cmd.Flags().BoolVar(&scope.All, "all", false, "the whole session, or with --turn that turn and all since")
		cmd.Flags().StringVar(&scope.Path, "file", "", "only this file or folder")
		cmd.Flags().StringVar(&scope.Hunk, "hunk", "", "only the hunk with this `ID`, as belay changes lists it")
	}
	rewind := command("rewind", "Take files and conversation back to before a turn")
	rewind.Flags().IntVar(&scope.Turn, "turn", 0, "the first turn, `N`, to take back")
	for _, cmd := range []*cobra.Command{undo, rewind} {
		cmd.Flags().BoolVar(&scope.Force, "force", false, "do not ask, even if git's HEAD has moved")
	}
	return []*cobra.Command{command("changes", "List a session's changes by turn, file and hunk"), diff, undo, command("redo", "Reverse the last undo"), rewind}
}
