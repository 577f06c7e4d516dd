package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"belay/internal/plain"
	"belay/internal/workspace"
	"belay/memory"
)

// moveSessions returns `belay sessions move`.
func (p *process) moveSessions() *cobra.Command {
	var force bool
	cmd := leaf("move OLD_FOLDER", "Bring sessions, notes and rules along from where the project used to be", cobra.ExactArgs(1), func(args []string) error {
		if err := p.dirs.CheckProject(p.project); err != nil {
			return err
		}
		from, err := filepath.Abs(args[0])
		if err != nil {
			return err
		}
		err = p.moveFrom(from, force)
		if !errors.Is(err, memory.ErrNotFound) {
			return err
		}
		// The store knows a folder by its path without links, which the user may not have typed.
		parent, _ := workspace.Real(filepath.Dir(from))
		if resolved := filepath.Join(parent, filepath.Base(from)); resolved != from {
			return p.moveFrom(resolved, force)
		}
		return err
	})
	cmd.Flags().BoolVar(&force, "force", false, "move them even though OLD_FOLDER still exists")
	cmd.ValidArgsFunction = firstArgument(offer(p.goneProjects))
	return cmd
}

func (p *process) moveFrom(from string, force bool) error {
	if !force && from != p.project && !memory.FolderIsGone(from) {
		return fmt.Errorf("%s still exists: give --force to take its sessions, notes and rules away from it", from)
	}
	moved, err := p.store().MoveProject(from, p.project)
	if err != nil {
		return err
	}
	show(fmt.Sprintf("Moved %s, %s and %s from %s.",
		plain.Count(moved.Sessions, "session"), plain.Count(moved.Notes, "note"), plain.Count(len(moved.Rules), "standing rule"), from))
	for _, rule := range moved.Rules {
		show("Now allowed here: " + rule.String())
	}
	return nil
}

// goneProjects serves hints and completion, which have no place for an error.
func (p *process) goneProjects() (folders []string) {
	projects, _ := p.store().GoneProjects()
	for _, project := range projects {
		folders = append(folders, plain.Line(project))
	}
	return folders
}

// hintAtMove tells a user who finds no session that a renamed folder may be the reason.
func (p *process) hintAtMove() {
	folders := p.goneProjects()
	if len(folders) == 0 {
		return
	}
	fmt.Fprintln(os.Stderr, "These folders have sessions, and no longer exist. If this project was one of them, run `belay sessions move OLD_FOLDER`.")
	for _, folder := range folders[:min(len(folders), 5)] {
		fmt.Fprintln(os.Stderr, "  "+folder)
	}
}
