package tools

import "context"

func globFiles() tool {
	type args struct{ Pattern, Path string }
	return define("glob_files",
		"List the files that match a pattern such as **/*.go, unless ignored.",
		"pattern", `{
			"pattern": {"type": "string", "minLength": 1, "maxLength": 4096},
			"path":    {"type": "string"}
		}`,
		func(env *Env, a args) (Action, error) {
			files, err := filesMatching(env.Workspace, a.Path, a.Pattern)
			if err != nil {
				return Action{}, err
			}
			return Action{Title: "Find " + a.Pattern, Run: func(ctx context.Context) (Result, error) {
				found := listing{budget: env.Budget}
				err := files.eachFolder(func(top string, wants func(string) bool) (bool, error) {
					err := env.Workspace.Walk(ctx, top, func(file string) bool {
						return !wants(file) || found.add(env.Workspace.Name(file))
					})
					return !found.full, err
				})
				return found.result("No file matches. Use **/ to look in subfolders."), err
			}}, nil
		})
}
