package demo

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"belay/internal/chat"
)

const testCommand = "sh test.sh"

// A script stands in for a model.
type script struct{ step int }

type line struct {
	text, tool string
	args       map[string]string
}

func lines() []line {
	return []line{
		{"I'll see how the test fails.", "run_bash", map[string]string{"command": testCommand}},
		{"", "read_file", map[string]string{"path": "version.sh"}},
		{"The minor numbers are compared even when the major ones differ.", "edit_file", map[string]string{
			"path":       "version.sh",
			"old_string": `|| [ "$minor_a" -gt "$minor_b" ]; then`,
			"new_string": `|| { [ "$major_a" -eq "$major_b" ] && [ "$minor_a" -gt "$minor_b" ]; }; then`,
		}},
		{"", "run_bash", map[string]string{"command": testCommand}},
		{text: "The test passes: the minor number now counts only when the major ones are equal."},
	}
}

func (s *script) Complete(_ context.Context, req chat.Request, emit func(chat.Event)) (chat.Reply, error) {
	l := lines()[min(s.step, len(lines())-1)]
	s.step++
	if last := req.Messages[len(req.Messages)-1].Text; l.tool == "" && !strings.Contains(last, "[Exit code 0.]") {
		return chat.Reply{}, errors.New("the script expected the test to pass by now, and it does not")
	}

	emit(chat.Event{Type: chat.EventText, Text: l.text})
	reply := chat.Reply{Message: chat.Message{Role: chat.Assistant, Text: l.text}}
	args, err := json.Marshal(l.args)
	if l.tool != "" {
		reply.Message.Calls = []chat.Call{{ID: fmt.Sprint("call", s.step), Name: l.tool, Args: string(args)}}
	}
	return reply, err
}

func (*script) String() string { return "scripted replies" }
func (*script) Window() int    { return 0 }
func (*script) Priced() bool   { return true }
func (*script) Close()         {}

func (*script) Abilities() chat.Abilities                { return chat.Abilities{} }
func (*script) Credentials() []string                    { return nil }
func (*script) Warnings() []string                       { return nil }
func (*script) Models(context.Context) ([]string, error) { return nil, nil }
