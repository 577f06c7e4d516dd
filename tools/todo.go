package tools

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"belay/internal/chat"
)

const todoProperties = `{
	"id":      {"type": "string", "minLength": 1, "maxLength": 64},
	"content": {"type": "string", "minLength": 1, "maxLength": 500},
	"status":  {"type": "string", "enum": ["pending", "in_progress", "done", "cancelled", "failed"]}
}`

func todoAppend() tool {
	return define("todo_append", "Add an item to your plan.", "id content", todoProperties,
		func(env *Env, item chat.Todo) (Action, error) {
			return Action{Title: "Plan: " + item.Content, Run: func(context.Context) (Result, error) {
				switch {
				case env.todo(item.ID) >= 0:
					return Result{}, fmt.Errorf("there is already an item %q", item.ID)
				case len(env.Plan.Todos) >= 200:
					return Result{}, errors.New("the plan is full, at 200 items: reuse one with todo_update")
				}
				item.Content, item.Status = env.Vault.Redact(item.Content), cmp.Or(item.Status, "pending")
				if err := env.setTodos(append(slices.Clip(env.Plan.Todos), item)); err != nil {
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
				todos := slices.Clone(env.Plan.Todos)
				item := &todos[i]
				retried := item.Status == "failed" && (change.Status == "pending" || change.Status == "in_progress")
				if retried {
					item.Retries++
				}
				item.Content, item.Status = cmp.Or(env.Vault.Redact(change.Content), item.Content), cmp.Or(change.Status, item.Status)
				if err := env.setTodos(todos); err != nil {
					return Result{}, err
				}
				if retried && item.Retries >= 3 {
					return say("%s is %s, for retry %d. Do not go on as before: tell the user what fails, and ask how to proceed.", item.ID, item.Status, item.Retries)
				}
				return say("%s is %s.", item.ID, item.Status)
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
				todos := slices.DeleteFunc(slices.Clone(env.Plan.Todos), func(t chat.Todo) bool {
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
	return slices.IndexFunc(e.Plan.Todos, func(t chat.Todo) bool { return t.ID == id })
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
	e.Plan.Todos = todos
	e.User.Emit(chat.Event{Type: chat.EventTodos, Todos: todos})
	return nil
}
