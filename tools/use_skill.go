package tools

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"belay/internal/guide"
	"belay/internal/plain"
)

const skillTool = "use_skill"

// Skills returns the tool that loads skills, if there are any.
func Skills(library guide.Library, skills []guide.Doc) Set {
	if len(skills) == 0 {
		return nil
	}
	type args struct {
		Name, File string
		Offset     int
	}
	return Set{define(skillTool,
		"Load one of the listed skills, or a file that it refers to.",
		"name", `{
			"name": {"type": "string", "minLength": 1},
			"file": {"type": "string", "description": "Path within the skill's folder"},
			"offset": {"type": "integer", "minimum": 0, "description": "First byte"}
		}`,
		func(env *Env, a args) (Action, error) {
			i := slices.IndexFunc(skills, func(s guide.Doc) bool { return strings.EqualFold(s.Name, a.Name) })
			if i < 0 {
				return Action{}, fmt.Errorf("there is no skill %q: see the list of skills", a.Name)
			}
			skill := skills[i]
			return Action{Title: strings.TrimSpace("Load the skill " + skill.Name + " " + a.File), Run: func(context.Context) (Result, error) {
				text, err := env.skillText(library, skill, a.File)
				text = text[min(a.Offset, len(text)):]
				if part := plain.Head(text, env.Budget-200); part != text {
					text = fmt.Sprintf("%s\n[Read on with offset=%d.]", part, a.Offset+len(part))
				}
				return Result{Text: text, Pinned: a.File == ""}, err
			}}, nil
		})}
}

// skillText returns a skill or one of its files, redacted before it is cut in parts.
func (e *Env) skillText(library guide.Library, skill guide.Doc, file string) (string, error) {
	if file != "" {
		text, err := library.Companion(skill, file)
		return e.Show(file, text), err
	}
	where := "outside the project: use_skill can read them, and commands cannot"
	if dir, err := e.Workspace.Resolve(filepath.Dir(skill.Path)); err == nil {
		where = "in " + e.Workspace.Name(dir)
	}
	return fmt.Sprintf("[The skill's files are %s.]\n\n%s", where, e.Show(skill.Path, skill.Body)), nil
}
