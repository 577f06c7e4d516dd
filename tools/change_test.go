package tools

import (
	"runtime"
	"testing"
	"weak"

	"belay/internal/chat"
)

func TestAnEditThatIsShownDoesNotKeepItsTurnInMemory(t *testing.T) {
	edits, env := func() ([]chat.Edit, weak.Pointer[Env]) {
		r := newRig(t, map[string]string{"a": "old\n"})
		action, _ := r.prepare("edit_file", args{"path": "a", "old_string": "old", "new_string": "new"})
		env := weak.Make(r.Env)
		r.Env = nil
		return action.Edits, env
	}()
	runtime.GC()
	if env.Value() != nil {
		t.Error("the turn's tools are still in memory")
	}
	if *edits[0].Before != "old\n" {
		t.Errorf("the edit is %+v", edits[0])
	}
}
