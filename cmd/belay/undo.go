package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"belay/internal/gitpatch"
	"belay/server/agent"
	"belay/server/agent/history"
	"belay/server/command"
)

// historyCommands show and take back the changes of the project's latest session, or another.
func (p *process) historyCommands() []*cobra.Command {
	var scope history.Scope
	define := func(name, short string, do func(*agent.Session, context.Context, history.Scope) (string, error)) *cobra.Command {
		return &cobra.Command{
			Use: name + " [ID]", Short: short, Args: cobra.MaximumNArgs(1),
			RunE: func(cmd *cobra.Command, args []string) (err error) {
				if scope.Path != "" {
					scope.Path, err = filepath.Abs(scope.Path)
				}
				if err != nil {
					return err
				}
				return p.onSession(cmd.Context(), strings.Join(args, ""), "/"+name, func(ctx context.Context, s *agent.Session) (string, error) { return do(s, ctx, scope) })
			},
		}
	}
	changes := define("changes", "List a session's changes by turn, file and hunk", func(s *agent.Session, ctx context.Context, _ history.Scope) (string, error) {
		return command.Changes(ctx, p.workspace(), s)
	})
	redo := define("redo", "Reverse the last undo", func(s *agent.Session, ctx context.Context, _ history.Scope) (string, error) { return s.Redo(ctx) })
	var asPatch bool
	diff := define("diff", "Show what the last turn changed", func(s *agent.Session, ctx context.Context, scope history.Scope) (string, error) {
		if !asPatch {
			return s.Diff(ctx, scope)
		}
		patch, err := s.Patch(ctx, scope)
		if err != nil {
			return "", err
		}
		return "", printPatch(patch)
	})
	diff.Flags().BoolVar(&asPatch, "patch", false, patchUsage)
	undo := define("undo", "Take the last turn's changes back, keeping your own", (*agent.Session).Undo)
	for _, cmd := range []*cobra.Command{diff, undo} {
		cmd.Flags().IntVar(&scope.Turn, "turn", 0, "turn `N` instead")
		cmd.Flags().BoolVar(&scope.All, "all", false, "the whole session, or with --turn that turn and all since")
		cmd.Flags().BoolVar(&scope.Others, "others", false, "what you or others changed while commands ran, instead of what the agent did")
		cmd.Flags().StringVar(&scope.Path, "file", "", "only this file or folder")
		cmd.Flags().StringVar(&scope.Hunk, "hunk", "", "only the hunk with this `ID`, as belay changes lists it")
	}
	rewind := define("rewind", "Take files and conversation back to before a turn", (*agent.Session).Rewind)
	rewind.Flags().IntVar(&scope.Turn, "turn", 0, "the first turn, `N`, to take back")
	for _, cmd := range []*cobra.Command{undo, rewind} {
		cmd.Flags().BoolVar(&scope.Force, "force", false, "do not ask, even if git's HEAD has moved")
	}
	return []*cobra.Command{changes, diff, undo, redo, rewind}
}

const patchUsage = "print a patch for git apply"

// printPatch writes nothing but the patch to standard output.
func printPatch(patch *gitpatch.Patch) error {
	if patch.String() == "" {
		fmt.Fprintln(os.Stderr, "There are no changes.")
	}
	for _, warning := range patch.Warnings {
		fmt.Fprintln(os.Stderr, warning)
	}
	_, err := fmt.Print(patch)
	return err
}
