//go:build unix

package main

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"belay/internal/testkit"
)

func TestTheOfficialEverythingServerServesItsTools(t *testing.T) {
	server := filepath.Join(nodeModules(t), "@modelcontextprotocol/server-everything/dist/index.js")
	node, _ := exec.LookPath("node")
	u := newUser(t, map[string]string{".mcp.json": fmt.Sprintf(
		`{"mcpServers": {"all": {"command": %q, "args": [%q], "env": {"GIVEN": "${GREETING}"}}, "gone": {"command": "no-such-program"}}}`, node, server)},
		testkit.Say("Hello."))
	u.env = append(u.env, "GREETING=for the server", "CANARY=not for the server")

	_, stderr := u.belay(0, "run", "hello")
	mustHold(t, stderr, ".mcp.json", "belay trust")
	if tools := fmt.Sprint(u.model.Requests()[0].Tools); strings.Contains(tools, "mcp__") {
		t.Fatalf("an untrusted file gave the tools %s", tools)
	}

	u.belay(0, "trust")
	u.model.Add(testkit.Call("mcp__all__get-sum", `{"a":"two","b":40}`), testkit.Call("mcp__all__get-sum", `{"a":"2","b":40}`),
		testkit.Call("mcp__all__get-env", `{}`), testkit.Call("mcp__all__echo", `{"message":"unasked"}`), testkit.Say("Done."))
	_, stderr = u.belay(exitUnanswered, "run", "--mode", "auto", "--allow", "tool:mcp__all__get-sum,tool:mcp__all__get-env", "add them")
	mustHold(t, stderr, "no-such-program", "--allow tool:mcp__all__echo@")
	requests := u.model.Requests()
	for i, want := range []string{"expected number", "is 42", "for the server", "Denied"} {
		mustHold(t, requests[i+2].Last(), want)
	}
	if env := requests[4].Last(); strings.Contains(env, "CANARY") || strings.Contains(env, "BELAY_") {
		t.Errorf("the server was given more than its own variables:\n%s", env)
	}
}
