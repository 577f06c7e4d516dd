package agent_test

import (
	"fmt"
	"strings"
	"testing"

	"belay/internal/chat"
	"belay/internal/config"
	"belay/internal/testkit"
)

func explore(task string) testkit.Step { return testkit.Call("explore", args{"task": task}) }

func TestASubAgentOnlyReadsAndOnlyItsReportComesBack(t *testing.T) {
	t.Parallel()
	const key = "sk-canary-0123456789abcdefghij"
	b := newBench(t, map[string]string{"f": "THE CONTENT\n", ".env": "API_KEY=" + key}, nil)
	b.do("THE REQUEST", explore("find it"),
		read("f"), read(".env"), edit("f", "THE", "A"), bash("touch canary"), explore("deeper"), read("../outside"), testkit.Say("THE REPORT"),
		testkit.Call("write_file", args{"path": "f", "content": "blind"}), testkit.Say("done"))

	last := b.model.Requests()[7]
	if got := fmt.Sprint(last.Tools); got != "[read_file glob_files grep]" {
		t.Errorf("its tools are %s", got)
	}
	contains(t, last.Raw, "find it", "THE CONTENT", "[REDACTED:", `no tool \"edit_file\"`, `no tool \"run_bash\"`, `no tool \"explore\"`, "outside the project")
	lacks(t, last.Raw, "THE REQUEST")
	lacks(t, last.Raw, key)
	contains(t, b.lastRequest().Raw, "THE REPORT", "you have not read it")
	lacks(t, b.lastRequest().Raw, "THE CONTENT")

	contains(t, b.do("/cost"), "10 model calls and 8 tool calls")
	contains(t, fmt.Sprint(b.events), "Read f\n")
	contains(t, testkit.Read(t, b.dirs.AuditLog(b.events[0].SessionID)), `"tool":"read_file"`, "THE CONTENT")
}

func TestASubAgentShowsWhyItWaits(t *testing.T) {
	t.Parallel()
	b := newBench(t, nil, nil)
	b.turn(explore("find it"), testkit.Fail(503, "busy"), testkit.Say("THE REPORT"))
	contains(t, fmt.Sprint(b.events), "trying again")
}

func TestASubAgentKeepsToTheSessionsLimits(t *testing.T) {
	t.Parallel()
	big := map[string]string{"f": strings.Repeat("a line of text\n", 2000)}
	page := func(n int) testkit.Step { return testkit.Call("read_file", args{"path": "f", "offset": n}) }
	for name, c := range map[string]struct {
		settings config.Values
		script   []testkit.Step
		report   int // the request that may call no tool
		want     chat.StopReason
	}{
		"model calls": {config.Values{"max-turns": "3"}, []testkit.Step{page(1), testkit.Say("so far"), testkit.Say("summary")}, 2, chat.StopLimit},
		"tool calls":  {config.Values{"max-tool-calls": "2"}, []testkit.Step{page(1), testkit.Say("so far"), testkit.Say("summary")}, 2, chat.StopLimit},
		"window":      {config.Values{"max-context-tokens": "24000"}, []testkit.Step{page(1), page(2), page(3), testkit.Say("so far"), testkit.Say("done")}, 4, chat.StopDone},
		"cost":        {config.Values{"price-in": "10000", "max-cost-usd": "2"}, []testkit.Step{page(1)}, 0, chat.StopLimit},
	} {
		b := newBench(t, big, c.settings)
		o := b.send("go", append([]testkit.Step{explore("read it all")}, c.script...)...)
		requests := b.model.Requests()
		if o.StopReason != c.want || len(requests) != 1+len(c.script) || c.report > 0 && requests[c.report].ToolChoice != "none" {
			t.Errorf("%s: %d requests ended in %+v", name, len(requests), o)
		}
	}
}
