package agent_test

import (
	"slices"
	"strings"
	"testing"

	"belay/internal/chat"
	"belay/internal/config"
	"belay/internal/testkit"
)

func TestATurnGoesOnUntilItsCheckPasses(t *testing.T) {
	t.Parallel()
	b := newBench(t, map[string]string{"a": "wrong\n", "check.sh": "echo a has $(cat a); grep -q right a\n", "a_test.go": "x"}, nil)
	o := b.send(`/until “sh ./check.sh” Mend a`, testkit.Say("It is done."), edit("a", "wrong", "right"), edit("a_test.go", "x", "y"), edit("check.sh", "has", "holds"), testkit.Say("Now it is."))
	if c := o.Check; o.StopReason != chat.StopDone || !c.Passed || c.Runs != 2 || !slices.Equal(c.ChangedTests, []string{"a_test.go", "check.sh"}) {
		t.Fatalf("got %+v with %+v", o, c)
	}
	contains(t, b.model.Requests()[0].Last(), "Mend a", "sh ./check.sh")
	contains(t, b.model.Requests()[1].Last(), "a has wrong", "still fails")
	contains(t, b.notices(), "The check passed", "a_test.go, check.sh")
}

func TestACheckThatNeverPassesEndsAtALimit(t *testing.T) {
	t.Parallel()
	done := testkit.Say("Done.")
	for want, tt := range map[string]struct {
		settings config.Values
		script   []testkit.Step
	}{
		"does nothing more": {nil, []testkit.Step{done, done, done}},
		"max-checks":        {config.Values{"max-checks": "2"}, []testkit.Step{done, read("a"), done}},
		"max-turns":         {config.Values{"max-turns": "1"}, []testkit.Step{done, testkit.Say("")}},
	} {
		b := newBench(t, map[string]string{"a": ""}, tt.settings)
		if o := b.send("/until touch made; false", tt.script...); o.StopReason != chat.StopLimit || o.Check.Passed || !strings.Contains(o.Text, want) {
			t.Errorf("got %+v with %+v, want %q", o, o.Check, want)
		}
		contains(t, b.do("/undo"), "removed made")
	}
	contains(t, newBench(t, nil, config.Values{"mode": "plan"}).send("/until true").Text, "plan mode")
}

func TestACheckDoesNotRunOnceTheModeIsPlan(t *testing.T) {
	t.Parallel()
	b := newBench(t, nil, nil)
	o := b.send("/until touch made", testkit.After(func() { b.send("/mode plan") }, testkit.Say("Here is a plan.")))
	if got := b.files(); got != "" || o.StopReason != chat.StopLimit || o.Check.Passed {
		t.Errorf("the project holds %q, and the turn ended with %+v", got, o)
	}
	contains(t, b.notices(), "plan mode")
}
