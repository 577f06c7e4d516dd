package tools

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"belay/internal/policy"
	"belay/internal/workspace"
)

// maxText is the size of the largest text that a call may write.
const maxText = 1 << 20

// A draft is one file as the edits of a call have left it so far.
type draft struct {
	env  *Env
	name string
	file workspace.File // as it stands
	view string         // the same, as the model may see it
	// These are judged by the name given and by where that leads.
	protected, dotenv bool
	scratch           bool // it is in the sandbox's /tmp
	// selection is set if the file has one, and is up to date.
	selection *Selection

	exists bool
	text   string // as the model may see it
	// source is the draft whose file the text grew out of: this one, unless it was moved here.
	source *draft
	// tool is the narrowest tool that could have made the edits.
	tool string
	// rewritten reports that the model wrote all of the text.
	rewritten bool
}

// replace puts with in the place of old.
func (d *draft) replace(old, with string, all bool) error {
	if old == with {
		return errors.New("old_string and new_string are the same")
	}
	if err := d.checkEditable(); err != nil {
		return err
	}
	if err := d.checkEncoding(old, with); err != nil {
		return err
	}
	selected := d.selectionInView().Follow(d.view, d.text)
	text, err := replace(d.text, old, with, all, selected)
	if err != nil {
		return fmt.Errorf("%s: %w", d.name, err)
	}
	d.text = text
	return nil
}

// write replaces all of the text.
func (d *draft) write(text string) error {
	if len(text) > maxText { // the schema counts characters
		return errTooLong
	}
	if !d.file.Exists {
		if err := d.env.checkNoTwin(d.file.Path); err != nil {
			return err
		}
	}
	// Models write LF, and mean no change by it.
	if old := d.file.Text; strings.Contains(old, "\n") && old == withEnding(old, "\r\n") {
		text = withEnding(text, "\r\n")
	}
	d.exists, d.text, d.rewritten = true, text, true
	d.needs("write_file")
	return nil
}

// remove deletes the file.
func (d *draft) remove() error {
	switch {
	case !d.exists:
		return d.env.notFound(d.file.Path)
	case d.scratch:
		return fmt.Errorf("%s is a scratch file: move or delete it with run_bash", d.name)
	}
	d.exists, d.text, d.source = false, "", d
	d.needs(policy.AnyEdit)
	_, err := d.env.Workspace.SavedCopy(d.file)
	return err
}

// moveTo gives the file another name, which must be free.
func (d *draft) moveTo(to *draft) error {
	switch {
	case to == d:
		return nil
	case to.exists || to.file.Exists:
		return fmt.Errorf("%s exists already: delete it in an earlier call, or choose another name", to.name)
	case to.scratch:
		return fmt.Errorf("%s is outside the project: move %s there with run_bash", to.name, d.name)
	}
	to.exists, to.text, to.source, to.rewritten = true, d.text, d.source, d.rewritten
	to.needs(policy.AnyEdit)
	return d.remove()
}

// needs notes that an edit takes a tool, if that is wider than those before it took.
func (d *draft) needs(tool string) {
	widening := []string{"edit_file", "write_file", policy.AnyEdit}
	if slices.Index(widening, tool) > slices.Index(widening, d.tool) {
		d.tool = tool
	}
}

var errTooLong = errors.New("a text is longer than 1 MB")

func (d *draft) checkEditable() error {
	switch {
	case !d.exists:
		return fmt.Errorf("%s does not exist%s", d.name, cmp.Or(d.env.suggest(d.file.Path), ": create it with write_file"))
	case workspace.Binary(d.text):
		return fmt.Errorf("%s is a binary file", d.name)
	}
	return nil
}

// checkRewritable fails unless the model could write the file's text out again.
func (d *draft) checkRewritable() error {
	switch file := d.file; {
	case file.Text == "" || d.scratch:
		return nil
	case !utf8.ValidString(file.Text) && !workspace.Binary(file.Text) || file.Garbled:
		return d.notUTF8("rewriting it would destroy those")
	}
	return d.env.Seen.check(d.name, d.file)
}

// checkEncoding refuses a replacement that would spoil a file that is not UTF-8.
// Which encoding it has cannot be known, but ASCII is the same in all that are likely.
func (d *draft) checkEncoding(old, with string) error {
	ascii := func(text string) bool {
		return !strings.ContainsFunc(text, func(r rune) bool { return r >= utf8.RuneSelf })
	}
	switch file := d.source.file; {
	case len(old) > maxText || len(with) > maxText:
		return errTooLong
	case file.Garbled:
		return d.notUTF8("saving an edit would destroy those")
	case !utf8.ValidString(file.Text) && !ascii(old+with):
		return d.notUTF8("this edit would not match those, or would mix two encodings")
	}
	return nil
}

func (d *draft) notUTF8(harm string) error {
	advice := "Use edit_file, and quote and write only ASCII; or, if the user agrees, convert the file with iconv"
	if d.source.file.Garbled {
		advice = "The editor has it open in the wrong encoding: the user must close it, or open it again in the right one"
	}
	return fmt.Errorf("%s is not UTF-8 (it may be Windows-1252, say): some of its bytes show as \uFFFD, and %s. %s", d.name, harm, advice)
}

func (d *draft) selectionInView() workspace.Span {
	if d.selection == nil {
		return workspace.Span{}
	}
	return d.selection.Span.Follow(d.file.Text, d.view)
}
