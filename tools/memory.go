package tools

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"belay/memory"
)

// Memory is what tools may use of the store.
type Memory struct {
	Store   *memory.Store
	Notes   memory.Notes
	Session *memory.Run
}

func appendMemory() tool {
	type args struct{ Scope, Content, Replaces string }
	return define("append_memory", "Save a lasting fact about the project, or a user's preference, for later sessions.",
		"scope content", `{
			"scope":   {"type": "string", "enum": ["project", "user"]},
			"content": {"type": "string", "minLength": 1, "maxLength": 500},
			"replaces": {"type": "string", "description": "A note that this corrects, in full"}
		}`,
		func(env *Env, a args) (Action, error) {
			return Action{Title: "Note: " + a.Content, Run: func(context.Context) (Result, error) {
				// Whatever the model has read may have put the note in its mind.
				session := env.Memory.Session
				note := memory.Note{Scope: a.Scope, Content: a.Content, Origin: session.ID, Pending: session.HasRead}
				var err error
				if a.Replaces == "" {
					note, err = env.Memory.Notes.Add(note)
				} else {
					note, err = env.Memory.Notes.Correct(a.Replaces, note)
				}
				if note.Pending {
					return Result{Text: "Noted. It counts once the user has kept it.", Note: note}, err
				}
				return Result{Text: "Noted."}, err
			}}, nil
		})
}

func readMemory() tool {
	type args struct{ Scope string }
	return define("read_memory", "Read the saved notes.", "", `{"scope": {"type": "string", "enum": ["project", "user"]}}`,
		func(env *Env, a args) (Action, error) {
			return Action{Title: "Read the notes", Run: func(context.Context) (Result, error) {
				notes, err := env.Memory.Notes.Kept()
				found := listing{budget: env.Budget}
				for _, n := range slices.Backward(notes) {
					if n.Scope == cmp.Or(a.Scope, n.Scope) {
						found.add(fmt.Sprintf("- (%s) %s", n.Scope, n.Content))
					}
				}
				return found.result("There are no notes."), err
			}}, nil
		})
}
