//go:build linux

package main

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"belay/internal/testkit"
)

func TestAStepCountsOnlyWithItsEvidence(t *testing.T) {
	const (
		asked    = `{"messages":[{"role":"user","content":"ok"}]}`
		chat     = `{"messages":[{"role":"tool","content":"ok"}]}`
		response = `{"input":[{"type":"function_call_output","output":"ok"}]}`
	)
	dir := testkit.Dir(t, map[string]string{"written": ""})
	for _, c := range []struct {
		name     string
		steps    []step
		requests []string
		want     string
	}{
		{"a result in a chat", []step{{result: "ok"}}, []string{asked, chat}, ""},
		{"a result in a response, and a file", []step{{result: "ok", written: filepath.Join(dir, "written")}}, []string{asked, response}, ""},
		{"an early end", []step{{result: "ok"}}, []string{asked}, "1 of 2 requests"},
		{"another result", []step{{result: "fine"}}, []string{asked, chat}, `lacks "fine"`},
		{"a request that is sent again", []step{{result: "ok"}, {result: "ok"}}, []string{asked, chat, chat}, "step 2 has no new result"},
		{"no file", []step{{result: "ok", written: filepath.Join(dir, "absent")}}, []string{asked, chat}, "wrote nothing"},
	} {
		var exchanges []exchange
		for _, body := range c.requests {
			exchanges = append(exchanges, exchange{body: []byte(body)})
		}
		err := checkSteps(c.steps, exchanges)
		if (err == nil) != (c.want == "") || !strings.Contains(fmt.Sprint(err), c.want) {
			t.Errorf("%s: got %v, want %q", c.name, err, c.want)
		}
	}
}
