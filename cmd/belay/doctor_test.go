//go:build unix

package main

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"belay/internal/testkit"
)

func TestDoctorNamesEachFaultWithItsFix(t *testing.T) {
	calls := testkit.Call("read_file", `{"path":"README.md"}`)
	u := newUser(t, nil, calls)
	stdout, _ := u.belay(0, "doctor", "--max-context-tokens", "32000")
	mustHold(t, stdout, "ok    config", "ok    endpoint  lists 1 model", "ok    model     scripted at", "ok    tools", "ok    window    32000",
		"ok    sandbox   external ran a command", "ok    store     0 sessions")

	u.model.Add(calls)
	stdout, _ = u.belay(0, "doctor", "--sandbox", "none")
	mustHold(t, stdout, "warn  window", "set max-context-tokens", "warn  sandbox   none", "use --sandbox native")

	u.model.Add(testkit.Say("I would love to."))
	stdout, _ = u.belay(exitError, "doctor", "--sandbox", "docker")
	mustHold(t, stdout, `FAIL  tools     asked to call a tool, the model said "I would love to."; choose`, "FAIL  sandbox")

	u.model.Add(testkit.Fail(http.StatusUnauthorized, `{"error":{"message":"bad key"}}`))
	stdout, _ = u.belay(exitError, "doctor")
	mustHold(t, stdout, "FAIL  model", "BELAY_API_KEY", "ok    sandbox")

	testkit.Write(t, filepath.Join(u.home, ".config/belay/config.toml"), "\nmodell = 'x'")
	if err := os.Truncate(filepath.Join(u.home, ".local/share/belay/belay.db"), 100); err != nil {
		t.Fatal(err)
	}
	stdout, _ = u.belay(exitError, "doctor")
	mustHold(t, stdout, "FAIL  config", `config.toml:2: unknown setting "modell"; the nearest is "model"`, "FAIL  store")
}

func TestASessionGoesOnWithAnotherProvider(t *testing.T) {
	u := newUser(t, nil, testkit.Say("from the first"))
	other := testkit.NewModel(t, testkit.Say("from the second"), testkit.Say("and again"))
	keyless := testkit.NewModel(t, testkit.Say("from the third"))
	u.env = append(u.env, "BELAY_API_KEY=first-key", "OTHER_KEY=other-key")
	testkit.Write(t, filepath.Join(u.home, ".config/belay/config.toml"), fmt.Sprintf(
		"[providers.other]\nbase-url = %q\napi-key-env = 'OTHER_KEY'\nreasoning-effort = 'Low'\n[providers.keyless]\nbase-url = %q", other.URL, keyless.URL))

	cmd := u.command("chat")
	cmd.Stdin = strings.NewReader("hello\n/model\n/model openai gpt-5\n/model Other\ngo on\n/model other tiny\nmore\n/model keyless\nlast\n")
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	mustHold(t, string(out), "Its server has: scripted\nYour providers: keyless, other", "export OPENAI_API_KEY", "from the second", "The model is tiny at", "from the third")
	first, second := other.Requests()[0], other.Requests()[1]
	mustHold(t, first.Raw+first.Header.Get("Authorization"), "from the first", `"reasoning_effort":"low"`, "Bearer other-key")
	mustHold(t, second.Raw, `"model":"tiny"`)
	if sent := keyless.Requests()[0].Header.Get("Authorization"); strings.Contains(sent, "key") {
		t.Errorf("a provider with no key of its own was sent %q", sent)
	}
}
