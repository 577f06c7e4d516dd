package tools

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"belay/internal/chat"
)

const todoProperties = `{
	"id":      {"type": "string", "minLength": 1, "maxLength": 64},
	"content": {"type": "string", "minLength": 1, "maxLength": 500},
	"status":  {"type": "string", "enum": ["pending", "in_progress", "done", "cancelled", "failed"]}
}`

func todoWrite() tool {
	type args struct{ Todos []chat.Todo }
	return define("todo_write", "Set your whole plan for long work. Only one item can be in progress.", "todos", `{
		"todos": {"type": "array", "maxItems": 200, "items": {"type": "object", "additionalProperties": false, "required": ["content"], "properties": {
			"id":      {"type": "string", "minLength": 1, "maxLength": 64, "writeOnly": true},
			"content": {"type": "string", "minLength": 1, "maxLength": 500},
			"status":  {"type": "string", "enum": ["pending", "in_progress", "done", "cancelled", "failed"]}
		}}}
	}`,
		func(env *Env, a args) (Action, error) {
			return Action{Title: "Update the plan", Run: func(context.Context) (Result, error) {
				var warning string
				for i := range a.Todos {
					item := &a.Todos[i]
					item.ID, item.Content, item.Status = cmp.Or(item.ID, strconv.Itoa(i+1)), env.Vault.Redact(item.Content), cmp.Or(item.Status, "pending")
					if at := slices.IndexFunc(env.Memory.Session.Todos, func(old chat.Todo) bool { return old.Content == item.Content }); at >= 0 {
						warning = cmp.Or(countRetry(item, env.Memory.Session.Todos[at]), warning)
					}
				}
				return Result{Text: "Saved." + warning}, env.setTodos(a.Todos)
			}}, nil
		})
}

// countRetry notes whether an item is taken up again after it failed, and returns a
// warning if that has happened too often.
func countRetry(item *chat.Todo, was chat.Todo) (warning string) {
	item.Retries = was.Retries
	if was.Status != "failed" || item.Status != "pending" && item.Status != "in_progress" {
		return ""
	}
	item.Retries++
	if item.Retries < 3 {
		return ""
	}
	return fmt.Sprintf(" This is retry %d of item %s. Do not go on as before: tell the user what fails, and ask how to proceed.", item.Retries, item.ID)
}

func todoAppend() tool {
	return define("todo_append", "Add an item to your plan.", "id content", todoProperties,
		func(env *Env, item chat.Todo) (Action, error) {
			return Action{Title: "Plan: " + item.Content, Run: func(context.Context) (Result, error) {
				switch {
				case env.todo(item.ID) >= 0:
					return Result{}, fmt.Errorf("there is already an item %q", item.ID)
				case len(env.Memory.Session.Todos) >= 200:
					return Result{}, errors.New("the plan is full, at 200 items: reuse one with todo_update")
				}
				item.Content, item.Status = env.Vault.Redact(item.Content), cmp.Or(item.Status, "pending")
				if err := env.setTodos(append(slices.Clip(env.Memory.Session.Todos), item)); err != nil {
					return Result{}, err
				}
				return say("Added %s.", item.ID)
			}}, nil
		})
}

func todoUpdate() tool {
	return define("todo_update", "Change an item of your plan. Only one can be in progress.", "id", todoProperties,
		func(env *Env, change chat.Todo) (Action, error) {
			return Action{Title: "Update the plan", Run: func(context.Context) (Result, error) {
				i := env.todo(change.ID)
				if i < 0 {
					return Result{}, fmt.Errorf("there is no item %q: see todo_list", change.ID)
				}
				todos := slices.Clone(env.Memory.Session.Todos)
				item := &todos[i]
				item.Content, item.Status = cmp.Or(env.Vault.Redact(change.Content), item.Content), cmp.Or(change.Status, item.Status)
				warning := countRetry(item, env.Memory.Session.Todos[i])
				return Result{Text: fmt.Sprintf("%s is %s.%s", item.ID, item.Status, warning)}, env.setTodos(todos)
			}}, nil
		})
}

func todoList() tool {
	type args struct {
		All bool `json:"include_completed"`
	}
	return define("todo_list", "Show your plan.", "", `{"include_completed": {"type": "boolean"}}`,
		func(env *Env, a args) (Action, error) {
			return Action{Title: "Read the plan", Run: func(context.Context) (Result, error) {
				todos := slices.DeleteFunc(slices.Clone(env.Memory.Session.Todos), func(t chat.Todo) bool {
					return !a.All && (t.Status == "done" || t.Status == "cancelled")
				})
				return Result{Text: cmp.Or(FormatTodos(todos), "There is nothing to do.")}, nil
			}}, nil
		})
}

// FormatTodos writes a plan out, an item on each line.
func FormatTodos(todos []chat.Todo) string {
	var b strings.Builder
	for _, t := range todos {
		fmt.Fprintf(&b, "[%s] %s: %s\n", t.Status, t.ID, t.Content)
	}
	return b.String()
}

func (e *Env) todo(id string) int {
	return slices.IndexFunc(e.Memory.Session.Todos, func(t chat.Todo) bool { return t.ID == id })
}

func (e *Env) setTodos(todos []chat.Todo) error {
	var active []string
	for _, t := range todos {
		if t.Status == "in_progress" {
			active = append(active, t.ID)
		}
	}
	if len(active) > 1 {
		return fmt.Errorf("only one item can be in progress, not %s", strings.Join(active, " and "))
	}
	e.Memory.Session.Todos = todos
	e.User.Emit(chat.Event{Type: chat.EventTodos, Todos: todos})
	return nil
}
