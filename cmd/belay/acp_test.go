//go:build unix

package main

import (
	"bufio"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"belay/internal/testkit"
)

func TestTheOfficialACPClientDrivesASession(t *testing.T) {
	driver := filepath.Join(nodeModules(t), "..", "acp.mjs")
	u := newUser(t, map[string]string{"greeting.txt": "Hello, world.\n"},
		testkit.Say("OK"),
		testkit.Call("read_file", `{"path":"greeting.txt"}`),
		testkit.Call("edit_file", `{"path":"greeting.txt","old_string":"Hello","new_string":"Goodbye"}`),
		testkit.Call("run_bash", `{"command":"touch canary"}`),
		testkit.Say("The greeting is changed."),
		testkit.Call("run_bash", `{"command":"echo started; sleep 600"}`),
		testkit.Say("I remember."),
		testkit.Say("Forgotten."))
	node := exec.Command("node", driver, binary)
	u.env = append(u.env, "BELAY_API_KEY_ENV=WORK_KEY")
	node.Dir, node.Env = u.project, u.env
	id, err := node.CombinedOutput()
	if err != nil {
		t.Fatalf("%v\n%s", err, id)
	}

	requests := u.model.Requests()[1:] // The first tried the key.
	mustHold(t, requests[0].Header.Get("Authorization"), "the-typed-key")
	mustHold(t, requests[0].Raw, `"model":"other"`, `"reasoning_effort":"high"`)
	mustHold(t, requests[1].Last(), "A line that is not saved.")
	mustHold(t, requests[3].Last(), "the user refused")
	mustHold(t, requests[5].Raw, "Change the greeting", "Cancelled, and killed")
	u.belay(0, "audit", "verify", strings.TrimSpace(string(id)))
	log, _ := u.belay(0, "audit", "show")
	mustHold(t, log, "permission_decision", "session_abort", "rollback", "session_end")
}

func TestSIGTERMEndsAnACPTurnCleanly(t *testing.T) {
	reached := make(chan struct{})
	u := newUser(t, nil, testkit.Say("Hello."), testkit.Hang(reached))
	u.belay(0, "run", "hello")
	list, _ := u.belay(0, "sessions", "list")
	id := strings.Fields(list)[0]

	cmd := u.command("acp", "--mode", "plan")
	in, _ := cmd.StdinPipe()
	stdout, _ := cmd.StdoutPipe()
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	lines := bufio.NewScanner(stdout)
	response := func() string {
		for lines.Scan() && strings.Contains(lines.Text(), `"method":"session/update"`) {
			continue
		}
		return lines.Text()
	}
	send := func(method, params string) {
		fmt.Fprintf(in, `{"jsonrpc":"2.0","id":%q,"method":%[1]q,"params":%s}`+"\n", method, params)
	}
	send("initialize", `{"protocolVersion":1}`)
	mustHold(t, response(), `"name":"belay"`)
	send("session/resume", fmt.Sprintf(`{"sessionId":%q,"cwd":%q}`, id, u.project))
	mustHold(t, response(), `"currentModeId":"plan"`)
	send("session/prompt", fmt.Sprintf(`{"sessionId":%q,"prompt":[{"type":"text","text":"hang"}]}`, id))
	<-reached

	if err := cmd.Process.Signal(syscall.SIGTERM); err != nil {
		t.Fatal(err)
	}
	mustHold(t, response(), `"stopReason":"cancelled"`)
	if err := cmd.Wait(); err != nil {
		t.Fatal(err)
	}
	if log, _ := u.belay(0, "audit", "show"); strings.Count(log, "session_end") != 2 {
		t.Errorf("the session did not end once for each process:\n%s", log)
	}

	_, stderr := u.belay(exitUsage, "acp", "--mode", "wild")
	mustHold(t, stderr, "wild")
}
