package tools

import (
	"belay/internal/plain"
)

// DelegateTool is the name of the tool that starts helpers.
const DelegateTool = "delegate"

func delegate() tool {
	type args struct{ Jobs []string }
	return define(DelegateTool,
		"Have helpers do large, independent jobs at once, each in a copy of the project. Their edits are merged. Each sees only its job.",
		"jobs", `{"jobs": {"type": "array", "minItems": 1, "maxItems": 4, "items": {"type": "string", "minLength": 1}}}`,
		func(_ *Env, a args) (Action, error) {
			return Action{Title: "Delegate " + plain.Count(len(a.Jobs), "job") + ": " + plain.Brief(a.Jobs[0], 80), Jobs: a.Jobs}, nil
		})
}
