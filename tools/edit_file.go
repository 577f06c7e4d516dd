package tools

import (
	"errors"
	"fmt"

	"belay/internal/workspace"
)

func editFile() tool {
	type args struct {
		Path string
		Old  string `json:"old_string"`
		New  string `json:"new_string"`
		All  bool   `json:"replace_all"`
	}
	return define("edit_file",
		"Replace old_string with new_string in a file. Copy old_string from the file, without line numbers, with enough around it to match only once.",
		"path old_string new_string", `{
			"path":        {"type": "string", "minLength": 1},
			"old_string":  {"type": "string", "minLength": 1, "maxLength": 1048576},
			"new_string":  {"type": "string", "maxLength": 1048576},
			"replace_all": {"type": "boolean"}
		}`,
		func(env *Env, a args) (Action, error) {
			d, err := env.draft("edit_file", a.Path, a.Old, a.New)
			switch {
			case err != nil:
				return Action{}, err
			case !d.file.Exists:
				return Action{}, fmt.Errorf("%s does not exist: create it with write_file", d.name)
			case workspace.Binary(d.file.Text):
				return Action{}, fmt.Errorf("%s is a binary file", d.name)
			case a.Old == a.New:
				return Action{}, errors.New("old_string and new_string are the same")
			}
			edited, err := replace(d.view, a.Old, a.New, a.All, d.selectionInView())
			if err != nil {
				return Action{}, fmt.Errorf("%s: %w", d.name, err)
			}
			return d.propose(edited)
		})
}
