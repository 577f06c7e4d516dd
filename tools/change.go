package tools

import (
	"fmt"
	"path/filepath"
	"strings"

	"belay/internal/chat"
	"belay/internal/policy"
	"belay/internal/workspace"
)

// A change is a finished draft: what is written, judged and shown of it.
type change struct {
	*draft
	after  workspace.File
	effect policy.Edit
	shown  chat.Edit
	// nextSelection is the selection once the change is made, and commentGone reports
	// that the comment with the user's instruction goes with it.
	nextSelection *Selection
	commentGone   bool
}

func (d *draft) change() (change, error) {
	c := change{
		draft: d, after: workspace.File{Path: d.file.Path},
		effect: policy.Edit{Tool: d.tool, Path: d.name, Protected: d.protected}, shown: chat.Edit{Path: d.file.Path},
	}
	if d.file.Exists {
		c.shown.Before = new(d.view) // A pointer into the draft would keep the whole turn in memory, for as long as a front end has the edit.
	}
	if !d.exists {
		return c, nil
	}

	vault, source := d.env.Vault, d.source
	text, err := vault.Restore(d.text, source.file.Text)
	if err != nil {
		return change{}, err
	}
	c.effect.Empties = strings.TrimSpace(text) == "" && strings.TrimSpace(source.file.Text) != ""
	// A .env file is masked by its name, and only in the folders that are scanned.
	unmasked := source.dotenv && (!d.dotenv || filepath.Dir(d.file.Path) != filepath.Dir(source.file.Path))
	c.effect.Exposes = text != d.text && (unmasked || vault.Exposes(source.file.Text, text, d.dotenv))
	for _, e := range workspace.LineEdits(source.view, d.text) {
		c.effect.Added += e.New
	}
	if d.selection != nil && !c.moved() {
		c.nextSelection, c.effect.Selected = d.selection.after(text)
		c.commentGone, text = c.nextSelection.Text != text, c.nextSelection.Text
	}

	c.after = d.file.WithText(text)
	if c.moved() {
		// An editor's text may lack the file's line endings or its encoding.
		saved, err := d.env.Workspace.SavedCopy(source.file)
		switch {
		case err != nil:
			return change{}, err
		case text == source.file.Text:
			c.after = saved.CopyAt(d.file.Path)
		case !workspace.Alike(saved.Text, source.file.Text):
			return change{}, fmt.Errorf("%s is not UTF-8: edit it in one call, and move it in another", source.name)
		case strings.Contains(saved.Text, "\r\n") && !strings.Contains(source.file.Text, "\r\n"):
			c.after = saved.CopyAt(d.file.Path).WithText(withEnding(text, "\r\n"))
		default:
			c.after = saved.CopyAt(d.file.Path).WithText(text)
		}
	}
	c.shown.After = vault.Redact(text)
	return c, nil
}

func (c change) moved() bool { return c.source != c.draft && c.source.file.Exists }

func (c change) title() string {
	switch {
	case c.moved():
		return fmt.Sprintf("Move %s to %s", c.source.name, c.name)
	case !c.exists:
		return "Delete " + c.name
	case !c.file.Exists:
		return "Create " + c.name
	}
	return "Edit " + c.name
}

func (c change) diff() string {
	switch {
	case c.moved():
		return c.title() + "\n" + workspace.Diff(c.name, &c.source.view, &c.shown.After)
	case !c.exists && workspace.Binary(c.view):
		return "Delete the binary file " + c.name + "\n"
	case !c.exists:
		return workspace.Diff(c.name, c.shown.Before, nil)
	}
	return workspace.Diff(c.name, c.shown.Before, &c.shown.After)
}

// report tells the model that the change was made.
func (c change) report(unsaved bool) string {
	report := fmt.Sprintf("Changed %s.", c.name)
	switch {
	case c.moved():
		report = fmt.Sprintf("Moved %s to %s.", c.source.name, c.name)
	case !c.exists:
		report = fmt.Sprintf("Deleted %s.", c.name)
	case !c.file.Exists:
		report = fmt.Sprintf("Created %s.", c.name)
	}
	if c.commentGone {
		report += " The comment with the instruction was removed too."
	}
	if unsaved {
		report += " The change is in the editor and not saved: commands see the old text until the user saves."
	}
	return report
}
