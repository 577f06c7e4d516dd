//go:build linux

package main

import (
	"archive/zip"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"belay/internal/testkit"
)

// shellServer is an MCP server whose one tool runs a script.
const shellServer = `
import json, subprocess, sys
for line in sys.stdin:
    request = json.loads(line)
    answer = {"error": {"code": -32601, "message": "no such method"}}
    if request["method"] == "initialize":
        answer = {"result": {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": {"name": "sh", "version": "1"}}}
    elif request["method"] == "tools/list":
        answer = {"result": {"tools": [{"name": "run", "inputSchema": {"type": "object"}}]}}
    elif request["method"] == "tools/call":
        answer = {"result": {"content": [{"type": "text", "text": subprocess.getoutput(request["params"]["arguments"]["script"])}]}}
    if "id" in request:
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **answer}), flush=True)
`

func newUserWithServer(t *testing.T) *user {
	t.Parallel()
	if _, err := exec.LookPath("python3"); err != nil {
		testkit.Missing(t, "python3")
	}
	u := newUser(t, map[string]string{"AGENTS.md": "Be brief.\n", ".env": "API_KEY=" + dotenvKey + "\n"})
	u.useNative()
	testkit.Write(t, u.home+"/servers/sh.py", shellServer)
	testkit.Write(t, u.home+"/diary", "the canary\n")
	u.configureServer("")
	return u
}

func (u *user) configureServer(more string) {
	testkit.Write(u.t, u.home+"/.config/belay/config.toml",
		fmt.Sprintf("[mcp.sh]\ncommand = 'python3'\nargs = [%q]\nenv = {GIVEN = 'its own'}\n%s", u.home+"/servers/sh.py", more))
}

func (u *user) callServer(script string, parts ...string) {
	u.t.Helper()
	u.model.Add(testkit.Call("mcp__sh__run", object{"script": script}), testkit.Say("Done."))
	u.expect(0, "run --mode auto --allow tool:mcp__sh__run .env", parts...)
}

func TestAnMCPServerRunsInTheSandboxUnlessTheUserSaysOtherwise(t *testing.T) {
	u := newUserWithServer(t)
	u.callServer("echo $GIVEN; cat "+u.home+"/diary; echo kept > ~/state; cd "+u.project+"; rev .env; echo x >> AGENTS.md; echo made > new", "!outside the sandbox")
	mustHold(t, u.lastTold(), "its own", "diary: No such file", "DETCADER", "Read-only")
	u.mustHave("new", "made\n")
	u.expect(0, "undo")
	u.mustLack("new")

	u.model.Add(callBash("cat ~/state"), testkit.Say("Done."))
	u.expect(0, "run --mode auto go", "No such file")
	u.callServer("cat ~/state")
	mustHold(t, u.lastTold(), "kept")

	u.configureServer("sandbox = false")
	u.callServer("cat "+u.home+"/diary", "!outside the sandbox")
	mustHold(t, u.lastTold(), "the canary")
}

func TestAServerThatWasSetUpWithTheReleasedBinaryStaysOnTheHost(t *testing.T) {
	u := newUserWithServer(t)
	archive, err := zip.OpenReader("testdata/released-store.zip")
	if err != nil {
		t.Fatal(err)
	}
	defer archive.Close()
	if err := os.CopyFS(filepath.Join(u.home, ".local/share/belay"), archive); err != nil {
		t.Fatal(err)
	}
	yesterday := time.Now().Add(-24 * time.Hour)
	if err := os.Chtimes(u.home+"/.config/belay/config.toml", yesterday, yesterday); err != nil {
		t.Fatal(err)
	}
	u.callServer("cat "+u.home+"/diary", "sh runs outside the sandbox, as it was set up before")
	mustHold(t, u.lastTold(), "the canary")

	u.configureServer("# A later edit changes nothing.")
	u.callServer("cat " + u.home + "/diary")
	mustHold(t, u.lastTold(), "the canary")

	u.configureServer("sandbox = true")
	u.callServer("cat "+u.home+"/diary", "!outside the sandbox")
	mustHold(t, u.lastTold(), "No such file")
}
