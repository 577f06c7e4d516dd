package tools

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"regexp"
	"strings"

	"belay/internal/workspace"
)

func grep() tool {
	type args struct{ Pattern, Path, Include string }
	return define("grep",
		"Search files for lines that match a regular expression (RE2), leaving out ignored files. Prints path:line:text.",
		"pattern", `{
			"pattern": {"type": "string", "minLength": 1, "maxLength": 4096},
			"path":    {"type": "string", "description": "File or folder to search"},
			"include": {"type": "string", "description": "Only files like this, such as *.go"}
		}`,
		func(env *Env, a args) (Action, error) {
			top, err := env.Workspace.Resolve(a.Path)
			if err := cmp.Or(err, checkGlob(a.Include)); err != nil {
				return Action{}, err
			}
			if _, err := regexp.Compile(a.Pattern); err != nil { // so that the error quotes only what the model wrote
				return Action{}, err
			}
			re, err := regexp.Compile("(?m)" + a.Pattern)
			if err != nil {
				return Action{}, err
			}
			include := path.Join("**", cmp.Or(a.Include, "*"))
			return Action{Title: "Search for " + a.Pattern, Run: func(ctx context.Context) (Result, error) {
				found := listing{budget: env.Budget}
				err := env.Workspace.Walk(ctx, top, func(f workspace.Entry) bool {
					return !matchGlob(include, top, f.Path) || env.search(f, re, &found)
				})
				return found.result("No line matches."), err
			}}, nil
		})
}

// search lists the matching lines of a file, and reports whether there is room
// for more.
func (e *Env) search(f workspace.Entry, re *regexp.Regexp, found *listing) bool {
	text, err := f.Read()
	if errors.Is(err, workspace.ErrTooBig) {
		return found.add(fmt.Sprintf("[Not searched: %s %v.]", e.Workspace.Name(f.Path), err))
	}
	if err != nil || workspace.Binary(text) || !re.MatchString(toLF(text)) {
		return true
	}
	name, n := e.Workspace.Name(f.Path), 0
	for line := range strings.Lines(e.Show(f.Path, text)) {
		n++
		if line = strings.TrimRight(line, "\r\n"); re.MatchString(line) && !found.add(fmt.Sprintf("%s:%d:%s", name, n, shorten(line, 300))) {
			return false
		}
	}
	return true
}
