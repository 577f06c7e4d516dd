package lsp

import (
	"encoding/json"
	"strings"
	"testing"

	"belay/internal/chat"
	"belay/internal/testkit"
)

func TestASubscriberFollowsTheCurrentSession(t *testing.T) {
	w := start(t, setup{manner: testkit.VSCode(), files: map[string]string{"a.txt": "one\ntwo\n"}, script: []testkit.Step{testkit.Say("Apples."), done()}})
	first := w.outcome(w.Start("belay/chat", object{"text": "read @a.txt:2", "mentions": true}), "done").SessionID
	holds(t, w.heard(), `lines="2-2"`)
	seen := 0
	events := func() string {
		var kinds []string
		for _, p := range w.Received("belay/event")[seen:] {
			var e chat.Event
			if err := json.Unmarshal(p.Params, &e); err != nil {
				t.Fatal(err)
			}
			kinds, seen = append(kinds, string(e.Type)), seen+1
		}
		return strings.Join(kinds, " ")
	}
	if got := events(); strings.Contains(got, "message") {
		t.Errorf("a client that has not subscribed got %q", got)
	}

	w.Call("belay/subscribe", nil)
	equal(t, "the past", events(), "reset message text usage done settings")
	w.Call("belay/useSession", nil)
	equal(t, "a new session", events(), "reset settings")
	holds(t, string(w.Call("belay/setMode", object{"mode": "PLAN"}).Result), `"mode":"plan"`)
	holds(t, string(w.Call("belay/setModel", object{"model": "scripted"}).Result), "scripted")
	equal(t, "the choices, each with what then holds", events(), "settings settings settings settings")
	w.chat("/resume " + first)
	holds(t, events(), "reset message text usage")
	w.chat("/rewind 1")
	equal(t, "after a rewind", events(), "reset usage text done settings")

	w.Call("belay/chat", object{"text": "again"})
	w.Call("belay/useSession", nil)
	events()
	holds(t, string(w.Call("belay/rewind", object{"sessionId": first, "turn": 2}).Result), "Went back")
	equal(t, "after a rewind of the session that was left", events(), "text done settings")
}

func TestStopReachesATurnInASessionThatWasLeft(t *testing.T) {
	reached := make(chan struct{})
	w := start(t, setup{manner: testkit.VSCode(), script: []testkit.Step{testkit.Hang(reached)}})
	turn := w.say("work")
	w.reach(reached)
	w.chat("/new")
	w.Wait(w.execute("belay.cancel"))
	w.outcome(turn, "cancelled")
}

func TestASubscriberIsToldOfChoicesMadeInAnotherSession(t *testing.T) {
	t.Parallel()
	w := start(t, setup{manner: fullClient(), script: script{done()}})
	first := w.chat("one").SessionID
	w.Call("belay/setMode", object{"mode": "plan"})
	w.Call("belay/setModel", object{"model": "earlier"})
	w.Call("belay/useSession", nil)
	w.Call("belay/setMode", object{"mode": "acceptEdits"})
	w.Call("belay/setModel", object{"model": "later"})
	w.Call("belay/useSession", object{"sessionId": first})

	var settings chat.Event
	w.Decode(w.Expect("belay/event", `"type":"settings","sessionId":"`+first+`","model"`), &settings)
	equal(t, "the mode", settings.Mode, "acceptEdits")
	holds(t, settings.Model, "later")
}
