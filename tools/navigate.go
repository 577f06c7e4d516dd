package tools

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"belay/internal/filetree"
	"belay/internal/plain"
	"belay/internal/workspace"
)

// These tools use the language servers of the user's editor.
const (
	navigateTool = "navigate"
	renameTool   = "rename_symbol"
)

// Navigation returns the tools that need an editor's language servers, if ws has those.
func Navigation(ws *workspace.Workspace) Set {
	if !ws.CanNavigate() {
		return nil
	}
	return Set{readOnly(navigate()), renameSymbol()}
}

// A symbolAt names a symbol as a model can: it cannot count columns.
type symbolAt struct {
	Path   string
	Line   int
	Symbol string
}

func navigate() tool {
	type args struct {
		Action string
		symbolAt
	}
	return define(navigateTool,
		"Ask the editor's language server, which is more exact than grep: a symbol's definition, references or hover (type and docs). "+
			"symbols lists those of a path, or searches the project for symbol.",
		"action", `{
			"action": {"type": "string", "enum": ["definition", "references", "hover", "symbols"]},
			"path":   {"type": "string", "minLength": 1},
			"line":   {"type": "integer", "minimum": 1, "description": "Where symbol stands in path"},
			"symbol": {"type": "string", "minLength": 1, "maxLength": 200}
		}`,
		func(env *Env, a args) (action Action, err error) {
			q := workspace.Query{Kind: a.Action}
			switch {
			case a.Action != "symbols":
				q.File, q.Offset, err = env.findSymbol(a.symbolAt)
			case a.Path != "":
				q.File, err = env.readExisting(a.Path)
				q.Search = a.Symbol
			case a.Symbol == "":
				err = errors.New("symbols needs a path, or a symbol to search for")
			default:
				q.Search = a.Symbol
			}
			title := map[string]string{"definition": "Find the definition of", "references": "Find references to", "hover": "Look up", "symbols": "List symbols for"}
			action = Action{Title: title[a.Action] + " " + cmp.Or(a.Symbol, env.Workspace.Name(q.File.Path)), Path: q.File.Path}
			action.Run = func(ctx context.Context) (Result, error) {
				found, err := env.Workspace.Navigate(ctx, q)
				if err != nil {
					return Result{}, fmt.Errorf("%w. Use grep instead", err)
				}
				return env.listPlaces(found), nil
			}
			return action, err
		})
}

func renameSymbol() tool {
	type args struct {
		symbolAt
		NewName string `json:"new_name"`
	}
	return define(renameTool, "Rename a symbol in every file, with the editor's language server.",
		"path symbol new_name", `{
			"path":     {"type": "string", "minLength": 1},
			"line":     {"type": "integer", "minimum": 1, "description": "Where symbol stands in path"},
			"symbol":   {"type": "string", "minLength": 1, "maxLength": 200},
			"new_name": {"type": "string", "minLength": 1, "maxLength": 200}
		}`,
		func(env *Env, a args) (Action, error) {
			file, offset, err := env.findSymbol(a.symbolAt)
			if err != nil {
				return Action{}, err
			}
			// The editor only says what it would change, and has little time for that.
			found, err := env.Workspace.Navigate(context.Background(), workspace.Query{Kind: "rename", File: file, Offset: offset, NewName: a.NewName})
			if err != nil {
				return Action{}, fmt.Errorf("nothing was renamed: %w", err)
			}
			b := env.newBatch()
			for _, edit := range found.Edits {
				d, err := b.open(edit.Before.Path)
				if err == nil {
					err = d.applyServerEdit(edit, a.NewName)
				}
				if err != nil {
					return Action{}, err
				}
			}
			action, err := b.propose()
			action.Title = fmt.Sprintf("Rename %s to %s in %s", a.Symbol, a.NewName, plain.Count(len(found.Edits), "file"))
			return action, err
		})
}

// applyServerEdit takes over an edit that a language server worked out.
func (d *draft) applyServerEdit(edit workspace.Delta, name string) error {
	if d.file.Text != edit.Before.Text {
		return fmt.Errorf("%s changed meanwhile: try again", d.name)
	}
	d.text = d.env.Show(d.file.Path, edit.After.Text)
	return cmp.Or(d.checkEditable(), d.checkEncoding("", name))
}

func (e *Env) readExisting(name string) (workspace.File, error) {
	path, err := e.Workspace.Resolve(name)
	if err != nil {
		return workspace.File{}, err
	}
	file, err := e.Workspace.Read(path)
	if err == nil && !file.Exists {
		err = e.notFound(path)
	}
	return file, err
}

// findSymbol returns the offset of a symbol, which it seeks in the text that the model may see.
// A symbol that is not on the given line is taken from the nearest, if that is close by.
func (e *Env) findSymbol(at symbolAt) (file workspace.File, offset int, err error) {
	if at.Path == "" || at.Symbol == "" {
		return file, 0, errors.New("give a path, and a symbol that stands in it")
	}
	if file, err = e.readExisting(at.Path); err != nil {
		return file, 0, err
	}
	// In "pkg.Name", the last name is the one that is meant.
	last := regexp.MustCompile(`[\pL\pN_$]+[^\pL\pN_$]*$`).FindStringIndex(at.Symbol)
	word := regexp.MustCompile(`(?:^|[^\pL\pN_$])(` + regexp.QuoteMeta(at.Symbol) + `)(?:$|[^\pL\pN_$])`)
	view := e.Show(file.Path, file.Text)
	const nearby = 3
	best, distance, number, start := -1, 0, 0, 0
	var lines []string
	for line := range strings.Lines(view) {
		number++
		if word.MatchString(line) {
			lines = append(lines, fmt.Sprint(number))
			if away := max(number-at.Line, at.Line-number); best < 0 || away < distance {
				best, distance = start+word.FindStringSubmatchIndex(line)[2], away
			}
		}
		start += len(line)
	}
	switch name := e.Workspace.Name(file.Path); {
	case best < 0:
		return file, 0, fmt.Errorf("%s does not stand in %s", at.Symbol, name)
	case at.Line > 0 && distance > nearby:
		return file, 0, fmt.Errorf("%s is not on line %d of %s, but on %s", at.Symbol, at.Line, name, strings.Join(lines[:min(len(lines), 10)], ", "))
	case last != nil:
		best += last[0]
	}
	return file, workspace.Span{Start: best, End: best + 1}.Follow(view, file.Text).Start, nil
}

// listPlaces lists places with their lines. Those outside the project are only named.
func (e *Env) listPlaces(found workspace.Finding) Result {
	if found.Text != "" {
		return Result{Text: found.Text}
	}
	list, files := listing{budget: e.Budget}, map[string][]string{}
	for _, p := range found.Places {
		if _, read := files[p.Path]; !read && p.Symbol == "" && filetree.Within(p.Path, e.Workspace.Roots()...) {
			file, _ := e.Workspace.Read(p.Path) // Its name and line are still of use.
			files[p.Path] = slices.Collect(strings.Lines(e.Show(p.Path, file.Text)))
		}
		text := p.Symbol
		if lines := files[p.Path]; text == "" && p.Line <= len(lines) {
			text = plain.Brief(lines[p.Line-1], 200)
		}
		if !list.add(strings.TrimSuffix(fmt.Sprintf("%s:%d: %s", e.Workspace.Name(p.Path), p.Line, text), ": ")) {
			break
		}
	}
	return list.result("The language server found nothing.")
}
