//go:build linux

package main

import (
	"errors"
	"io"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"belay/internal/testkit"
)

// This test must not be parallel, as a comparison kills all the children of its process.
func TestBelayIsMeasuredAndAFailingAgentIsNot(t *testing.T) {
	testkit.Slow(t)
	cache, small := testkit.Dir(t, nil), knownProjects()["small"]
	binary := filepath.Join(cache, "belay")
	if err := errors.Join(testkit.BuildBelay(binary), small.fetch(t.Context(), cache)); err != nil {
		t.Fatal(err)
	}
	working := belay("Belay", binary)
	working.env = append(working.env, "BELAY_SANDBOX=external", testkit.FailOnRace(t))
	// This one refuses the commands that write, has no server, and ends instead of opening a chat.
	failing := belay("Failing", binary)
	failing.env = append(slices.Clone(working.env), "BELAY_MODE=plan")
	failing.initialize, failing.chatArgs = "", []string{"--version"}

	var out strings.Builder
	c := comparison{cache: cache, agents: []agent{working, failing}, projects: []project{small}, runs: 1, steps: 2}
	err := c.run(t.Context(), &out, io.Discard)
	if err == nil || strings.Contains(err.Error(), "Belay: ") {
		t.Fatalf("only the second agent should fail, but the error is: %v", err)
	}
	for _, r := range rows {
		want := regexp.MustCompile(regexp.QuoteMeta(string(r)) + ` \| \*\*[\d.,]+\*\* \| (failed)? \|  \|`)
		if !want.MatchString(out.String()) {
			t.Errorf("the row %q should have a figure for Belay alone:\n%s", r, &out)
		}
	}
}
