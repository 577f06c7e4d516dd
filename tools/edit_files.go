package tools

import (
	"cmp"
	"errors"
	"fmt"
)

func editFiles() tool {
	type args struct {
		Edits []fileEdit
		Path  string
	}
	return define("edit_files",
		"Make several edits in order, across files, all or none. Each replaces text, or writes, moves or deletes a file.",
		"edits", `{
			"edits": {"type": "array", "minItems": 1, "maxItems": 1000, "items": {"type": "object", "additionalProperties": false, "properties": {
				"path":        {"type": "string"},
				"old_string":  {"type": "string"},
				"new_string":  {"type": "string"},
				"replace_all": {"type": "boolean"},
				"content":     {"type": "string"},
				"move_to":     {"type": "string"},
				"delete":      {"type": "boolean"}
			}}},
			"path": {"type": "string", "writeOnly": true}
		}`,
		func(env *Env, a args) (Action, error) {
			b := env.newBatch()
			for i, e := range a.Edits {
				e.Path = cmp.Or(e.Path, a.Path) // some models name the file once, for all its edits
				if err := e.addTo(b); err != nil {
					return Action{}, fmt.Errorf("nothing was changed, as edit %d of %d failed: %w", i+1, len(a.Edits), err)
				}
			}
			return b.propose()
		})
}

// A fileEdit is one step of edit_files, or the whole of edit_file or write_file.
type fileEdit struct {
	Path    string
	Old     *string `json:"old_string"`
	New     *string `json:"new_string"`
	All     bool    `json:"replace_all"`
	Content *string
	MoveTo  string `json:"move_to"`
	Delete  bool
}

func proposeEdit(env *Env, e fileEdit) (Action, error) {
	b := env.newBatch()
	if err := e.addTo(b); err != nil {
		return Action{}, err
	}
	return b.propose()
}

func (e fileEdit) addTo(b *batch) error {
	e = e.withoutBlanks()
	replaces := e.Old != nil || e.New != nil
	switch {
	case e.Path == "":
		return errors.New("it has no path")
	case replaces && (e.Old == nil || e.New == nil):
		return errors.New("old_string and new_string go together")
	case replaces && e.Content != nil, e.Delete && (replaces || e.Content != nil || e.MoveTo != ""):
		return errors.New("give only one of old_string with new_string, content and delete")
	case !replaces && e.Content == nil && e.MoveTo == "" && !e.Delete:
		return errors.New("give old_string with new_string, or content, move_to or delete")
	}

	open := b.open
	if e.Delete || e.MoveTo != "" {
		open = b.openItself
	}
	d, err := open(e.Path)
	switch {
	case err != nil:
	case e.Delete:
		err = d.remove()
	case e.Content != nil:
		err = d.write(*e.Content)
	case replaces && *e.Old != "":
		err = d.replace(*e.Old, *e.New, e.All)
	case replaces && d.text == "": // it is how some models create a file
		err = d.write(*e.New)
	case replaces:
		err = fmt.Errorf("old_string is empty: quote the text of %s that is to change, or to add text, the line beside it", d.name)
	}
	if err != nil || e.MoveTo == "" {
		return err
	}
	return b.move(d, e.MoveTo)
}

// withoutBlanks drops the empty strings with which some models fill in the fields
// of the other kinds of edit.
func (e fileEdit) withoutBlanks() fileEdit {
	blank := func(text *string) bool { return text == nil || *text == "" }
	moves := e.Delete || e.MoveTo != ""
	if blank(e.Old) && blank(e.New) && (moves || e.Content != nil) {
		e.Old, e.New = nil, nil
	}
	if blank(e.Content) && (moves || e.Old != nil) {
		e.Content = nil
	}
	return e
}
