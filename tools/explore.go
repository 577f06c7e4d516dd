package tools

import (
	"slices"

	"belay/internal/plain"
)

func explore() tool {
	type args struct{ Task string }
	return define("explore",
		"Have a read-only helper answer a question that takes many files. It sees only the task.",
		"task", `{"task": {"type": "string", "minLength": 1, "maxLength": 8192}}`,
		func(_ *Env, a args) (Action, error) {
			return Action{Title: "Explore: " + plain.Brief(a.Task, 100), Task: a.Task}, nil
		})
}

// ForExplorer returns those of the tools that a sub-agent may have.
func (s Set) ForExplorer() Set {
	return s.where(func(t tool) bool {
		return slices.Contains([]string{"read_file", "glob_files", "grep", navigateTool}, t.Name)
	})
}
