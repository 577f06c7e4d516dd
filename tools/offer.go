package tools

import (
	"context"

	"belay/internal/chat"
)

// An Offer decides which tools are described to the model. Each description is paid
// for in every request, and is one more way for a small model to go wrong. A tool
// that is not described can still be called.
type Offer struct {
	// Named reports that the user has named the tools, and so wants them all described.
	Named bool
	// Short asks for few tools, with few words and arguments.
	Short bool
	// Patches reports a model that was trained on apply_patch.
	Patches bool
	// OlderNotes and Sessions report that there are notes beyond those in the prompt,
	// and earlier sessions.
	OlderNotes, Sessions bool
}

// shortForm returns a tool's description for a small model, and the optional
// arguments that it keeps. Most tools have none.
func shortForm(name string) (description string, optional []string) {
	switch name {
	case "read_file":
		return "Read a file.", []string{"offset"}
	case "edit_file":
		return "Replace old_string with new_string in a file that you have read.", []string{"replace_all"}
	case "write_file":
		return "Create a file, or replace all of one.", nil
	case "grep":
		return "Find the lines that match a pattern, in all files.", nil
	case "run_bash":
		return "Run a shell command, such as the tests.", []string{"network"}
	}
	return "", nil
}

func (o Offer) includes(t tool) bool {
	short, _ := shortForm(t.Name)
	switch {
	case t.hidden:
		return false
	case o.Named, t.server != "", t.Name == skillTool, t.Name == searchTool, t.Name == callTool: // the user has set them up
		return true
	case o.Short:
		return short != ""
	}
	switch t.Name {
	case "apply_patch":
		return o.Patches
	case "edit_files":
		return !o.Patches
	case "read_memory":
		return o.OlderNotes
	case "search_sessions", "read_session":
		return o.Sessions
	case "todo_append", "todo_update", "todo_list", "read_scratchpad": // the model always has its plan and notes before it
		return false
	}
	return true
}

// Specs describes the tools of an offer to the model.
func (s Set) Specs(o Offer) (specs []chat.Tool) {
	for _, t := range s {
		if o.includes(t) {
			specs = append(specs, t.spec(o, t.shape))
		}
	}
	return specs
}

func (t tool) spec(o Offer, shape func() shape) chat.Tool {
	spec := t.Tool
	description, optional := shortForm(t.Name)
	switch {
	case t.Schema != nil: // It is to be shown as it is.
	case o.Short && description != "":
		spec.Description, spec.Schema = description, shape().only(optional...).schema()
	default:
		spec.Schema = shape().schema()
	}
	return spec
}

// maxChoices is the most files that a schema lists.
const maxChoices = 100

// Possible narrows [Set.Specs] to the calls that can succeed now, for a server that
// holds its model to a schema. A small model invents paths, and edits what it has
// not read; so held, it can do neither.
func (s Set) Possible(ctx context.Context, o Offer, env *Env) (specs []chat.Tool) {
	for _, t := range s {
		if !o.includes(t) {
			continue
		}
		var paths []string
		switch {
		case !o.Short:
		case t.Name == "read_file":
			paths = env.Workspace.FewFiles(ctx, maxChoices)
		case t.Name == "edit_file" && s.Has("read_file"):
			for _, path := range env.Seen.paths() {
				paths = append(paths, env.Workspace.Name(path))
			}
			if paths == nil {
				continue
			}
		}
		specs = append(specs, t.spec(o, func() shape { return t.shape().withChoices("path", paths) }))
	}
	return specs
}
