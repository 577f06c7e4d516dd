package tools

import (
	"fmt"
	"strings"
)

func writeFile() tool {
	type args struct{ Path, Content string }
	return define("write_file",
		"Create a file, or replace all of one that you have read. To change part of a file, use edit_file.",
		"path content", `{
			"path":    {"type": "string", "minLength": 1},
			"content": {"type": "string", "maxLength": 1048576}
		}`,
		func(env *Env, a args) (Action, error) {
			d, err := env.draft("write_file", a.Path, a.Content)
			if err != nil {
				return Action{}, err
			}
			switch left, seen := env.Seen.unread(d.file.Path, d.file.Text); {
			case d.file.Text == "":
			case !seen:
				return Action{}, fmt.Errorf("%s exists, and you have not read it as it now stands: read it first", d.name)
			case len(left) > 0:
				var ranges []string
				for _, l := range left {
					ranges = append(ranges, fmt.Sprintf("%d-%d", l.first, l.last))
				}
				return Action{}, fmt.Errorf("you have not read lines %s of %s: read them first, or use edit_file", strings.Join(ranges, ", "), d.name)
			}
			// Models write LF, and mean no change by it.
			if old := d.file.Text; strings.Contains(old, "\n") && old == withEnding(old, "\r\n") {
				a.Content = withEnding(a.Content, "\r\n")
			}
			return d.propose(a.Content)
		})
}
