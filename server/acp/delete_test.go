package acp

import (
	"path/filepath"
	"testing"

	sdk "github.com/coder/acp-go-sdk"

	"belay/internal/testkit"
	"belay/memory"
)

func (w *world) listed() []sdk.SessionInfo {
	return must[sdk.ListSessionsResponse](w, "session/list", object{}).Sessions
}

func TestDeletingASessionStopsItAndLeavesItsEdits(t *testing.T) {
	reached, ended := make(chan struct{}), make(chan sdk.StopReason)
	w := start(t, setup{files: files{"a.txt": "old\n"}, script: script{edit("a.txt", "old", "new"), testkit.Hang(reached)}})
	w.saves = true
	go func() {
		reason, _ := w.send(sdk.TextBlock("renew it"))
		ended <- reason
	}()
	<-reached
	for _, stranger := range []sdk.SessionId{"nothing", w.id[:4]} {
		must[any](w, "session/delete", object{"sessionId": stranger})
	}
	mustBe(t, len(w.listed()), 1)

	for range 2 {
		must[any](w, "session/delete", object{"sessionId": w.id})
	}
	mustBe(t, <-ended, sdk.StopReasonCancelled)
	mustBe(t, len(w.listed()), 0)
	mustBe(t, testkit.Read(t, w.root, "a.txt"), "new\n")
	logs, _ := filepath.Glob(filepath.Join(w.home, "audit", "*"))
	mustBe(t, len(logs), 0)
	_, err := w.send(sdk.TextBlock("there?"))
	mustHold(t, err, "-32002")
}

func TestASessionThatAnotherProcessWorksOnIsNotDeleted(t *testing.T) {
	w := start(t, setup{script: script{testkit.Say("Hello.")}})
	w.say("hello")
	claimed, err := memory.New(w.home).Claim(string(w.id))
	if err != nil {
		t.Fatal(err)
	}
	defer claimed.Release()
	_, err = request[any](w, "session/delete", object{"sessionId": w.id})
	mustHold(t, err, memory.ErrBusy.Error())
	mustBe(t, len(w.listed()), 1)
}

func TestAThreadOutlivesTheSessionThatItWentOnIn(t *testing.T) {
	w := start(t, setup{script: script{testkit.Say("One."), testkit.Say("Two.")}})
	w.say("/new")
	w.say("first")
	must[any](w, "session/delete", object{"sessionId": w.listed()[0].SessionId})
	w.say("second")
	mustHold(t, w.said(), "was deleted")
	mustBe(t, len(w.listed()), 1)
	mustBe(t, *w.listed()[0].Title, "second")
}
