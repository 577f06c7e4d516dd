package tools

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"belay/internal/workspace"
)

// A batch is the edits of one call, which are asked about once and made all or not
// at all. Every tool that edits fills one in, and then proposes it.
type batch struct {
	env    *Env
	drafts []*draft
}

// maxBatch bounds the files of one call, each of which is held in memory.
const maxBatch = 200

func (e *Env) newBatch() *batch { return &batch{env: e} }

// open returns the draft of the file that the model names.
func (b *batch) open(given string) (*draft, error) {
	if given == "" || os.IsPathSeparator(given[len(given)-1]) {
		return nil, fmt.Errorf("%s names a folder: give a file, and its folders are made with it", given)
	}
	e := b.env
	path, err := e.Workspace.Resolve(given)
	scratch := isOutside(err) && e.Shell.Sandbox.IsScratch(given)
	if scratch {
		path, err = filepath.Clean(given), nil
	}
	if err != nil {
		return nil, err
	}
	if !filepath.IsAbs(given) {
		given = filepath.Join(e.Workspace.Root(), given)
	}

	i := slices.IndexFunc(b.drafts, func(d *draft) bool { return d.file.Path == path })
	if i < 0 {
		i = len(b.drafts)
		if i == maxBatch {
			return nil, fmt.Errorf("one call can change at most %d files", maxBatch)
		}
		d, err := e.newDraft(path, scratch)
		if err != nil {
			return nil, err
		}
		b.drafts = append(b.drafts, d)
	}
	d := b.drafts[i]
	d.dotenv = d.dotenv || isDotenv(given) || isDotenv(path)
	d.protected = d.protected || e.Workspace.Protected(given) || e.protects(path)
	return d, nil
}

// openItself is [batch.open] for a file that is to be moved or deleted. A link is
// refused, as that would happen to the file that it leads to.
func (b *batch) openItself(given string) (*draft, error) {
	d, err := b.open(given)
	if err != nil || d.scratch {
		return d, err
	}
	if itself, err := b.env.Workspace.ResolveFolder(given); err != nil || itself != d.file.Path {
		return nil, fmt.Errorf("%s is a link: move or delete it with run_bash", given)
	}
	return d, nil
}

// move gives a draft's file the name that the model gives.
func (b *batch) move(d *draft, name string) error {
	to, err := b.openItself(name)
	if err != nil {
		return err
	}
	if b.env.twin(to.file.Path) != d.file.Path { // to mend a name's spelling is no mistake
		if err := b.env.checkNoTwin(to.file.Path); err != nil {
			return err
		}
	}
	return d.moveTo(to)
}

func (e *Env) newDraft(path string, scratch bool) (*draft, error) {
	read := e.Workspace.Read
	if scratch {
		read = e.readScratch
	}
	file, err := read(path)
	if err != nil {
		return nil, err
	}
	d := &draft{env: e, name: e.Workspace.Name(path), file: file, view: e.Show(path, file.Text), scratch: scratch, tool: "edit_file"}
	d.exists, d.text, d.source = file.Exists, d.view, d
	if file.Exists && file.Mode&0o200 == 0 {
		return nil, fmt.Errorf("%s is read-only: it has no write permission, which only the user can give", d.name)
	}
	if s := e.Selection; s != nil && s.Path == path {
		s.Span, s.Text = s.Span.Follow(s.Text, file.Text), file.Text
		d.selection = s
	}
	return d, nil
}

func (e *Env) readScratch(path string) (workspace.File, error) {
	file := workspace.File{Path: path}
	found, err := e.Shell.Sandbox.ReadFile(context.Background(), e.Guard.View(), path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return file, nil
	case err == nil && found.IsDir:
		err = fmt.Errorf("%s is a folder, not a file", path)
	}
	return file.WithText(string(found.Data)), err
}

func isOutside(err error) bool { return errors.As(err, new(*workspace.OutsideError)) }

// propose returns the action that makes the files read as their drafts do.
func (b *batch) propose() (Action, error) {
	var action Action
	var changes []change
	var titles []string
	for _, d := range b.drafts {
		if !d.exists && !d.file.Exists {
			continue // it was made and then moved or deleted
		}
		if b.replaced(d) {
			if err := d.checkRewritable(); err != nil {
				return Action{}, err
			}
		}
		c, err := d.change()
		if err != nil {
			return Action{}, err
		}
		c.effect.Deletes = !d.exists && !b.movedAway(d)
		changes = append(changes, c)
		action.Effects.Edits, action.Edits = append(action.Effects.Edits, c.effect), append(action.Edits, c.shown)
		if b.movedAway(d) {
			continue // the draft at its new name tells of it
		}
		action.Diff, titles = action.Diff+c.diff(), append(titles, c.title())
		if action.Path == "" && d.exists && !d.scratch {
			action.Path = d.file.Path
		}
	}
	switch {
	case len(titles) == 0:
		return Action{}, errors.New("these edits leave every file as it is")
	case len(titles) <= 3:
		action.Title = strings.Join(titles, "; ")
	default:
		action.Title = fmt.Sprintf("%s, and change %d more files", titles[0], len(titles)-1)
	}
	if slices.ContainsFunc(changes, func(c change) bool { return !c.exists }) {
		action.Edits = nil // two texts cannot show a move or a deletion, as the diff does
	}
	action.Run = func(ctx context.Context) (Result, error) { return b.apply(ctx, changes) }
	return action, nil
}

// replaced reports whether text that the model wrote has taken the place of all
// that a draft's file held, under its own name or another.
func (b *batch) replaced(d *draft) (replaced bool) {
	for _, successor := range b.drafts {
		if successor.exists && successor.source == d {
			if !successor.rewritten {
				return false
			}
			replaced = true
		}
	}
	return replaced
}

// movedAway reports whether a draft's file is gone because it now has another name.
func (b *batch) movedAway(d *draft) bool {
	return !d.exists && slices.ContainsFunc(b.drafts, func(to *draft) bool { return to != d && to.source == d })
}

func (b *batch) apply(ctx context.Context, changes []change) (Result, error) {
	var deltas []workspace.Delta
	for _, c := range changes {
		if !c.scratch {
			deltas = append(deltas, workspace.Delta{Before: c.file, After: c.after})
			continue
		}
		err := b.env.Shell.Sandbox.WriteScratch(c.file.Path, c.after.Bytes())
		if err != nil {
			return Result{}, err
		}
	}
	written, problems, err := b.env.Workspace.Edit(ctx, deltas, b.env.Journal)
	if err != nil {
		return Result{}, err
	}

	var result Result
	var report []string
	for _, c := range changes {
		if c.nextSelection != nil {
			*c.selection = *c.nextSelection
		}
		if c.exists {
			result.Saw = append(result.Saw, b.env.Seen.afterEdit(c.source.file, c.after, c.rewritten)...)
		}
		unsaved := slices.ContainsFunc(written, func(f workspace.File) bool { return f.Path == c.file.Path && f.Unsaved })
		if !b.movedAway(c.draft) {
			report = append(report, c.report(unsaved))
		}
	}
	result.Text = strings.Join(report, "\n") + ReportProblems(problems)
	return result, nil
}

// ReportProblems returns the lines to add to a result for the errors that its call brought, if any.
func ReportProblems(problems []string) string {
	if len(problems) == 0 {
		return ""
	}
	return "\nThe editor now reports these errors, which it did not before:\n" + strings.Join(problems[:min(len(problems), 20)], "\n")
}
