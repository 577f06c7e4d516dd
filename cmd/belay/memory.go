package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"

	"github.com/spf13/cobra"
	"mvdan.cc/sh/v3/shell"

	"belay/internal/config"
	"belay/memory"
	"belay/server/command"
)

func (p *process) memoryCommand() *cobra.Command {
	define := func(use, short string, args cobra.PositionalArgs, f func(memory.Notes, []string) error) *cobra.Command {
		return leaf(use, short, args, func(args []string) error {
			notes, err := p.openProject().Notes(context.Background())
			if err != nil {
				return err
			}
			return f(notes, args)
		})
	}

	var asJSON bool
	list := define("list", "List the notes, pending ones too", cobra.NoArgs, func(notes memory.Notes, _ []string) error {
		all, err := notes.All()
		if asJSON || err != nil {
			return printJSON(append([]memory.Note{}, all...), err)
		}
		show(command.FormatNotes(all))
		return nil
	})
	list.Flags().BoolVar(&asJSON, "json", false, "print JSON")

	var scope string
	add := define("add TEXT", "Write a note", cobra.MinimumNArgs(1), func(notes memory.Notes, args []string) error {
		return showNote(notes.Add(memory.Note{Scope: strings.ToLower(scope), Content: strings.Join(args, " "), Origin: "user"}))
	})
	add.Flags().StringVar(&scope, "scope", memory.ScopeProject, "project, or user for all your projects")

	return group("memory", "List, add and edit the notes that sessions are given", list, add,
		define("edit [ID TEXT]", "Rewrite one note, or edit all as Markdown in $EDITOR", cobra.ArbitraryArgs, func(notes memory.Notes, args []string) error {
			switch len(args) {
			case 0:
				return editNotes(notes)
			case 1:
				return config.Errorf("give the note's new text too, or no id to edit all the notes")
			}
			return showNote(notes.Change(args[0], func(n *memory.Note) { n.Content, n.Origin = strings.Join(args[1:], " "), "user" }))
		}),
		define("accept ID", "Keep a pending note", cobra.ExactArgs(1), func(notes memory.Notes, args []string) error {
			return showNote(notes.Accept(args[0]))
		}),
		define("delete ID", "Delete a note, and print what it was", cobra.ExactArgs(1), func(notes memory.Notes, args []string) error {
			return showNote(notes.Delete(args[0]))
		}),
		define("export", "Print the kept notes as Markdown", cobra.NoArgs, func(notes memory.Notes, _ []string) error {
			kept, err := notes.Kept()
			if err == nil {
				show(memory.Markdown(kept))
			}
			return err
		}),
	)
}

func showNote(n memory.Note, err error) error {
	if err == nil {
		show(command.FormatNotes([]memory.Note{n}))
	}
	return err
}

func editNotes(notes memory.Notes) error {
	editor, err := shell.Fields(cmp.Or(os.Getenv("VISUAL"), os.Getenv("EDITOR"), "vi"), nil)
	if err != nil || len(editor) == 0 {
		return config.Errorf("VISUAL or EDITOR must name a program")
	}
	kept, err := notes.Kept()
	if err != nil {
		return err
	}
	file, err := os.CreateTemp("", "belay-notes-*.md")
	if err != nil {
		return err
	}
	before := memory.Markdown(kept)
	_, err = file.WriteString(before)
	if err := errors.Join(err, file.Close()); err != nil {
		return err
	}

	cmd := exec.Command(editor[0], append(editor[1:], file.Name())...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	var after []byte
	err = cmd.Run()
	if err == nil {
		after, err = os.ReadFile(file.Name())
	}
	if err == nil {
		err = notes.Edit(before, string(after))
	}
	if err != nil {
		return fmt.Errorf("no note was changed: %w; your text is in %s", err, file.Name())
	}
	return os.Remove(file.Name())
}
