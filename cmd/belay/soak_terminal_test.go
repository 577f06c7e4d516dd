//go:build linux

package main

import (
	"cmp"
	"fmt"
	"os"
	"strconv"
	"strings"
	"testing"

	"belay/internal/testkit"
)

// TestSoakInATerminal is [TestSoak] for one chat on a full terminal.
func TestSoakInATerminal(t *testing.T) {
	t.Parallel()
	turns, _ := strconv.Atoi(os.Getenv("TEST_SOAK"))
	u := newUser(t, map[string]string{"a.txt": "round 0\n"})
	u.useNative()
	flags := strings.Join(u.soakFlags(), " ")
	p := u.inTmux(100, 30)
	p.open("chat " + flags)

	const turnsInARound = 8
	var first footprint
	rounds := max(turns/turnsInARound, 2)
	for round := 1; round <= rounds; round++ {
		p.soakRound(round)
		if round%max(rounds/10, 1) == 0 || round == rounds {
			now := footprintOf(p.belayPID())
			first = cmp.Or(first, now)
			now.mustNotOutgrow(t, first, round*turnsInARound)
		}
	}
}

// soakRound has the round's number in all that it waits for, as the screen still shows the round before.
func (p *pane) soakRound(round int) {
	mark := func(word string) string { return fmt.Sprint(word, " ", round, ".") }
	say := func(text, reply string, steps ...testkit.Step) {
		p.t.Helper()
		p.model.Add(append(steps, testkit.Say(mark(reply)))...)
		p.turn(mark(reply), text)
	}
	stop := func(at string, step testkit.Step) {
		p.t.Helper()
		p.model.Add(step)
		p.keys("wait", "Enter")
		p.sees(mark(at), "Esc stops")
		p.keys("Escape")
		p.loses("Esc stops")
	}

	say("edit", "Edited", callEdit("a.txt", fmt.Sprint("round ", round-1), fmt.Sprint("round ", round)))
	p.resize(90 + round%2*20)
	say("fetch", "Fetched", callBash("bash get"))
	mustHold(p.t, p.lastRequest(), "the page")

	words := make(chan string, 1)
	words <- mark("Streaming") + "\n\n"
	stop("Streaming", testkit.Stream(words))
	stop("Sleeping", callBash(fmt.Sprintf("echo Slee''ping %d.; sleep 600", round)))

	p.model.Add(testkit.Fail(400, `{"error":{"message":"`+mark("Refused")+`"}}`))
	p.turn(mark("Refused"), "fail")

	made := fmt.Sprint("made", round, ".txt")
	say("run", "Ran", callBash("seq 300 | tee "+made))
	p.turn("removed "+made, "/undo")
	p.mustLack(made)

	p.model.Add(callBash("echo by the task > "+made), testkit.Say("Done."))
	before := len(p.tasks())
	p.keys("/task start work", "Enter")
	p.until("the task", func() bool { return len(p.tasks()) > before })
	id := p.tasks()[before].ID
	p.sees("Started task " + id)
	p.task(0, "wait", id)
	p.turn("Applied task "+id, "/task apply "+id)
	p.mustHave(made, "by the task\n")
}
