//go:build linux

package agent_test

import (
	"context"
	"runtime"
	"testing"
	"weak"

	"belay/internal/chat"
	"belay/internal/testkit"
	"belay/server/agent"
)

// A watchedModel notes the list of tools in each request, which the request's turn owns.
type watchedModel struct {
	agent.Model
	turns *[]weak.Pointer[chat.Tool]
}

func (m watchedModel) Complete(ctx context.Context, req chat.Request, emit func(chat.Event)) (chat.Reply, error) {
	*m.turns = append(*m.turns, weak.Make(&req.Tools[0]))
	return m.Model.Complete(ctx, req, emit)
}

func TestABackgroundCommandThatHasEndedDoesNotKeepItsTurnInMemory(t *testing.T) {
	t.Parallel()
	b := newNativeBench(t, nil, nil)
	var turns []weak.Pointer[chat.Tool]
	b.wrap = func(m agent.Model) agent.Model { return watchedModel{m, &turns} }
	b.turn(testkit.Call("run_bash", args{"command": "echo unread; exit 3", "background": true}))
	b.turn(testkit.Call("read_output", args{"id": 1, "wait": 600}))
	contains(t, b.told(), "unread\n[Exit code 3.]")

	b.do("/new") // It waits for all that the session has running.
	runtime.GC()
	if turns[0].Value() != nil {
		t.Error("the turn that started the command is still in memory")
	}
}
