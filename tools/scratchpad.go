package tools

import (
	"cmp"
	"context"
)

func writeScratchpad() tool {
	type args struct{ Content string }
	return define("write_scratchpad", "Replace your private working notes.",
		"content", `{"content": {"type": "string", "maxLength": 16384}}`,
		func(env *Env, a args) (Action, error) {
			return Action{Title: "Write the scratchpad", Run: func(context.Context) (Result, error) {
				env.Memory.Session.Scratchpad = env.Vault.Redact(a.Content)
				return say("Saved.")
			}}, nil
		})
}

func readScratchpad() tool {
	return define("read_scratchpad", "Read your working notes.", "", `{}`,
		func(env *Env, _ struct{}) (Action, error) {
			return Action{Title: "Read the scratchpad", Run: func(context.Context) (Result, error) {
				return Result{Text: cmp.Or(env.Memory.Session.Scratchpad, "The scratchpad is empty.")}, nil
			}}, nil
		})
}
