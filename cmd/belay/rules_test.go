//go:build linux

package main

import (
	"cmp"
	"encoding/json"
	"strings"
	"testing"
)

func TestRulesCheckSaysWhatWouldHappenAndRunsNothing(t *testing.T) {
	t.Parallel()
	u := newUser(t, nil)
	u.useNative()
	u.expect(0, "rules check ls -la", "allow: it only reads")
	u.expect(0, "rules check touch canary", "ask: ", "--allow touch")
	u.expect(0, "rules check --mode auto touch canary", "allow: auto mode")
	u.expect(0, "rules check --allow touch touch canary", "allow: a standing rule")
	u.expect(0, "rules check --mode auto sudo touch canary", "deny: ", "sudo")
	u.expect(exitUsage, "rules check", "give the command")
	stdout, _ := u.belay(0, "rules", "check", "touch canary && ls", "--mode", "plan")
	mustHold(t, stdout, "deny: ")
	u.mustLack("canary")
}

func TestRulesCheckAnswersEachLineOfJSON(t *testing.T) {
	t.Parallel()
	u := newUser(t, nil)
	u.useNative()
	const input = "\uFEFF" + `{"command": "ls", "task": 1}` + "\r\n\r\n" + `{"command": "git commit"}` + "\n" + `{"command": "if"}` + "\n{}\nls -l\n" +
		`{"command": 1}` + "\n" + `{"command": "cut short` + "\n" + `{"command":` + "\n" + `{"command": "ls"}{"command": "git commit"}` + "\n2 words\n" +
		"{\n" + `  "command": "ls"` + "\n}\n{"
	stdout, stderr := u.belayReading(strings.NewReader(input), exitUsage, "rules", "check", "--json", "--mode", "auto")
	mustHold(t, stderr, "entry 5")
	var verdicts []string
	for line := range strings.Lines(stdout) {
		var answer struct{ Verdict, Reason, Error string }
		if err := json.Unmarshal([]byte(line), &answer); err != nil || answer.Reason+answer.Error == "" {
			t.Errorf("%s: %v", line, err)
		}
		verdicts = append(verdicts, cmp.Or(answer.Verdict, "error"))
	}
	if got := strings.Join(verdicts, " "); got != "allow ask deny deny error error error error allow ask error allow error" {
		t.Errorf("the verdicts are %s", got)
	}
}
